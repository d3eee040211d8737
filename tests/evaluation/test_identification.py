import json

import numpy as np
import pytest
import toy
from sklearn.metrics import accuracy_score, confusion_matrix

from sv.evaluation.confusion import MOST_CELLS, shares


def closed_set(folder, truth, names, **systems):
    pairs = [(k, test) for test in range(len(truth)) for k in range(len(names))]
    labels = [(names[k], f"t{test}", "target" if truth[test] == k else "nontarget") for k, test in pairs]
    files = [
        toy.write_list(folder / f"{system}.txt", [(names[k], f"t{test}", table[test][k]) for k, test in pairs[::-1]])
        for system, table in systems.items()
    ]
    return toy.write_list(folder / "trials", labels), *files


def test_accuracy_is_scikit_learns_and_a_better_system_is_significant(sv, tmp_path):
    generator, truth = np.random.default_rng(0), np.arange(200) % 20
    weak = generator.normal(size=(200, 20)) + np.eye(20)[truth]
    strong = weak + 2 * np.eye(20)[truth]
    files = closed_set(tmp_path, truth, [f"m{k}" for k in range(20)], weak=weak, strong=strong, same=2 * weak)
    rows = [json.loads(line) for line in sv("eval-id", "--json", *files).out.splitlines()]
    for row, table in zip(rows, (weak, strong, weak), strict=True):
        assert row["accuracy"] == pytest.approx(accuracy_score(truth, table.argmax(axis=1)))
        assert row["accuracy_low"] < row["accuracy"] < row["accuracy_high"]
        assert (row["tests"], row["speakers"]) == (200, 20)
    assert rows[0]["p"] is None and rows[1]["p"] < 0.01 and rows[2]["p"] == 1


def test_models_that_tie_share_the_test_and_names_stay_text_in_the_plot(sv, tmp_path):
    files = closed_set(tmp_path, [0, 1], ["$a^$", "<b>", "c"], scores=[[1.5, 1.5, 0.5], [0.5, 2.5, 1.5]])
    assert " 75.00 " in sv("eval-id", "--plot", tmp_path / "confusion.svg", *files).out
    drawn = (tmp_path / "confusion.svg").read_text(encoding="utf-8")
    assert "$a^$" in drawn and "&lt;b&gt;" in drawn and "75.0% correct" in drawn


def test_any_model_of_the_right_speaker_is_correct(sv, tmp_path):
    key = [(m, t, "target" if m[0] == t[0] else "nontarget") for m in ("a1", "a2", "b1") for t in ("a-t", "b-t")]
    scores = toy.write_list(tmp_path / "scores", [(m, t, 1.5 if m == "a2" else 0.5) for m, t, _ in key])
    row = json.loads(sv("eval-id", "--json", toy.write_list(tmp_path / "key", key), scores).out)
    assert (row["accuracy"], row["speakers"]) == (0.5, 2)


@pytest.mark.parametrize(("dropped", "message"), [(0, "has no target trial"), (1, "meets 2 of the 3 models")])
def test_a_list_that_is_no_closed_set_is_refused(sv, tmp_path, dropped, message):
    key, scores = closed_set(tmp_path, [0, 1], "abc", scores=np.eye(3) + 0.5)
    toy.write_list(key, [[line] for k, line in enumerate(key.read_text().splitlines()) if k != dropped])
    assert message in sv("eval-id", key, scores, status=1).err


def test_confusions_are_scikit_learns_and_stay_small():
    spoke, chosen = np.random.default_rng(1).integers(5, size=(2, 100))
    np.testing.assert_allclose(
        shares(5, spoke, chosen, np.ones(100)), confusion_matrix(spoke, chosen, normalize="true")
    )
    every = np.arange(5000)
    np.testing.assert_array_equal(shares(5000, every, every, np.ones(5000)), np.eye(MOST_CELLS))
