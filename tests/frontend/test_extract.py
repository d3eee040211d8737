import shlex

import h5py
import numpy as np
import pytest
import soundfile
import toy
from scipy.signal import lfilter, resample_poly


def voice(seed, count=12000):
    noise = lfilter([1], [1, -0.9, 0.4], np.random.default_rng(seed).normal(0, 1000, count))
    return (noise * (1.1 + np.sin(np.arange(count) / 500))).astype(np.int16)


SPEECH, OTHER = voice(0), voice(1)


class Corpus:
    """A data directory that starts with one good recording, 'plain'."""

    def __init__(self, sv, folder):
        self.sv, self.folder, self.entries, self.output = sv, folder, {}, folder / "feats.h5"
        self.plain = self.add("plain.wav", SPEECH)

    def add(self, file, samples, rate=8000, **format):
        self.entries[file.partition(".")[0]] = file
        soundfile.write(self.folder / file, samples / 32768, rate, **format)
        return self.folder / file

    def run(self, *options, status=0):
        toy.write_list(self.folder / "wav.scp", self.entries.items())
        return self.sv("extract-plp", *options, self.folder, self.output, status=status).err

    def features(self, *options):
        self.run(*options)
        return toy.read_features(self.output)

    def refusal(self, *options):
        said = self.run(*options, status=1)
        assert not self.output.exists()
        return said


@pytest.fixture
def corpus(sv, tmp_path):
    return Corpus(sv, tmp_path)


def test_every_lossless_coding_gives_the_same_features(corpus):
    for subtype in ("PCM_24", "PCM_32", "FLOAT", "DOUBLE"):
        corpus.add(f"{subtype}.wav", SPEECH, subtype=subtype)
    for format in ("FLAC", "NIST", "AIFF", "AU", "WAVEX", "RF64", "W64", "CAF"):
        corpus.add(f"{format}.audio", SPEECH, format=format)
    corpus.add("flac24.flac", SPEECH, subtype="PCM_24")
    for size in (0, 0x7FFFF000, 0x7FFFFFFF, 0xFFFFFFFF):
        data, field = bytearray(corpus.plain.read_bytes()), size.to_bytes(4, "little")
        data[4:8] = data[40:44] = field
        corpus.add(f"streamed{size}.wav", SPEECH).write_bytes(data)
    features = corpus.features()
    assert features.keys() == corpus.entries.keys()
    for name, frames in features.items():
        np.testing.assert_array_equal(frames, features["plain"], name)


def test_mixed_rates_are_resampled(corpus):
    for rate in (11025, 16000, 44100):
        corpus.add(f"{rate}.wav", resample_poly(SPEECH.astype(float), rate, 8000), rate, subtype="FLOAT")
    features = corpus.features("--high-freq=3200")
    for frames in features.values():
        np.testing.assert_allclose(frames, features["plain"], atol=0.03)


def test_audio_that_lacks_the_band_is_reported(corpus):
    wide = "--sample-rate=16000", "--high-freq=7600"
    said = corpus.refusal(*wide)
    assert "'plain'" in said and "8000 Hz" in said and "--allow-upsampling" in said
    assert np.isfinite(corpus.features(*wide, "--allow-upsampling")["plain"]).all()


def test_two_channels_with_one_signal_are_mixed(corpus):
    corpus.add("twice.wav", np.c_[SPEECH, SPEECH])
    corpus.add("panned.wav", np.c_[1.5 * SPEECH, 0.5 * SPEECH], subtype="FLOAT")
    features = corpus.features()
    for frames in features.values():
        np.testing.assert_array_equal(frames, features["plain"])


@pytest.mark.parametrize("second", [OTHER, 0 * SPEECH, -SPEECH], ids=["other side", "silent", "inverted"])
def test_two_channels_that_differ_need_a_choice(corpus, second):
    corpus.add("call.wav", np.c_[second, SPEECH])
    said = corpus.refusal()
    assert "'call'" in said and "--channel" in said and "segments" in said
    features = corpus.features("--channel=1")
    np.testing.assert_array_equal(features["call"], features["plain"])


def test_segments_choose_sides_and_times(corpus):
    corpus.add("call.wav", np.c_[OTHER, SPEECH])
    corpus.add("cut.wav", OTHER[4000:8000])
    corpus.add("sum.wav", (OTHER / 2 + SPEECH / 2), subtype="FLOAT")
    alone = corpus.features("--channel=mix")
    np.testing.assert_array_equal(alone["call"], alone["sum"])
    segments = [("a", "call", 0.5, 1, 0), ("b", "call", 0, -1, "B"), ("over", "plain", 0, 1.9)]
    toy.write_list(corpus.folder / "segments", segments)
    features = corpus.features()
    for name, same in (("a", "cut"), ("b", "plain"), ("over", "plain")):
        np.testing.assert_array_equal(features[name], alone[same])
    assert toy.read_rows(corpus.output, "durations") == {"a": 0.5, "b": 1.5, "over": 1.5}
    toy.write_list(corpus.folder / "segments", [*segments, ("late", "plain", 1, 2.1), ("c", "call", 0, 1, 2)])
    said = corpus.run(status=1)
    assert "'late'" in said and "ends at 1.5 s" in said and "channel 2" in said


