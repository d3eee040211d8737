import re
import shutil

import numpy as np
import pytest
import releases
import toy

from sv.corpus.audio import one_channel, read_audio
from sv.corpus.preparers.nist_lists import read_model_list
from sv.corpus.task import Task


@pytest.fixture(scope="module")
def other_year(tmp_path_factory):
    return f"sre05={releases.sre05(tmp_path_factory.mktemp('sre05'))}"


@pytest.fixture
def prepare(sv, tmp_path, other_year):
    def run(year, *words, status=0, background=other_year):
        shutil.rmtree(tmp_path / "task", ignore_errors=True)
        words = ["--background", background, *words] if background else words
        done = sv("prepare", year, *words, tmp_path / year, tmp_path / "task", status=status)
        if status:
            assert not (tmp_path / "task").exists()
            return done.err
        sv("validate", tmp_path / "task")
        return Task(tmp_path / "task")

    return run


def labels(task):
    return {row[:2]: row[2] for row in task.trials.rows()}


def heard(data, name):
    segment = data.segments[name]
    return one_channel(read_audio(data.audio(segment.recording)).samples, segment.channel)


@pytest.mark.parametrize("year", ["sre02", "sre06", "sre08", "sre10", "sre16"])
def test_each_year_gives_the_key_and_the_right_voice_on_each_side(prepare, tmp_path, year):
    getattr(releases, year)(tmp_path / year)
    task = prepare(year)
    expected = releases.key(sides=year not in ("sre02", "sre16"))
    if year == "sre16":
        expected = {(model, f"{test}_a"): label for (model, test), label in expected.items()}
    if year == "sre10":
        expected.popitem()
    assert labels(task) == expected
    for speaker in releases.SPEAKERS:
        (enrolled,) = task.models[f"100{speaker}"]
        assert task.model_gender(f"100{speaker}") == releases.gender(speaker)
        assert task.enrol.speakers[enrolled] == f"{100 if year == 'sre02' else 900}{speaker}"
        assert np.corrcoef(heard(task.enrol, enrolled), releases.speech(speaker, 0))[0, 1] > 0.99
        for take in releases.TAKES:
            (name,) = (each for each in task.test.ids if each.startswith(releases.segment(speaker, take)))
            assert np.corrcoef(heard(task.test, name), releases.speech(speaker, take))[0, 1] > 0.99
    extra = {"sre08": {"det6"}, "sre10": {"det7"}, "sre16": {"tgl", "yue"}}.get(year, set())
    assert set((task.path / "conditions").read_text().split()) == {"female", "male"} | extra


def test_models_of_another_year_that_share_a_call_are_one_background_speaker(prepare, tmp_path):
    releases.sre08(tmp_path / "sre08")
    data = prepare("sre08").background
    by_voice = {(name[7], data.speakers[name]) for name in data.ids}
    assert (len(data.ids), len(by_voice), len(set(data.speakers.values()))) == (18, 6, 6)
    assert set(data.genders.values()) == {"f", "m"}


def test_the_background_by_default(prepare, tmp_path):
    for year in ("sre02", "sre08", "sre16"):
        getattr(releases, year)(tmp_path / year)
    thesis = prepare("sre02", background=None)
    assert thesis.background.ids == thesis.enrol.ids
    assert prepare("sre16", background=None).background.ids == [releases.segment(each, 0) for each in range(10, 16)]
    assert "--background" in prepare("sre08", background=None, status=1)
    assert "no preparer for sre99" in prepare("sre08", background="sre99=x", status=2)


def test_trial_speakers_are_taken_out_of_a_background_directory(prepare, tmp_path):
    releases.sre08(tmp_path / "sre08")
    files = [releases.write_audio(tmp_path / f"{each}.wav", releases.speech(each, 9)) for each in (0, 20)]
    toy.write_list(tmp_path / "data" / "wav.scp", zip("xy", files, strict=True))
    toy.write_list(tmp_path / "data" / "utt2spk", [("x", 9000), ("y", "other")])
    assert prepare("sre08", background=tmp_path / "data").background.ids == ["y"]


def test_a_condition_or_no_key(prepare, tmp_path):
    releases.sre10(tmp_path / "sre10")
    assert {test[2] for _, test in labels(prepare("sre10", "--condition", "det7"))} == {"b", "c"}
    assert "'det7', 'female', 'male'" in prepare("sre10", "--condition", "det5", status=1)
    assert labels(prepare("sre10", "--key", "none")) == dict.fromkeys(releases.key(), "unknown")


def test_every_path_can_be_given_and_lists_may_be_saved_otherwise(prepare, tmp_path):
    root = releases.sre10(tmp_path / "elsewhere")
    (tmp_path / "sre10").mkdir()
    words = ["--audio", root / "data"]
    lists = {"models": "train/core.trn", "index": "trials/core-core.ndx", "key": "keys/core-core.trialkey.csv"}
    for option, name in (lists | {"speakers": "keys/core.modelkey.csv"}).items():
        content = (root / name).read_text().upper().replace(",", "\t").replace(" ", ",").replace("\n", "\r\n,,\r\n")
        (tmp_path / f"my, {option}").write_text("\ufeff" + content.rstrip())
        words += [f"--{option}", tmp_path / f"my, {option}"]
    assert "--models" in prepare("sre10", status=1)
    task = prepare("sre10", *words)
    assert labels(task) == dict(list(releases.key().items())[:-1])
    assert set(task.enrol.genders) == {"9000", "9001", "9002", "9003"}


