"""A slice of libri-gsm, from GSM audio to error rates."""

import csv

import toy

from sv.corpus.task import Task


def test_a_slice_of_libri_gsm(sv, shared, tmp_path):
    whole, task = Task(shared / "libri-gsm"), tmp_path / "task"
    speakers = sorted(set(whole.enrol.speakers.values()))[::3]
    models = {model: own for model, own in whole.models.items() if whole.model_speakers(model) <= set(speakers)}
    trials = [row for row in whole.trials.rows() if row[0] in models and whole.test.speakers[row[1]] in speakers]
    first = {recording: name for name, (recording, *_) in reversed(whole.background.segments.items())}
    chosen = {
        "background": sorted(first.values())[::2],
        "enrol": [name for own in models.values() for name in own],
        "test": sorted({row[1] for row in trials}),
    }
    for part, names in chosen.items():
        listed = toy.write_list(tmp_path / f"{part}.txt", [[name] for name in names])
        sv("subset-data", "--utterances", listed, whole.path / part, task / part)
    toy.write_list(task / "models", [(model, *own) for model, own in models.items()])
    toy.write_list(task / "trials", trials)
    systems = "gmm-llr,parametric,supervector,fisher"
    toy.process("run", "experiment", "--systems", systems, "--set", "components=64", "--stop-stage", 3, task, tmp_path)
    with (tmp_path / "results.tsv").open() as file:
        rates = {row["system"]: float(row["eer"]) for row in csv.DictReader(file, delimiter="\t")}
    assert list(rates) == systems.split(",") and max(rates.values()) < 0.2, rates
