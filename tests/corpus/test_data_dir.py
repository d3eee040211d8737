import os

import pytest

from sv.corpus.data_dir import DataDir, Segment
from sv.errors import DataError

CLEAN = {
    "wav.scp": ["r1 audio/a, b.wav", "r/2.é /x/it's JOB.flac"],
    "segments": ["1_2 r1 0 1.5", "13_1 r/2.é 2 -1"],
    "utt2spk": ["1_2 ann", "13_1 bo"],
    "spk2gender": ["ann f", "bo m"],
}
HEADERS = {
    "wav.scp": "Recording Path",
    "segments": "utt_id recording_id start end",
    "utt2spk": "UTT SPEAKER",
    "spk2gender": "speaker sex",
}
SAVED = {
    "reversed": lambda name, lines: "\n".join(reversed(lines)) + "\n",
    "windows": lambda name, lines: "\ufeff" + "\r\n".join(lines) + "\r\n",
    "blank lines": lambda name, lines: "\n \n" + "\n\n".join(lines) + "\n\t\n",
    "tabs": lambda name, lines: "\n".join(line.replace(" ", "\t", 1) + " " for line in lines),
    "commas": lambda name, lines: "\n".join(line if name == "wav.scp" else line.replace(" ", ",") for line in lines),
    "header": lambda name, lines: "\n".join([HEADERS[name], *lines]),
    "repeats": lambda name, lines: "\n".join(lines * 2),
    "genders spelt out": lambda name, lines: "\n".join(lines).replace("ann f", "ann Female").replace("bo m", "bo M"),
}


def directory(folder, **lists):
    folder.mkdir(exist_ok=True)
    for name, lines in (CLEAN | lists).items():
        if lines is not None:
            (folder / name).write_bytes((lines if isinstance(lines, str) else "\n".join(lines)).encode())
    return DataDir(folder)


def everything(data):
    return data.recordings, data.segments, data.speakers, data.genders, data.sessions


@pytest.mark.parametrize("way", SAVED)
def test_lists_read_the_same_however_they_were_saved(tmp_path, way):
    data = directory(tmp_path, **{name: SAVED[way](name, lines) for name, lines in CLEAN.items()})
    assert everything(data) == (
        {"r1": "audio/a, b.wav", "r/2.é": "/x/it's JOB.flac"},
        {"1_2": Segment("r1", 0, 1.5), "13_1": Segment("r/2.é", 2, -1)},
        {"1_2": "ann", "13_1": "bo"},
        {"ann": "f", "bo": "m"},
        {"1_2": "r1", "13_1": "r/2.é"},
    )


def test_speakers_come_from_spk2utt_or_else_from_recordings(tmp_path):
    assert directory(tmp_path, utt2spk=None).speakers == {"1_2": "r1", "13_1": "r/2.é"}
    assert directory(tmp_path, utt2spk=None, spk2utt="cy 1_2 13_1").speakers == {"1_2": "cy", "13_1": "cy"}


@pytest.mark.parametrize(
    ("name", "lines", "message"),
    [
        ("wav.scp", "r1,a.wav", "wav.scp, line 1.*Commas"),
        ("wav.scp", "r1 a.wav\nr1 b.wav", "wav.scp, line 2"),
        ("segments", "1_2 r1 0,5 1,5", "segments, line 1.*decimal point"),
        ("segments", "1_2 r1 2 1", "segments, line 1"),
        ("segments", "1_2 r1 nan 1", "segments, line 1"),
        ("segments", "1_2 r1 0 inf", "segments, line 1"),
        ("segments", "1_2 r1 0 1 -1", "segments, line 1"),
        ("segments", "1_2 r1 0", "segments, line 1"),
        ("segments", "\n1_2 r3 0 1", "line 2: recording 'r3'"),
        ("segments", "", "no utterances"),
        ("utt2spk", "1_2 ann", "no line for utterance '13_1'"),
        ("utt2spk", "1_2 ann\n13_1 bo\nx bo", "lacks 'x'"),
        ("spk2gender", "ann x", "spk2gender, line 1"),
    ],
)
def test_a_bad_list_is_reported_with_its_place(tmp_path, name, lines, message):
    with pytest.raises(DataError, match=message):
        everything(directory(tmp_path, **{name: lines}))


def test_a_relative_path_starts_here_or_at_the_list_but_not_both(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = directory(tmp_path / "data", **{"wav.scp": 'r1 "a b.wav"'})
    here, beside = tmp_path / "a b.wav", tmp_path / "data" / "a b.wav"
    here.touch()
    assert data.audio("r1").resolve() == here
    beside.touch()
    with pytest.raises(DataError, match="two different files"):
        data.audio("r1")
    here.unlink()
    assert data.audio("r1") == beside


@pytest.mark.parametrize("entry", ["{}", "cat '{}' |"])
def test_the_digest_follows_the_audio_files(tmp_path, entry):
    audio = tmp_path / "a b.wav"
    audio.write_text("1")
    data = directory(tmp_path, **{"wav.scp": "r1 " + entry.format(audio)})
    before = data.audio_digest()
    assert data.audio_digest() == before
    os.utime(audio, (0, 0))
    assert data.audio_digest() != before