def test_columns_are_read_by_name(prepare, tmp_path):
    releases.sre08(tmp_path / "sre08")
    rows = [(label, test[-1], test[:-2], model) for (model, test), label in releases.key().items()]
    key = toy.write_list(tmp_path / "key", [("targettype", "side", "segmentid", "modelid"), *rows])
    assert labels(prepare("sre08", "--key", key)) == releases.key()


def test_a_segment_key_of_unknown_form_needs_its_columns(prepare, tmp_path):
    root = releases.sre02(tmp_path / "sre02")
    rows = [line.split() for line in (root / "doc/detect1.key").read_text().splitlines()]
    toy.write_list(root / "doc/detect1.key", [(test, "30.1", "cdma", speaker) for test, speaker in rows])
    assert "--key-columns" in prepare("sre02", status=1)
    assert labels(prepare("sre02", "--key-columns", "segment,-,-,speaker")) == releases.key(sides=False)


def test_audio_that_is_missing_or_ambiguous_is_named(prepare, tmp_path):
    root = releases.sre08(tmp_path / "sre08")
    (file,) = root.rglob("tabx.sph")
    (root / "loop").symlink_to(root)
    shutil.copy(file, root)
    prepare("sre08")
    shutil.copy(file.with_name("tacx.sph"), root / "tabx.sph")
    assert "could be" in prepare("sre08", status=1)
    for each in (file, root / "tabx.sph"):
        each.unlink()
    assert "no audio for 'tabx'" in prepare("sre08", status=1)


def test_a_bad_key_is_refused(prepare, tmp_path):
    (key,) = releases.sre08(tmp_path / "sre08").rglob("*.trial.key")
    good = key.read_text()
    key.write_text(good + "1000,tabx,b,perhaps\n")
    assert "line 26" in prepare("sre08", status=1)
    key.write_text(good + "1000,tabx,b,nontarget\n")
    assert "two labels" in prepare("sre08", status=1)


def test_a_model_list_with_a_header_keeps_every_segment_and_no_other_column(tmp_path):
    def read(*lines):
        return [
            side.name for *_, own in read_model_list(releases.write_lines(tmp_path / "list", lines)) for side in own
        ]

    assert read("model segments", "1 one,two") == ["one", "two"]
    assert read("modelid\tsegmentid\tside\tsource", "1\tone.sph\ta\tpstn") == ["one_a"]


def test_2004_has_no_sides_and_a_key_of_segments(prepare, tmp_path):
    root = releases.sre02(tmp_path / "sre04")
    for each in releases.SPEAKERS:
        folder = releases.GENDERS[releases.gender(each)]
        with (root / "TRAIN" / folder.upper() / "1side.trn").open("a") as file:
            file.write(f"100{each} 100{each}.sph\n")
    toy.write_list(
        root / "1side-1side.ndx", [(model, "fm"[int(model) % 2], test) for model, test in releases.key(False)]
    )
    toy.write_list(root / "model_speaker-map-v2.txt", [(f"100{s}", f"900{s}", "E", "x", 1) for s in releases.SPEAKERS])
    rows = [(releases.segment(s, t), "ENG", 1, "B", "1s", f"900{s}", "x") for s in releases.SPEAKERS for t in (1, 2, 3)]
    toy.write_list(root / "sre04_key-v2.txt", [("# Column 1 - Test segment",), *rows])
    assert labels(prepare("sre04")) == releases.key(sides=False)


def test_every_sphere_coding_gives_its_exact_samples_on_each_side(prepare, shared, tmp_path):
    folder, expected = shared / "formats" / "sphere", {}
    for file in folder.glob("*.sph"):
        sides = "ab"[: int(re.search(rb"channel_count -i (\d)", file.read_bytes())[1])]
        samples = np.fromfile(folder / "decoded" / f"{file.stem}.s16le", "<i2").reshape(-1, len(sides))
        expected |= {(file.stem, side): own for side, own in zip(sides, samples.T, strict=True)}
    (name, side), *tests = expected
    toy.write_list(tmp_path / "sre10/core.trn", [(1, "f", f"{name}.sph:{side}")])
    releases.write_lines(tmp_path / "sre10/core-core.ndx", [f"1 f {name}.sph:{side}" for name, side in tests])
    task = prepare("sre10", "--audio", folder)
    assert len({name for name, _ in expected}) == 14
    for (name, side), samples in expected.items():
        data = task.test if (name, side) in tests else task.enrol
        np.testing.assert_array_equal(heard(data, f"{name}_{side}"), samples)
