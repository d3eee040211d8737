import pytest
import releases
import toy


@pytest.fixture(scope="module")
def scored(sv, tmp_path_factory):
    """A task, and scores in reverse order that count up from 0 in the order of its trials."""
    folder = tmp_path_factory.mktemp("submission")
    sv("prepare", "sre08", "--background", "enrol", releases.sre08(folder / "sre08"), folder / "task")
    rows = [(*pair, score) for score, pair in enumerate(releases.key())]
    return folder / "task", toy.write_list(folder / "scores", reversed(rows))


@pytest.mark.parametrize(
    ("form", "start"),
    [
        ("sre02", ["F 1000 1C tabx F 0"]),
        ("sre04", ["1side n 1side f 1000 tabx f 0"]),
        ("sre06", ["1conv4w n 1conv4w f 1000 tabx b f 0"]),
        ("sre08", ["short2 n short3 f 1000 tabx b f 0", "short2 n short3 f 1000 tacx a f 1"]),
        ("sre10", ["core core f 1000 tabx b f 0"]),
        ("sre16", ["modelid\tsegment\tside\tllr", "1000\ttabx\tb\t0"]),
        ("sre18", ["modelid\tsegmentid\tside\tLLR", "1000\ttabx.sph\tb\t0"]),
    ],
)
def test_each_form(sv, scored, tmp_path, form, start):
    for _ in range(2):
        sv("write-submission", "--format", form, *scored, tmp_path / "out")
    lines = (tmp_path / "out").read_text().splitlines()
    assert lines[: len(start)] == start
    assert [line.split()[-1] for line in lines[-24:]] == list(map(str, range(24)))


@pytest.mark.parametrize(("words", "rejected"), [([], 3), (["--format", "sre10"], 7), (["--threshold", "0"], 1)])
def test_decisions_are_at_the_bayes_threshold_or_the_given_one(sv, scored, tmp_path, words, rejected):
    sv("write-submission", *words, *scored, tmp_path / "out")
    decisions = [line.split()[-2] for line in (tmp_path / "out").read_text().splitlines()]
    assert decisions == ["f"] * rejected + ["t"] * (24 - rejected)


def test_missing_scores_and_other_files_are_respected(sv, scored, tmp_path):
    task, scores = scored
    fewer = releases.write_lines(tmp_path / "fewer", scores.read_text().splitlines()[1:])
    assert "--skip-missing" in sv("write-submission", task, fewer, tmp_path / "out", status=1).err
    assert not (tmp_path / "out").exists()
    assert "left alone" in sv("write-submission", task, scores, fewer, status=1).err
