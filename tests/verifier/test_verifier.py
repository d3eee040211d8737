import json
import math
import shutil
import subprocess

import h5py
import numpy as np
import pytest
import soundfile
import toy

from sv.corpus.task import Task
from sv.errors import DataError, SettingError
from sv.scoring.costs import Costs
from sv.verifier import store
from sv.verifier.calibration import calibrate
from sv.verifier.verifier import Verifier


@pytest.fixture(scope="module")
def packed(sv, voices, tmp_path_factory):
    """A work folder, an empty verifier, and three speakers' enrolment and test files."""
    folder, task = tmp_path_factory.mktemp("verifier"), Task(voices)
    toy.process("run", "experiment", "--stop-stage", 2, "--systems", "fisher:components=16", voices, folder / "work")
    sv("verifier", "pack", folder / "work", "fisher:components=16", folder / "empty.h5")
    for index, model in enumerate(list(task.models)[:3]):
        own = next(row[1] for row in task.trials.rows() if row[0] == model and row[2] == "target")
        soundfile.write(folder / f"enrol{index}.wav", *toy.sound(task.enrol, task.models[model][0]))
        soundfile.write(folder / f"test{index}.flac", *toy.sound(task.test, own))
    return folder


@pytest.fixture
def path(packed, tmp_path):
    return shutil.copy(packed / "empty.h5", tmp_path / "voices.h5")


def rows(outcome):
    return [json.loads(line) for line in outcome.out.splitlines()]


def test_a_session_from_enrolment_to_removal(sv, packed, path):
    names = ["Zoë Ödön", "a/b.c", "=1+1"]
    sv("verifier", "enrol", path, names[0], packed / "enrol0.wav")
    (alone,) = rows(sv("verifier", "verify", "--json", path, names[0], packed / "test0.flac"))
    for index in (1, 2):
        sv("verifier", "enrol", path, names[index], packed / f"enrol{index}.wav")
    assert [row["speaker"] for row in rows(sv("verifier", "list", "--json", path))] == sorted(names)
    assert rows(sv("verifier", "verify", "--json", path, names[0], packed / "test0.flac")) == [alone]
    ranked = rows(sv("verifier", "identify", "--json", path, packed / "enrol1.wav"))
    assert ranked[0]["speaker"] == names[1] and [row["rank"] for row in ranked] == [1, 2, 3]
    assert "--replace" in sv("verifier", "enrol", path, names[1], packed / "enrol0.wav", status=1).err
    vector = Verifier(path).speaker(names[1]).model[1].vector.tobytes()
    assert vector in path.read_bytes()
    sv("verifier", "remove", path, names[1])
    assert vector not in path.read_bytes()
    assert "no speaker" in sv("verifier", "verify", path, names[1], packed / "test0.flac", status=1).err
    assert rows(sv("verifier", "verify", "--json", path, names[0], packed / "test0.flac")) == [alone]


def test_the_decision_follows_the_costs(sv, packed, path):
    sv("verifier", "enrol", path, "a", packed / "enrol0.wav")
    words = ["verifier", "verify", "--json", path, "a", packed / "enrol0.wav", packed / "test1.flac"]
    same, other = rows(sv(*words))
    assert same["threshold"] == pytest.approx(math.log(9.9))
    assert same["decision"] == "accept" and same["llr"] > other["llr"]
    assert any("most that the calibration" in each for each in same["warnings"])
    assert [row["decision"] for row in rows(sv(*words, "--p-target", 1e-6))] == ["reject"] * 2
    assert len(rows(sv(*words, "--together"))) == 1


def test_compare_is_symmetric_and_changes_nothing(sv, packed, path):
    before, files = path.read_bytes(), [packed / "enrol0.wav", packed / "test1.flac"]
    assert rows(sv("verifier", "compare", "--json", path, *files)) == rows(
        sv("verifier", "compare", "--json", path, *files[::-1])
    )
    assert path.read_bytes() == before


