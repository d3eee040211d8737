"""Each recipe from a miniature release to its results, in folders whose names are awkward for a shell."""

import csv
import shutil

import numpy as np
import pytest
import releases
import toy

from sv.corpus.task import Task

QUICK = ["--systems", "gmm-llr", "--set", "components=4", "--set", "pca=no", "--set", "normalise=none"]


@pytest.fixture
def place(tmp_path):
    return tmp_path / 'it\'s a "JOB", $HOME *'


def check_results(work, system="gmm-llr"):
    """Every trial has a score, targets score higher, and the table counts them all."""
    key = {row[:2]: row[2] == "target" for row in Task(work / "task").trials.rows()}
    scores = toy.read_scores(work / "scores" / f"{system}.txt")
    assert scores.keys() == key.keys()
    targets, others = ([scores[pair] for pair in key if key[pair] == label] for label in (True, False))
    assert np.mean(targets) > np.mean(others)
    rows = csv.DictReader((work / "results.tsv").read_text().splitlines(), delimiter="\t")
    assert next(int(row["targets"]) for row in rows if row["system"] == system) == len(targets)
    return scores


@pytest.mark.parametrize(
    ("year", "condition"),
    [("sre02", "female"), ("sre06", "male"), ("sre08", "female"), ("sre10", "male"), ("sre16", "yue")],
)
def test_nist(place, year, condition):
    words = [] if year in ("sre02", "sre16") else ["--background", f"sre05={releases.sre05(place / 'sre05')}"]
    corpus, work = getattr(releases, year)(place / year), place / "work"
    done = toy.process("run", year, *QUICK, *words, "--condition", condition, "--stop-stage", 3, corpus, work)
    scores = check_results(work)
    lines = (work / "submissions/gmm-llr.txt").read_text().splitlines()[year == "sre16" :]
    assert [float(line.split()[-1]) for line in lines] == [scores[pair] for pair in Task(work / "task").trials.pairs()]
    assert any(work.glob("steps/derive-task-gender-*")) == (year in ("sre02", "sre06"))
    measured = {"sre08": ["det6"], "sre10": ["det7"]}.get(year, [])
    assert [each.stem for each in work.glob("conditions/*")] == measured
    assert all(f"Condition {each}" in done.stdout for each in measured)


@pytest.mark.parametrize("name", ["polycost", "librispeech", "voxceleb"])
def test_other_corpora(place, name):
    toy.process("run", name, *QUICK, "--stop-stage", 3, getattr(releases, name)(place / name), place / "work")
    check_results(place / "work")


def test_folder_repeats_only_what_a_changed_corpus_needs(place):
    corpus, work = releases.lab(place / "lab", [2, 3, 1, 1, 1]), place / "work"

    def run(*words):
        toy.process("run", "folder", *QUICK[:2], *QUICK[4:], *words, corpus, work)
        return {each.name for each in (work / "steps").iterdir()}

    steps = run()
    before, first = check_results(work), (work / "task").resolve()
    assert len(toy.read_gmm(work / "systems/gmm-llr/ubm.h5")[0]) == 4
    assert "Zoë O" in (work / "report.html").read_text()
    run("--stop-stage", 0)
    assert (work / "task").resolve() == first
    releases.write_audio(corpus / "Zoë O'Neil 0" / "new.wav", releases.speech(0, 5))
    assert not any(name.startswith("train-ubm") for name in run("--stop-stage", 2) - steps)
    after = toy.read_scores(work / "scores/gmm-llr.txt")
    assert before.items() < after.items()


def test_experiment_refuses_a_task_that_leaks(voices, place):
    task = shutil.copytree(voices, place / "task")
    shutil.copytree(task / "test", task / "background", dirs_exist_ok=True)
    assert "comes from a recording" in toy.process("run", "experiment", task, place / "work", status=1).stderr
    assert not (place / "work/steps").exists()


def test_demo(place):
    done = toy.process("run", "demo", *QUICK, "--stop-stage", 3, place)
    assert "synthetic" in done.stderr
    check_results(place)


def test_a_recipe_will_not_start_without_its_task_or_replace_a_users(place):
    (place / "work/task").mkdir(parents=True)
    assert "in the way" in toy.process("run", "folder", place, place / "work", status=1).stderr
    assert "--stage 0" in toy.process("run", "folder", "--stage", 2, place, place / "other", status=1).stderr
