import os
import subprocess
import sys
from pathlib import Path

import pytest
import toy

from sv.compiled import INSTRUCTION_SET, SUPPORTED

VECTORISED = [
    *("frontend/test_cepstra.py", "frontend/test_normalise.py", "gmm/test_model.py", "gmm/test_targets.py"),
    *("kernels/test_gram.py", "classifiers/test_support.py"),
]


@pytest.mark.parametrize("name", [each for each in SUPPORTED if each != INSTRUCTION_SET])
def test_the_builds_for_other_instruction_sets_pass_the_same_tests(tmp_path, name):
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path}", *VECTORISED],
        cwd=Path(__file__).parent,
        env=os.environ | {"SV_INSTRUCTION_SET": name},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_an_instruction_set_that_the_cpu_lacks_is_refused(world, tmp_path):
    environment = os.environ | {"SV_INSTRUCTION_SET": "mmx"}
    assert "baseline" in toy.process("warp", world.test, tmp_path / "out.h5", status=2, env=environment).stderr
