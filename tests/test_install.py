"""A checkout builds an sdist, that builds a wheel, and the wheel runs the demo from anywhere."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(*words, **options):
    done = subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="it builds from a git checkout")
def test_the_demo_runs_from_a_wheel(tmp_path):
    # Only what git tracks, as in an install from a git URL.
    for name in subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")[:-1]:
        (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / "source" / name)
    run("-m", "build", "--no-isolation", "--outdir", tmp_path, tmp_path / "source")
    run("-m", "pip", "install", "--no-deps", "--no-index", "--target", tmp_path / "site", *tmp_path.glob("*.whl"))
    shutil.rmtree(tmp_path / "source")
    installed = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    places = run("-c", "import sv.conf, sv.recipes; print(sv.conf.__file__, sv.recipes.__file__)", **installed)
    assert places.count(str(tmp_path / "site")) == 2
    for folder in ("recipes", "conf"):
        shipped = {path.relative_to(ROOT) for path in (ROOT / folder).rglob("[!._]*.*") if path.suffix != ".pyc"}
        assert all((tmp_path / "site" / "sv" / path).exists() for path in shipped)
    assert "det.png" in run("-m", "sv", "run", "demo", "work", **installed)
    header, *rows = (line.split("\t") for line in (tmp_path / "work" / "results.tsv").read_text().splitlines())
    assert len(rows) == 5 and all(0 < float(row[header.index("eer")]) < 0.3 for row in rows)
    assert (tmp_path / "work" / "det.png").exists() and (tmp_path / "work" / "report.html").exists()
