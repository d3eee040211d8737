import runpy
from pathlib import Path


def test_a_few_mutants_of_each_format_are_read_or_refused(tmp_path):
    fuzzing = runpy.run_path(str(Path(__file__).with_name("fuzzing.py")))
    for source, commands in fuzzing["targets"](tmp_path).items():
        for seed in range(12):
            fuzzing["try_case"](source, commands, seed)
