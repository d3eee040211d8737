import os
import shutil

import pytest
import releases
from hypothesis import given
from hypothesis import strategies as st

from sv.corpus import text
from sv.corpus.preparers.recordings import identifiers
from sv.corpus.task import Task

ZOE = "Zoë O'Neil"


@pytest.fixture
def prepare(sv, tmp_path):
    def run(counts, *words, status=0):
        shutil.rmtree(tmp_path / "task", ignore_errors=True)
        done = sv("prepare", "folder", *words, releases.lab(tmp_path / "lab", counts), tmp_path / "task", status=status)
        if status:
            return done.err
        assert sv("validate", "--decode", tmp_path / "task").err == ""
        return Task(tmp_path / "task"), done.err

    return run


def typed(task, data):
    return {task.names()[speaker] for speaker in data.speakers.values()}


@pytest.mark.parametrize("counts", [[2, 2, 1, 1], [2] * 4, [1, 1, 1, 1, 1, 2, 3], [6, 2, 3, 1, 4, 2, 2, 9]])
def test_speakers_are_divided_and_no_model_meets_its_own_recording(prepare, counts):
    task, said = prepare(counts)
    names, tested, others = task.names(), typed(task, task.test), typed(task, task.background)
    assert tested.isdisjoint(others)
    assert tested | others == {f"{ZOE} {speaker}" for speaker in range(len(counts))}
    assert len(tested) >= 2 and len(others) >= len(counts) // 2
    assert len(task.test.ids) + len(task.background.recordings) == sum(counts)
    for model, test, label in task.trials.rows():
        assert names[test] not in [names[each] for each in task.models[model]]
        assert (label == "target") == (names[model].split("/")[0] == names[test].split("/")[0])
    assert {row[0] for row in task.trials.rows() if row[2] == "target"} == set(task.models)
    assert "little data" in said


@pytest.mark.parametrize(("counts", "words"), [([1] * 6, "0 of the 6 speakers"), ([3, 3, 3], "has 3 speakers")])
def test_too_little_is_said_plainly(prepare, counts, words):
    assert words in prepare(counts, status=1)


def test_with_an_outside_background_everyone_is_tested(prepare, voices):
    task, _ = prepare([2, 2, 1], "--background", voices / "background")
    assert len(typed(task, task.test)) == 3 and len(typed(task, task.enrol)) == 2
    assert task.background.ids == Task(voices).background.ids
    assert (task.path / "parameters").read_text() == "components=8\n"


def test_long_background_recordings_are_cut_and_give_a_larger_model(prepare, tmp_path):
    assert (prepare([2, 2, 1, 1])[0].path / "parameters").read_text() == "components=4\n"
    releases.write_audio(tmp_path / "lab" / "long" / "a.wav", releases.speech(7, 0).repeat(120))
    task, _ = prepare([])
    assert (task.path / "parameters").read_text() == "components=16\n"
    pieces = sorted(each[1:3] for each in task.background.segments.values() if each.recording == "long/a.wav")
    assert len(pieces) == 18
    assert [0, *(end for _, end in pieces)] == [*(start for start, _ in pieces), -1]


def test_clutter_is_passed_over_and_copies_do_not_count(prepare, tmp_path):
    before = (prepare([2, 2, 1, 1])[0].path / "trials").read_text()
    own = tmp_path / "lab" / f"{ZOE} 0"
    for name in ("._day.wav", "notes.txt", 'day "0".m4a', "../.trash/x.wav", "../__MACOSX/a/x.wav", "../empty/x.pdf"):
        releases.write_lines(own / name, ["not audio"])
    shutil.copy(own / 'day "0".wav', own / "same again.wav")
    releases.write_audio(own / "../loose.wav", releases.speech(0, 8))
    task, said = prepare([])
    assert (task.path / "trials").read_text() == before
    assert "is a copy of" in said and "'loose.wav' is in no speaker's folder" in said
    shutil.copy(own / "same again.wav", tmp_path / "lab" / f"{ZOE} 1")
    assert "under two speakers" in prepare([], status=1)


def test_all_bad_files_are_listed_at_once(prepare, tmp_path):
    own = releases.lab(tmp_path / "lab", [2, 2, 1, 1]) / f"{ZOE} 0"
    (own / "memo.m4a").write_bytes(b"x")
    (own / "cut.wav").write_bytes((own / 'day "0".wav').read_bytes()[:9000])
    releases.write_audio(own / "click.wav", releases.speech(0, 0)[:100])
    said = prepare([], status=1)
    assert all(each in said for each in ("3 of 9", "ffmpeg", "truncated", "shorter than", "--skip-bad"))
    task, said = prepare([], "--skip-bad")
    assert len(task.test.ids) == 4 and "memo.m4a" in said


def test_a_subfolder_or_a_converted_file_is_one_session(prepare, tmp_path):
    for speaker in range(4):
        for take, name in enumerate(["monday/1.wav", "monday/2.wav", "monday/2.flac"]):
            releases.write_audio(tmp_path / "lab" / str(speaker) / name, releases.speech(speaker, take))
    assert "--separate-files" in prepare([], status=1)
    task, _ = prepare([], "--separate-files")
    assert len(set(task.test.sessions.values())) == 4


def test_genders_divide_the_speakers_and_the_trials(prepare, tmp_path):
    rows = [f'"{ZOE} {each}";{releases.GENDERS[releases.gender(each)].title()}' for each in range(8)]
    releases.write_lines(tmp_path / "lab" / "spk2gender", ["Speaker;Sex", *rows[1:]])
    assert f"no gender for '{ZOE} 0'" in prepare([2] * 8, status=1)
    releases.write_lines(tmp_path / "lab" / "spk2gender", ["Speaker;Sex", *rows, ";"])
    task, _ = prepare([])
    assert sorted(task.background.genders.values()) == list("ffmm")
    assert all(task.model_gender(model) == task.test.gender(test) for model, test in task.trials.pairs())


@pytest.mark.parametrize("name", ["two\nlines.wav", os.fsdecode(b"caf\xe9.wav")])
def test_a_name_that_no_list_can_hold_is_refused(prepare, tmp_path, name):
    own = releases.lab(tmp_path / "lab", [2, 2, 1, 1]) / f"{ZOE} 0"
    (own / 'day "0".wav').rename(own / name)
    assert "Rename it" in prepare([], status=1)


def test_a_folder_without_speakers_says_how_to_arrange_it(prepare, tmp_path):
    releases.write_audio(tmp_path / "lab" / "a.wav", releases.speech(0, 0))
    assert "Give each speaker a folder" in prepare([], status=1)


@given(st.sets(st.text('ab _-2,;"\té\u0301名', min_size=1, max_size=4), max_size=12))
def test_ids_are_distinct_and_survive_a_list(names):
    ids = identifiers(names)
    assert len(set(ids.values())) == len(names)
    assert all(text.split(f"{each} {each}") == [each, each] for each in ids.values())
