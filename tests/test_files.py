"""Kills, full disks, interrupts and locks."""

import errno
import fcntl
import os
import resource
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest
import toy
from waiting import ended, until

from sv.digests import digest
from sv.files import locked, replacing

# Runs sv, and kills it at the given call of those that put a file on the disk or give it its name.
DYING = """
import os, sys
from sv.cli.main import main
left = int(sys.argv.pop(1))
def mortal(function):
    def call(*arguments):
        global left
        if (left := left - 1) == 0:
            os.kill(os.getpid(), 9)
        return function(*arguments)
    return call
os.fsync, os.replace = mortal(os.fsync), mortal(os.replace)
main()
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def extraction(voices, wait):
    """Write a data directory whose last recording comes only after a shell command."""
    audio = voices / "enrol" / (voices / "enrol/wav.scp").read_text().splitlines()[0].split(maxsplit=1)[1]
    toy.write_list(Path("data/wav.scp"), [("a", audio), ("b", f"echo $$ >pid; {wait}; cat '{audio}' |")])
    return ["extract-plp", "--allow-commands", "--threads", "2", "data"]


def started(*words):
    Path("pid").write_text("")
    process = subprocess.Popen([*toy.SV, *words], start_new_session=True)
    return process, int(until(Path("pid").read_text))


def test_a_stage_killed_while_writing_leaves_the_earlier_output_and_the_rerun_clears_up(sv, voices):
    words = extraction(voices, "test -e quick || sleep 100")
    Path("quick").touch()
    sv(*words, "out/feats.h5")
    before, features = Path("out/feats.h5").read_bytes(), digest(toy.read_features("out/feats.h5"))
    Path("quick").unlink()
    process, _ = started(*words, "out/feats.h5")
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert Path("out/feats.h5").read_bytes() == before
    assert sorted(path.suffix for path in Path("out").iterdir()) == [".h5", ".tmp"]
    Path("quick").touch()
    sv(*words, "out/feats.h5")
    assert os.listdir("out") == ["feats.h5"] and digest(toy.read_features("out/feats.h5")) == features


@pytest.mark.parametrize("moment", range(1, 7))
def test_a_step_killed_at_each_of_its_writes_gives_the_same_scores_when_rerun(sv, world, moment):
    words = ["score", world.task, world.models, world.test]
    killed = subprocess.run([toy.SV[0], "-c", DYING, str(moment), "step", "--work", "exp", *words])
    assert killed.returncode == -signal.SIGKILL
    assert Path(sv("step", "--work", "exp", *words).out.strip()).read_text() == sv(*words, "-").out
    assert not list(Path("exp").rglob("*.tmp"))


@pytest.mark.parametrize(("number", "whole_group"), [(signal.SIGINT, True), (signal.SIGTERM, False)])
def test_an_interrupted_recipe_stops_its_jobs_and_threads_and_leaves_no_scraps(voices, number, whole_group):
    extraction(voices, "sleep 100")
    Path("slow.sh").write_text("step extract-plp --allow-commands data\n")
    options = ["--systems", "slow.sh", "--cmd", "local", "--threads", "2"]
    process, child = started("run", "experiment", *options, voices, "exp")
    (os.killpg if whole_group else os.kill)(process.pid, number)
    assert process.wait(30) == 128 + number
    until(lambda: ended(child) and not [*Path("exp").rglob("*.tmp"), *Path("exp").rglob("step.json")], 10)


@pytest.mark.parametrize("share", [0.001, 0.5, 0.999])
@pytest.mark.parametrize("stage", ["warp", "compute-kernel", "score", "merge"])
def test_a_full_disk_is_a_plain_error_and_the_earlier_output_survives(sv, world, stage, share):
    if stage == "warp":  # large enough to be written in several pieces
        toy.write_features("long.h5", {str(k): np.random.default_rng(k).random((2000, 80)) for k in range(5)})
    if stage == "merge":
        sv("compute-kernel", "parametric", world.task, world.gmms, "kernel.h5")
    inputs = {
        "warp": ["long.h5"],
        "compute-kernel": ["parametric", world.task, world.gmms],
        "score": [world.task, world.models, world.test],
        "merge": ["kernel.h5"],
    }
    words = [stage, *inputs[stage], "--overwrite", "out/result"]
    sv(*words)
    before = Path("out/result").read_bytes()
    size = int(share * len(before))
    done = toy.process(*words, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)))
    assert "out/result" in done.stderr and "Free some space" in done.stderr and len(done.stderr.splitlines()) == 1
    assert os.listdir("out") == ["result"] and Path("out/result").read_bytes() == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_scores_lost_on_their_way_to_standard_output_are_an_error(world):
    with open("/dev/full", "w") as full:
        words = ["score", world.task, world.models, world.test, "-"]
        done = subprocess.run([*toy.SV, *words], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "No space left" in done.stderr and "Traceback" not in done.stderr


def test_archives_are_read_without_locks(sv, world):
    with open(shutil.copy(world.enrol, "feats.h5")) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        sv("warp", "feats.h5", "out.h5")


def test_steps_work_on_a_file_system_without_locks(sv, world, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", refuse)
    for words in (["map-adapt", world.ubm, world.enrol], ["derive-task", "gender", "--gender", "f", world.task]):
        output = Path(sv("step", "--work", "exp", *words).out.strip())
        # This is what a run finds when another has just given the output its name.
        (output.parent / "step.json").unlink()
        assert sv("step", "--work", "exp", *words).out.strip() == str(output) and output.exists()


def test_a_lock_holds_others_back_until_it_is_let_go():
    order = []

    def second():
        with locked(Path("lock")):
            order.append("second")

    thread = threading.Thread(target=second)
    with locked(Path("lock")) as held:
        thread.start()
        thread.join(0.1)
        order.append("first")
    thread.join()
    assert held and order == ["first", "second"]


def test_an_interrupt_that_arrives_inside_a_destructor_is_not_lost():
    script = """
import signal, time, sv.cli.main as cli
class Closing:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)
def run(arguments):
    Closing()
    time.sleep(20)
cli.run = run
cli.main()
"""
    done = subprocess.run([toy.SV[0], "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (128 + signal.SIGINT, "")


def test_a_replaced_file_keeps_its_group(tmp_path):
    others = [1234] if os.geteuid() == 0 else [group for group in os.getgroups() if group != os.getegid()]
    if not others:
        pytest.skip("this user has one group")
    (tmp_path / "a").touch()
    os.chown(tmp_path / "a", -1, others[0])
    with replacing(tmp_path / "a") as temporary:
        temporary.touch()
    assert (tmp_path / "a").stat().st_gid == others[0]
