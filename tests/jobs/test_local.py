"""The local runner, and Kaldi's calling convention."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
import toy
from waiting import ended, until


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_job_is_replaced_and_every_other_character_is_left_alone(sv):
    odd = 'it\'s "$HOME" `id` *;\\ %a'
    sv("run-local", "--mem", "1G", "JOB=2:3", f"{odd}/JOB.log", "printf", "[%s]", "JOB-JOB", odd, "")
    assert [Path(odd, f"{k}.log").read_text() for k in (2, 3)] == [f"[{k}-{k}][{odd}][]" for k in (2, 3)]


def test_operators_are_the_shells_and_a_failure_in_a_pipe_counts(sv):
    sv("run-local", "N=1:2", "N.log", "echo", "a", "JOB", "|", "tr", "a", "b", ">", "N.out")
    assert Path("2.out").read_text() == "b JOB\n"
    sv("run-local", "one.log", "false", "|", "cat", status=1)


def test_failed_jobs_are_named_with_the_end_of_their_logs_and_the_rest_run(sv):
    error = sv(
        "run-local", "JOB=1:3", "JOB.log", "bash", "-c", "seq 100; touch JOB; exit $((JOB % 2 ? 0 : 7))", status=1
    ).err
    assert "1 of 3 jobs failed (2)" in error and "2.log" in error
    assert "    100\n    # ended with status 7" in error and "    50\n" not in error
    assert Path("1").exists() and Path("3").exists()


def test_no_more_jobs_run_at_once_than_asked(sv):
    sv("run-local", "--max-jobs-run", 1, "JOB=1:3", "JOB.log", "bash", "-c", "mkdir busy && sleep 0.05 && rmdir busy")


@pytest.mark.parametrize(
    "words",
    [
        "JOB=1:2 log true",
        "JOB=0:1 JOB true",
        "JOB=2:1 JOB true",
        "JOB=1: JOB true",
        "JOB=1:2 JOB",
        "JOB=1:999999 JOB true",
    ],
)
def test_a_malformed_array_is_bad_usage(sv, words):
    sv("run-local", *words.split(), status=2)


@pytest.mark.parametrize(("number", "whole_group"), [(signal.SIGINT, True), (signal.SIGTERM, False)])
def test_an_interrupt_stops_running_jobs_and_starts_no_more(number, whole_group):
    words = ["run-local", "--max-jobs-run", "2", "JOB=1:4", "JOB.log", "bash", "-c", "echo $$ >JOB.pid; exec sleep 100"]
    runner = subprocess.Popen([*toy.SV, *words], start_new_session=True)
    until(lambda: sum(bool(path.read_text()) for path in Path().glob("*.pid")) == 2)
    (os.killpg if whole_group else os.kill)(runner.pid, number)
    assert runner.wait(30) == 128 + number
    time.sleep(0.1)
    jobs = [int(path.read_text()) for path in Path().glob("*.pid")]
    assert len(jobs) == 2 and all(map(ended, jobs))
