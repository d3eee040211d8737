"""Evaluation of long lists, and the cost of starting a stage."""

import sys
from collections.abc import Iterator

import numpy as np

from benchmarks.results import Race
from benchmarks.timing import SV, process
from benchmarks.workload import Workload, write_list

JOIN = """awk 'NR == FNR { label[$1 " " $2] = $3; next } { print $3, label[$1 " " $2] }' "$1" "$2" | "$3" -"""


def evaluation(work: Workload) -> Iterator[Race]:
    """The scores are generated, and are in another order than the key."""
    generator = np.random.default_rng(0)
    for count in (40_000, 1_000_000):
        pairs = [f"model{index % 1000} segment{index // 100}" for index in range(count)]
        targets = generator.random(count) < 0.1
        key = write_list(work.scratch / "key", zip(pairs, np.where(targets, "target", "nontarget"), strict=True))
        values = np.round(generator.normal(3 * targets), 5).tolist()
        scores = write_list(work.scratch / "scores", ((pairs[k], values[k]) for k in generator.permutation(count)))
        theirs = process("bash", "-o", "pipefail", "-c", JOIN, "join", key, scores, work.kaldi("compute-eer"))
        ours = process(*SV, "eval-det", key, scores)
        yield Race("`eval-det`", f"{count:,} trials", ours, None, "awk, `compute-eer`", theirs, 1)


def start_up(work: Workload) -> Iterator[Race]:
    """A stage may take 1.5 times as long as the imports, which is a ratio of 0.67."""
    names = work.task.test.ids[:2]
    task = write_list(
        work.scratch / "tiny" / "trials", [(names[0], names[1], "target"), (*names[::-1], "nontarget")]
    ).parent
    for part in ("background", "enrol", "test"):
        write_list(task / part / "wav.scp", ((name, work.task.test.audio(name)) for name in names))
    feats, warped, ubm, models, kernel, svms = (task / f"{index}.h5" for index in range(6))
    theirs = process(sys.executable, "-c", "import h5py, click")
    for name, *words in [
        ("extract-plp", task / "test", feats),
        ("warp", feats, warped),
        ("train-ubm", "--components", 2, warped, ubm),
        ("map-adapt", "--models", task, ubm, warped, models),
        ("compute-kernel", "fisher", task, ubm, warped, kernel),
        ("train-svm", kernel, svms),
        ("score", task, svms, kernel, task / "scores.txt"),
        ("eval-det", task / "trials", task / "scores.txt"),
    ]:
        usage = process(*SV, name, *words, *["--overwrite"] * (name == "warp"))
        yield Race(f"`{name}`", "2 utterances", usage, None, "`import h5py, click`", theirs, 1 / 1.5)
