import h5py
import numpy as np
import pytest
import toy


def write(path, **datasets):
    with h5py.File(path, "w") as file:
        file.update({"modelset": [b"m2", b"m1"], "segset": [b"a", b"b", b"c"]} | datasets)
    return path


def test_the_sre10_key_has_its_published_counts_and_comes_back(sv, shared, tmp_path):
    source = shared / "formats/bosaris/core-core_det5_key.h5"
    sv("import-data", "key", source, tmp_path / "trials")
    labels = (tmp_path / "trials").read_text().split()[2::3]
    assert (labels.count("target"), labels.count("nontarget")) == (708, 29665)
    sv("export-data", "key", tmp_path / "trials", tmp_path / "key.h5")
    with h5py.File(source) as theirs, h5py.File(tmp_path / "key.h5") as ours:
        rows, columns = (np.argsort(theirs[name]) for name in ("ID/row_ids", "ID/column_ids"))
        for name, order in {"ID/row_ids": rows, "ID/column_ids": columns, "trial_mask": np.ix_(rows, columns)}.items():
            assert np.array_equal(theirs[name][()][order], ours[name])


@pytest.mark.parametrize(("dialect", "rows"), [("bosaris", "ID/row_ids"), ("sidekit", "modelset")])
def test_scores_come_back_with_only_their_own_trials(sv, tmp_path, dialect, rows):
    scores = toy.write_list(tmp_path / "scores", [("zoë", "b", 0.0), ("al", "a/1", -1.25), ("al", "b", 1e-7)])
    sv("export-data", "scores", "--dialect", dialect, scores, tmp_path / "scores.h5")
    with h5py.File(tmp_path / "scores.h5") as file:
        assert file[rows][()].tolist() == [b"al", "zoë".encode()]
        assert file["scores"][()].tolist() == [[-1.25, 1e-7], [0, 0]]
        assert file["score_mask"][()].tolist() == [[1, 1], [0, 1]]
    sv("import-data", "scores", tmp_path / "scores.h5", tmp_path / "back")
    assert toy.read_scores(tmp_path / "back") == toy.read_scores(scores)


def test_masked_scores_are_ignored_and_ids_need_no_order(sv, tmp_path):
    mask = np.array([[1, 0, 0], [0, 0, 1]], bool)
    source = write(tmp_path / "s.h5", scores=[[1, np.nan, 3], [4, 5, 6]], score_mask=mask)
    assert sv("import-data", "scores", source, "-").out == "m2 a 1\nm1 c 6\n"
    write(source, scores=[[1, np.nan, 3], [4, 5, 6]], score_mask=~mask)
    assert (
        "'m2' has a score that is not a finite number against 'b'"
        in sv("import-data", "scores", source, "-", status=1).err
    )


def test_an_index_is_never_taken_for_a_key_of_targets(sv, tmp_path):
    trials = toy.write_list(tmp_path / "trials", [("m", "a"), ("n", "b")])
    sv("export-data", "key", trials, tmp_path / "ndx.h5")
    assert "--unlabelled" in sv("import-data", "key", tmp_path / "ndx.h5", tmp_path / "back", status=1).err
    sv("import-data", "key", "--unlabelled", tmp_path / "ndx.h5", tmp_path / "back")
    assert (tmp_path / "back").read_text() == trials.read_text()


@pytest.mark.parametrize(
    ("datasets", "message"),
    [
        ({"trial_mask": np.ones((3, 2))}, "a row for each model"),
        ({"trial_mask": np.zeros((2, 3))}, "marks no trials"),
        ({"trial_mask": np.full((2, 3), 2)}, "other than 1, -1 and 0"),
        ({"trial_mask": np.ones((2, 3)), "modelset": [b"m", b"m"]}, "repeated"),
        ({"scores": np.ones((2, 3))}, "has no 'trial_mask'"),
    ],
)
def test_a_bad_key_is_refused(sv, tmp_path, datasets, message):
    assert message in sv("import-data", "key", write(tmp_path / "key.h5", **datasets), tmp_path / "t", status=1).err


def test_a_sparse_list_too_large_for_a_matrix_is_refused(sv, tmp_path):
    trials = toy.write_list(tmp_path / "trials", [(f"m{k}", f"u{k}") for k in range(33000)])
    assert "33000 models by 33000" in sv("export-data", "key", trials, tmp_path / "key.h5", status=1).err
