"""Cached steps, alone and in recipes."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import toy

from sv.jobs import steps
from sv.jobs.steps import Step, code_version, system_step

ODD = 'it\'s a "JOB" $x'


@pytest.fixture
def step(sv, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words, work="exp": Path(sv("step", "--work", work, *words).out.strip())


def test_the_name_follows_options_and_inputs_and_nothing_incidental(step, world):
    shutil.copy(world.background, "copy.h5")
    Path("conf").write_text("--components=2\n")
    first = step("train-ubm", "--components", 2, world.background)
    stamp = first.stat().st_mtime_ns
    assert first == step("--threads", 2, "train-ubm", "--seed", 0, "--components=2", "--threads", 1, "copy.h5")
    assert first == step("train-ubm", "--config", "conf", "copy.h5") and first.stat().st_mtime_ns == stamp
    assert first.parent.name == step("train-ubm", "--components", 2, "copy.h5", work="elsewhere").parent.name
    Path("conf").write_text("--components=3\n")
    second = step("train-ubm", "--config", "conf", "copy.h5")
    shutil.copy(world.enrol, "copy.h5")
    assert len({first, second, step("train-ubm", "--config", "conf", "copy.h5")}) == 3


def test_a_moved_work_folder_keeps_its_steps_and_their_history(step, world):
    ubm = step("train-ubm", "--components", 2, world.background)
    gmms = step("map-adapt", ubm, world.enrol)
    os.rename("exp", "moved")
    moved = step("map-adapt", Path("moved", *ubm.parts[-3:]), world.enrol, work="moved")
    assert moved.parts[-3:] == gmms.parts[-3:] and len(list(Path("moved/steps").glob("[!.]*"))) == 2
    assert [each.record()["stage"] for each in Step.holding(moved).history()] == ["train-ubm", "map-adapt"]


@pytest.mark.parametrize("lost", ["steps/*/ubm.h5", "steps/*/step.json"])
def test_a_step_that_lost_a_file_is_made_again(step, world, lost):
    output = step("train-ubm", "--components", 2, world.background)
    (path,) = Path("exp").glob(lost)
    path.unlink()
    for memo in Path("exp/steps/.calls").iterdir():
        memo.write_text("[1, ")
    assert step("train-ubm", "--components", 2, world.background) == output and path.exists()


@pytest.mark.parametrize(
    "words", [["show", "x"], ["nothing"], ["compute-kernel"], ["map-adapt", "--shard", "1/2", "x"]]
)
def test_only_a_whole_stage_that_writes_can_be_a_step(sv, tmp_path, words):
    sv("step", "--work", tmp_path, *words, status=2)


def test_a_finished_step_loads_neither_numpy_nor_h5py(step, world):
    words = ["compute-kernel", "fisher", world.task, world.ubm, *world.feats]
    output = step(*words)
    done = toy.process("step", "--work", "exp", *words, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.stdout.strip() == str(output) and "click" in done.stderr and not re.search("numpy|h5py", done.stderr)


def test_the_code_version_follows_what_a_stage_can_reach(tmp_path, monkeypatch):
    sources = {
        "stage.py": "def run():\n    from sv.maths import (\n        near,\n    )\n",
        "maths/__init__.py": "",
        "maths/near.py": 'load("sv.maths._loop")',
        "maths/_loop.pyx": "from sv._simd cimport x",
        "_simd.h": "",
        "unused.py": "",
    }
    (tmp_path / "maths").mkdir()
    for name, text in sources.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(steps, "PACKAGE", tmp_path)
    for name, text in sources.items():
        before = code_version("sv.stage")
        (tmp_path / name).write_text(text + "\n# changed")
        assert (code_version("sv.stage") == before) == (name == "unused.py")


class Experiment:
    """A task of its own and a work folder, both with awkward names."""

    def __init__(self, folder, voices):
        self.folder, self.task, self.work = folder, folder / f"{ODD} task", folder / f"{ODD} work"
        shutil.copytree(voices, self.task)

    def made(self):
        return {path: path.stat().st_mtime_ns for path in self.work.glob("steps/*/step.json")}

    def run(self, systems, *options, status=0):
        """Return the stages that were run, sorted."""
        before = self.made()
        words = ["--systems", systems, "--set", "components=4", "--set", "pca=no", "--stop-stage", 2, *options]
        self.done = toy.process("run", "experiment", *words, self.task, self.work, status=status, cwd=self.folder)
        return sorted(Step(path.parent).record()["stage"] for path, _ in self.made().items() - before.items())

    def system(self, text):
        (self.folder / "my own.sh").write_text(f': "${{components:=1}}"\nfeats=$(features plp)\n{text}\n')
        return "./my own.sh"


@pytest.fixture(scope="module")
def experiment(tmp_path_factory, voices):
    made = Experiment(tmp_path_factory.mktemp("recipes"), voices)
    assert made.run("gmm-llr,fisher").count("train-ubm") == 1
    return made


def test_a_second_run_redoes_nothing_even_with_other_jobs_and_threads(experiment):
    scores = {path: path.stat().st_mtime_ns for path in experiment.work.glob("scores/*")}
    assert experiment.run("gmm-llr,fisher", "--nj", 3, "--threads", 1) == []
    assert scores == {path: path.stat().st_mtime_ns for path in experiment.work.glob("scores/*")}
    names = {path.name for path in (experiment.work / "systems/fisher").iterdir() if path.exists()}
    assert {"plp-background.h5", "ubm.h5", "kernel.h5", "svms.h5", "scores.txt"} <= names
    history = [each.record()["stage"] for each in system_step(experiment.work, "gmm-llr").history()]
    assert history.index("train-ubm") < history.index("map-adapt") and history[-1] == "score"


def test_a_changed_option_redoes_only_what_depends_on_it(experiment):
    assert experiment.run("gmm-llr:tau=4,fisher", "--nj", 2) == ["map-adapt", "score"]


def test_a_changed_audio_file_redoes_only_what_depends_on_it(experiment):
    entry = (experiment.task / "test/wav.scp").read_text().splitlines()[0].split(maxsplit=1)[1]
    audio = experiment.task / "test" / entry
    before = audio.stat()
    os.utime(audio)
    try:
        assert experiment.run("gmm-llr") == ["extract-plp", "score", "warp"]
    finally:
        os.utime(audio, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_users_system_shares_the_steps_of_others(experiment):
    system = experiment.system('first=$(system gmm-llr)\nsecond=$(system fisher)\nstep fuse "$first" "$second"')
    assert experiment.run(system) == ["fuse"]
    found = toy.read_scores(experiment.work / "scores/my own.txt")
    assert found.keys() == toy.read_scores(experiment.work / "scores/fisher.txt").keys()


@pytest.mark.parametrize(
    "line", ["x=$(step warp absent.h5)", 'echo "$(step warp absent.h5)"', "export x=$(step warp absent.h5)"]
)
def test_a_failure_inside_a_substitution_stops_the_run(experiment, line):
    (experiment.work / "scores/my own.txt").unlink(missing_ok=True)
    assert experiment.run(experiment.system(f"{line}\nsystem gmm-llr tau=5"), status=1) == []
    assert "absent.h5" in experiment.done.stderr and not (experiment.work / "scores/my own.txt").exists()


def test_stage_and_stop_stage_choose_what_runs(experiment):
    assert experiment.run("gmm-llr:tau=6", "--stop-stage", 1) == []
    assert experiment.run("gmm-llr:tau=6", "--stage", 3, "--stop-stage", 3, status=1) == []
    assert not (experiment.work / "results.tsv").exists()
    experiment.run("gmm-llr", "--stage", 3, "--stop-stage", 3)
    assert "gmm-llr" in (experiment.work / "results.tsv").read_text()


def test_two_runs_in_one_work_folder_share_each_step(experiment):
    words = ["run", "experiment", "--systems", "gmm-llr:components=3:pca=no", "--stop-stage", "2"]
    command = [*toy.SV, *words, experiment.task, experiment.work]
    runs = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    said = "".join(run.communicate()[1] for run in runs)
    assert [run.returncode for run in runs] == [0, 0], said
    assert said.count("train-ubm: done") == said.count("score: done") == 1
    label = "gmm-llr:components=3:pca=no"
    assert (
        system_step(experiment.work, label).output.read_text() == (experiment.work / f"scores/{label}.txt").read_text()
    )
