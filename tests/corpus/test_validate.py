import shutil

import pytest
import releases
import toy


@pytest.fixture
def task(voices, tmp_path):
    return shutil.copytree(voices, tmp_path / "task")


def append(path, *lines):
    with path.open("a") as file:
        file.writelines(f"{line}\n" for line in lines)


def add_background(task, name, file, speaker):
    append(task / "background/wav.scp", f"{name} {file}")
    append(task / "background/utt2spk", f"{name} {speaker}")
    (task / "background/spk2utt").unlink(missing_ok=True)


def test_sound_tasks_and_data_directories_pass_in_silence(sv, voices, world):
    assert sv("validate", "--decode", voices)[1:] == ("8 models, 48 target and 144 non-target trials\n", "")
    assert sv("validate", voices / "background")[1:] == ("36 utterances of 12 speakers\n", "")
    assert sv("validate", world.task).err == ""
    assert sv("validate", "--genders", voices).out == "f m\n"


def test_every_problem_is_reported_at_once(sv, task):
    append(task / "background/spk2gender", "a x", "b y")
    append(task / "background/utt2spk", "ghost voice010")
    append(task / "background/wav.scp", "extra ../audio/absent.wav")
    append(task / "models", "lonely voice099-0")
    append(task / "trials", "nobody voice000-1 target", "voice000 nothing nontarget")
    said = sv("validate", task, status=1).err
    expected = ["spk2gender, line 13", "spk2gender, line 14", "lacks 'ghost'", "no line for utterance 'extra'"]
    expected += ["spk2utt disagrees", "no file for recording 'extra'", "'lonely'", "'nobody'", "'nothing'"]
    assert [each for each in expected if each not in said] == []
    assert "has 9 problems" in said


def test_each_bad_line_of_a_list_is_reported(sv, task):
    append(task / "trials", "a b maybe", "c d target", "e f perhaps")
    append(task / "models", "empty", "vacant")
    said = sv("validate", task, status=1).err
    assert all(f"{task}/{each}" in said for each in ("trials, line 193", "trials, line 195", "models, line 10"))


def test_missing_parts_are_named(sv, task):
    shutil.rmtree(task / "background")
    (task / "trials").unlink()
    said = sv("validate", task, status=1).err
    assert "background is not a folder" in said and "trials: No such file" in said


def test_a_trial_speaker_in_the_background(sv, task):
    add_background(task, "more", releases.write_audio(task / "more.wav", releases.speech(0, 0)), "voice003")
    assert "speaker 'voice003' of the trials is in background/" in sv("validate", task, status=1).err
    append(task / "allow", "trial-speakers-in-background")
    assert "'voice003'" in sv("validate", task).err


@pytest.mark.parametrize("way", ["path", "link", "copy", "session"])
def test_a_test_recording_in_the_background_is_never_allowed(sv, task, way):
    append(task / "allow", "trial-speakers-in-background", "same-session-trials")
    file = task / "audio/voice002-4.wav"
    if way == "session":
        add_background(task, "more", shutil.copy(file, task / "copy.wav"), "voice002")
        append(task / "background/utt2session", "more voice002-4")
    elif way == "copy":
        add_background(task, "voice002-4", shutil.copy(file, task / "copy.wav"), "stranger")
    else:
        (task / "link.wav").hardlink_to(file)
        add_background(task, "more", "../link.wav" if way == "link" else file, "stranger")
    for name in ("utt2spk", "spk2utt", "spk2gender"):
        (task / "test" / name).unlink()
    assert "test utterance 'voice002-4' comes from a recording that background/" in sv("validate", task, status=1).err


def test_the_two_sides_of_a_call_are_different_recordings(sv, tmp_path):
    for part, channel in (("background", 0), ("enrol", 0), ("test", 1)):
        name = "own" if part == "enrol" else "call"
        toy.write_list(tmp_path / part / "segments", [(part, name, 0, -1, channel)])
    toy.write_list(tmp_path / "trials", [("own", "test")])
    assert "1 unlabelled" in sv("validate", tmp_path).out
    toy.write_list(tmp_path / "background/segments", [("background", "call", 5, 9)])
    assert "comes from a recording" in sv("validate", tmp_path, status=1).err


def test_a_model_tested_on_its_own_recording(sv, task):
    scp = task / "test/wav.scp"
    scp.write_text(scp.read_text().replace("voice001-2.wav", "voice001-0.wav"))
    assert "trial 'voice001 voice001-2' tests a model on its own" in sv("validate", task, status=1).err


def test_one_id_with_two_meanings(sv, task):
    add_background(task, "voice000-0", "../audio/voice010-0.wav", "voice010")
    assert "give 'voice000-0' different audio" in sv("validate", task, status=1).err


def test_what_a_run_may_skip_becomes_a_warning(sv, task):
    (task / "audio/voice000-1.wav").unlink()
    append(task / "trials", "voice000 nothing nontarget")
    sv("validate", "--skip-bad", task, status=1)
    sv("validate", "--skip-missing", task, status=1)
    said = sv("validate", "--skip-bad", "--skip-missing", task).err
    assert "'voice000-1'" in said and "'nothing'" in said


def test_a_label_that_the_speakers_contradict_is_a_warning(sv, task):
    append(task / "trials", "voice000 voice001-1 target")
    assert "utt2spk contradicts (1 of 193" in sv("validate", task).err


def test_decoding_finds_damage_and_overlong_segments_and_runs_no_command(sv, voices, tmp_path):
    good = voices / "audio/voice000-0.wav"
    (tmp_path / "cut.wav").write_bytes(good.read_bytes()[:5000])
    toy.write_list(tmp_path / "wav.scp", [("a", good), ("b", "cut.wav"), ("c", f"touch {tmp_path}/ran |")])
    toy.write_list(
        tmp_path / "segments", [("a1", "a", 0, 4.3), ("a2", "a", 3, 9), ("b1", "b", 0, 1), ("c1", "c", 0, 1)]
    )
    sv("validate", tmp_path)
    said = sv("validate", "--decode", tmp_path, status=1).err
    assert "2 problems" in said and "'a2' lies past" in said and "truncated" in said
    assert not (tmp_path / "ran").exists()


def test_libri_gsm_has_no_leak(sv, shared):
    assert sv("validate", shared / "libri-gsm")[1:] == ("94 models, 1846 target and 23020 non-target trials\n", "")
