import contextlib
import io
import logging
import os
from pathlib import Path
from typing import NamedTuple

import pytest
import toy
from hypothesis import settings

from sv.cli.main import run
from sv.progress import log

settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def call(*words, status=0):
    """Run a stage in this process, and check its exit status."""
    out, err = io.StringIO(), io.StringIO()
    handler = logging.StreamHandler(err)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            outcome = Outcome(run([str(word) for word in words]), out.getvalue(), err.getvalue())
    finally:
        log.removeHandler(handler)
    assert outcome.status == status, outcome.err
    return outcome


@pytest.fixture(scope="session")
def sv():
    return call


@pytest.fixture(scope="session")
def shared():
    """The folder of public test files and real speech, which are not part of the repository."""
    if not Path(os.environ.get("SV_TEST_DATA", "/nonexistent"), "formats").is_dir():
        pytest.skip("SV_TEST_DATA is not set")
    return Path(os.environ["SV_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """A task of generated features, with a UBM and adapted GMMs. Tests must not change it."""
    made = toy.World(tmp_path_factory.mktemp("world"))
    call("train-ubm", "--components", 8, made.background, made.ubm)
    call("map-adapt", "--models", made.task, made.ubm, made.enrol, made.models)
    call("map-adapt", "--tau", 1, made.ubm, *made.feats, made.gmms)
    return made


@pytest.fixture(scope="session")
def voices(tmp_path_factory):
    """A small task with synthetic audio. Tests must not change it."""
    task = tmp_path_factory.mktemp("voices") / "task"
    call("prepare", "synthetic", "--background-speakers", 12, "--speakers", 8, "--seconds", 4, task)
    return task


@pytest.fixture
def scored(sv, world, tmp_path):
    """Give the scores of SVMs on one kernel of the generated task."""

    def run(kind, *words, task=world.task):
        kernel, svms, scores = (tmp_path / name for name in ("kernel.h5", "svms.h5", "scores.txt"))
        sv("compute-kernel", kind, task, *words, kernel)
        sv("train-svm", kernel, svms)
        sv("score", task, svms, kernel, scores)
        return toy.read_scores(scores)

    return run
