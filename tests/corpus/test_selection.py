import pytest
import toy

from sv.corpus.data_dir import DataDir
from sv.corpus.listing import TaskListing, utterances_of
from sv.corpus.task import Task


@pytest.mark.parametrize("option", ["--gender", "--speakers", "--utterances"])
def test_a_subset_and_the_rest_combine_to_the_whole(sv, voices, tmp_path, option):
    rows = {"--speakers": [("Speaker", "x"), ("voice008,f",)], "--utterances": [("voice008-1", "voice008")]}
    value = toy.write_list(tmp_path / "list", rows[option]) if option in rows else "F"
    assert "not in" not in sv("subset-data", option, value, voices / "background", tmp_path / "in").err
    sv("subset-data", option, value, "--exclude", voices / "background", tmp_path / "out")
    count = {"--gender": 18, "--speakers": 3, "--utterances": 1}[option]
    assert "voice008-1" in DataDir(tmp_path / "in").ids
    assert [len(DataDir(tmp_path / each).ids) for each in ("in", "out")] == [count, 36 - count]
    sv("combine-data", tmp_path / "out", tmp_path / "in", tmp_path / "in", tmp_path / "all")
    assert utterances_of(DataDir(tmp_path / "all")) == utterances_of(DataDir(voices / "background"))


def test_the_genders_of_a_task_combine_to_the_whole(sv, voices, tmp_path):
    for gender in "fm":
        sv("subset-data", "--gender", gender, voices, tmp_path / gender)
        assert sv("validate", "--genders", tmp_path / gender).out == f"{gender}\n"
    sv("combine-data", tmp_path / "f", tmp_path / "m", tmp_path / "all")
    ours, whole = (TaskListing.read(Task(each)) for each in (tmp_path / "all", voices))
    assert (ours.parts, ours.models, sorted(ours.trials)) == (whole.parts, whole.models, sorted(whole.trials))


def test_a_list_of_speakers_selects_trials_and_leaves_the_background(sv, voices, tmp_path):
    listed = toy.write_list(tmp_path / "list", [("voice000",), ("voice002",), ("typo",)])
    assert "'typo' is not in" in sv("subset-data", "--speakers", listed, voices, tmp_path / "two").err
    assert sv("validate", tmp_path / "two").out == "2 models, 12 target and 12 non-target trials\n"
    assert len(Task(tmp_path / "two").background.ids) == 36


def test_ids_that_clash_are_refused_or_prefixed(sv, tmp_path):
    for name in "ab":
        toy.write_list(tmp_path / name / "wav.scp", [("u", "u.wav")])
        toy.write_list(tmp_path / name / "utt2spk", [("u", "s")])
    both = [tmp_path / "a", tmp_path / "b", tmp_path / "out"]
    assert "'u' would have two entries" in sv("combine-data", *both, status=1).err
    sv("combine-data", "--prefix", *both)
    data = DataDir(tmp_path / "out")
    assert data.speakers == {"1-u": "1-s", "2-u": "2-s"}
    assert data.audio("2-u") == tmp_path / "b/u.wav"


def test_what_would_lose_data_is_refused(sv, voices, world, tmp_path):
    out = tmp_path / "out"
    assert "no wav.scp" in sv("combine-data", voices / "test", world.task / "test", out, status=1).err
    assert "exists already" in sv("combine-data", voices / "test", voices / "enrol", status=1).err
    sv("combine-data", voices, voices / "test", out, status=2)
    sv("subset-data", voices / "test", out, status=2)
    empty = toy.write_list(tmp_path / "list", [])
    assert "no utterance would be left" in sv("subset-data", "--speakers", empty, voices / "test", out, status=1).err
    assert not out.exists()