def add_bad_files(corpus):
    corpus.entries["missing"], corpus.entries["folder"] = "nowhere.wav", corpus.folder
    corpus.add("truncated.wav", SPEECH).write_bytes(corpus.plain.read_bytes()[:-1000])
    corpus.add("text.wav", SPEECH).write_text("not audio")
    corpus.add("empty.wav", SPEECH).write_text("")
    corpus.add("headeronly.wav", SPEECH[:0])
    corpus.add("short.wav", SPEECH[:239])
    corpus.add("silent.wav", 0 * SPEECH)
    corpus.add("nan.wav", np.append(SPEECH, np.nan), subtype="FLOAT")
    return {
        "missing": "no such file",
        "folder": "not a regular file",
        "truncated": "truncated",
        "text": "not audio",
        "empty": "not audio",
        "headeronly": "shorter than",
        "short": "shorter than",
        "silent": "no speech",
        "nan": "NaN",
    }


def test_all_bad_files_are_listed_in_one_run(corpus):
    causes = add_bad_files(corpus)
    first, *lines = corpus.refusal().splitlines()
    assert "9 of 10" in first and "--skip-bad" in first
    for line, (name, cause) in zip(lines, sorted(causes.items()), strict=True):
        assert f"'{name}'" in line and cause in line and str(corpus.folder) in line


def test_skipped_files_are_recorded_and_their_trials_need_consent(sv, corpus, tmp_path):
    causes = add_bad_files(corpus)
    corpus.add("other.wav", OTHER)
    assert list(corpus.features("--skip-bad")) == ["other", "plain"]
    warped, ubm, gmms, scores = (tmp_path / name for name in ("warped.h5", "ubm.h5", "gmms.h5", "scores.txt"))
    sv("warp", corpus.output, warped)
    with h5py.File(warped) as file:
        assert set(file["skipped/ids"].asstr()) == causes.keys()
    sv("train-ubm", "--components=2", warped, ubm)
    sv("map-adapt", "--models", toy.write_list(tmp_path / "models", [("m", "plain")]), ubm, warped, gmms)
    trials = [("m", "plain", "target"), ("m", "other", "nontarget"), ("m", "silent", "nontarget")]
    key = toy.write_list(tmp_path / "trials", trials)
    said = sv("score", tmp_path, gmms, warped, scores, status=1).err
    assert "'silent'" in said and "no speech" in said and "--skip-missing" in said
    assert "1 of 3" in sv("score", "--skip-missing", tmp_path, gmms, warped, scores).err
    assert "--skip-missing" in sv("eval-det", key, scores, status=1).err
    assert "missing" in sv("eval-det", "--skip-missing", key, scores).out.lower()


def test_nothing_usable_is_an_error_even_when_skipping(corpus):
    corpus.plain.unlink()
    assert "1 of 1" in corpus.refusal("--skip-bad")


def test_a_command_runs_only_with_consent(corpus):
    marker = corpus.folder / "ran"
    corpus.entries["piped"] = f"touch {shlex.quote(str(marker))}; cat {shlex.quote(str(corpus.plain))} |"
    assert "--allow-commands" in corpus.refusal("--skip-bad")
    assert not marker.exists()
    features = corpus.features("--allow-commands")
    np.testing.assert_array_equal(features["piped"], features["plain"])


@pytest.mark.parametrize("command", ["cat {}; echo broken >&2; exit 3 |", "(cat {}; echo broken >&2; exit 3) | cat |"])
def test_a_failing_command_is_an_error_even_if_it_wrote_audio(corpus, command):
    corpus.entries["piped"] = command.format(shlex.quote(str(corpus.plain)))
    said = corpus.refusal("--allow-commands")
    assert "'piped'" in said and "status 3: broken" in said


def test_shards_and_threads_give_the_same_features(corpus):
    for seed in range(4):
        corpus.add(f"{seed}.wav", voice(seed))
    whole, parts = corpus.features("--threads=1"), {}
    for shard in (1, 2):
        parts |= corpus.features("--threads=3", f"--shard={shard}/2")
    np.testing.assert_equal(parts, whole)