@pytest.mark.parametrize("kind", ["short", "silent", "empty"])
def test_too_little_speech_gives_no_verdict(sv, packed, path, tmp_path, kind):
    samples, rate = soundfile.read(packed / "test0.flac")
    soundfile.write(
        tmp_path / "bad.wav", {"short": samples[: rate // 2], "silent": 0 * samples, "empty": []}[kind], rate
    )
    sv("verifier", "enrol", path, "a", packed / "enrol0.wav")
    none, fine = rows(
        sv("verifier", "verify", "--json", path, "a", tmp_path / "bad.wav", packed / "test0.flac", status=1)
    )
    assert none["llr"] is None and "bad.wav" in none["reason"] and fine["llr"] is not None
    assert "bad.wav" in sv("verifier", "enrol", path, "b", packed / "enrol1.wav", tmp_path / "bad.wav", status=1).err
    assert Verifier(path).speakers == ["a"]


def test_an_unusual_duration_is_flagged(packed, path):
    samples, rate = soundfile.read(packed / "test0.flac")
    verifier = Verifier(path)
    verifier.enrol("a", packed / "enrol0.wav")
    assert not any("test speech" in each for each in verifier.verify("a", (samples, rate)).warnings)
    assert any("test speech" in each for each in verifier.verify("a", (np.tile(samples, 10), rate)).warnings)


def test_concurrent_enrolments_lose_nobody(packed, path):
    jobs = [subprocess.Popen([*toy.SV, "verifier", "enrol", path, f"s{k}", packed / "enrol0.wav"]) for k in range(5)]
    assert [job.wait() for job in jobs] == [0] * 5
    assert Verifier(path).speakers == [f"s{k}" for k in range(5)]


def test_two_open_verifiers_keep_each_others_speakers(packed, path):
    first, second = Verifier(path), Verifier(path)
    first.enrol("a", packed / "enrol0.wav")
    second.enrol("b", packed / "enrol1.wav")
    assert second.speakers == ["a", "b"]
    with pytest.raises(DataError, match="already"):
        first.enrol("b", packed / "enrol2.wav")


def test_an_interrupted_enrolment_leaves_the_file_whole(packed, path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = path.read_bytes()
    monkeypatch.setattr(store, "_save", interrupt)
    with pytest.raises(KeyboardInterrupt):
        Verifier(path).enrol("a", packed / "enrol0.wav")
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_packing_again_does_not_cost_the_speakers(sv, packed, path):
    opened = Verifier(path)
    opened.enrol("a", packed / "enrol0.wav")
    words = ["verifier", "pack", packed / "work", "fisher:components=16", path]
    assert "--overwrite" in sv(*words, status=1).err
    sv(*words, "--overwrite")
    with pytest.raises(DataError, match="packed again"):
        opened.enrol("b", packed / "enrol1.wav")


def test_without_labels_it_calibrates_on_held_out_speakers(voices, tmp_path):
    task = shutil.copytree(voices, tmp_path / "my task")
    toy.write_list(task / "trials", Task(voices).trials.pairs())
    toy.process("run", "experiment", "--stop-stage", 2, "--systems", "gmm-llr", "--set", "components=8", task, tmp_path)
    done = toy.process("verifier", "pack", "--json", tmp_path, "gmm-llr", tmp_path / "v.h5")
    assert "held-out" in json.loads(done.stdout)["calibrated_on"]


def test_calibration_recovers_a_true_ratio_and_stays_modest_on_little_data():
    generator, seconds = np.random.default_rng(0), np.ones(2)
    targets = np.arange(40000) < 10000
    # For Gaussians at ±2 with variance 4 the score is its own log-likelihood ratio.
    ratios = generator.normal(np.where(targets, 2, -2), 2)
    found = calibrate(3 * ratios + 5, targets, (10000, 30000), seconds, seconds, "test")
    assert [found(3 * each + 5) for each in (-3, 0, 3)] == pytest.approx([-3, 0, 3], abs=0.12)
    few = calibrate(np.array([5.0, 6, 0, 1, 2]), np.arange(5) < 2, (2, 3), seconds, seconds, "test")
    assert few(1e6) == pytest.approx(math.log(4)) and few(-1e6) == pytest.approx(-math.log(3))


@pytest.mark.parametrize("hum", [0, 0.3])
def test_two_noises_are_not_one_speaker(path, hum):
    first, second = np.random.default_rng(0).normal(0, 0.01, (2, 32000)) + hum * np.sin(np.arange(32000) / 25)
    with pytest.raises(DataError, match="steady"):
        Verifier(path).compare((first, 8000), (second, 8000))


def test_an_unreadable_file_does_not_stop_the_others(sv, packed, path, tmp_path):
    (tmp_path / "bad.wav").write_text("no audio")
    sv("verifier", "enrol", path, "a", packed / "enrol0.wav")
    words = ["verifier", "verify", "--json", path, "a", tmp_path / "bad.wav", packed / "test0.flac"]
    assert [row["llr"] is None for row in rows(sv(*words, status=1))] == [True, False]


def test_the_lower_bound_never_accepts(packed, path):
    verifier = Verifier(path, Costs(p_target=0.9999))
    verdict = verifier._verdict("a", "audio", -1e6, [4.0], [2.0])
    assert verdict.llr > verdict.threshold and not verdict.accept


def test_a_file_given_twice_is_refused(sv, packed, path):
    assert "twice" in sv("verifier", "enrol", path, "a", packed / "enrol0.wav", packed / "enrol0.wav", status=2).err


def test_a_forgotten_name_is_noticed(sv, packed, path):
    assert "name" in sv("verifier", "enrol", path, packed / "enrol0.wav", packed / "test0.flac", status=2).err


def test_enrolment_reaches_the_file_that_was_opened(packed, path, monkeypatch):
    monkeypatch.chdir(path.parent)
    verifier = Verifier(path.name)
    monkeypatch.chdir(packed)
    verifier.enrol("a", "enrol0.wav")
    assert Verifier(path).speakers == ["a"]


@pytest.mark.parametrize("sound", [np.ones(9), ["a.wav"], (np.ones(9), 0.5), (np.ones((9, 0)), 8000), (np.ones(9),)])
def test_what_is_no_sound_is_refused(path, sound):
    with pytest.raises((DataError, SettingError)):
        Verifier(path).enrol("a", sound)


def test_a_damaged_speaker_stops_a_change_cleanly_and_can_be_removed(packed, path):
    verifier = Verifier(path)
    verifier.enrol("a", packed / "enrol0.wav")
    with h5py.File(path, locking=False) as file:
        place = h5py.h5o.get_info(file["speakers/0/model"].id).addr
    del verifier
    data = path.read_bytes()
    path.unlink()
    path.write_bytes(data[:place] + bytes(16) + data[place + 16 :])
    with pytest.raises(DataError, match="damaged"):
        Verifier(path).enrol("b", packed / "enrol1.wav")
    Verifier(path).remove("a")
