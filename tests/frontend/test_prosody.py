import numpy as np
import pytest
import toy
from scipy.signal import butter, sosfilt

from sv import compiled
from sv.errors import DataError, SettingError
from sv.frontend.prosody import COLUMNS, Syllables


def voice(pitch, harmonics=range(1, 9)):
    phase = 2 * np.pi * np.cumsum(pitch) / 8000
    return np.float32(3000 * sum(np.sin(k * phase) / k for k in harmonics))


def described(samples):
    return dict(zip(COLUMNS, Syllables()(np.float32(samples)).frames.T, strict=True))


@pytest.mark.parametrize("harmonics", [range(1, 9), range(2, 9)], ids=["whole", "no fundamental"])
@pytest.mark.parametrize("pitch", [65, 110, 187, 260, 390])
def test_pitch_in_noise(pitch, harmonics):
    noise = np.random.default_rng(0).normal(0, 200, 4000)
    found, aperiodicity, _ = Syllables().track(np.float32(voice(np.full(4000, pitch), harmonics) + noise))
    # The first frame holds the abrupt onset, and the last reach past the end.
    np.testing.assert_allclose(found[1:-2], pitch, rtol=0.01)
    assert aperiodicity[:-2].max() < 0.15


@pytest.mark.parametrize("mains", [50, 60])
def test_mains_hum_is_not_a_voice(mains):
    spoken = np.concatenate([np.zeros(4000), voice(np.full(2400, 230)) * np.hanning(2400), np.zeros(4000)])
    found = described(spoken + voice(np.full(len(spoken), mains), [1]) / 5)
    np.testing.assert_allclose(np.exp(found["pitch-mean"]), [230], rtol=0.01)


def test_the_filter_is_butterworths():
    samples = np.random.default_rng(0).normal(500, 1000, 2000).astype(np.float32)
    expected = sosfilt(butter(4, 150, "high", fs=8000, output="sos"), samples - samples[0])
    np.testing.assert_allclose(compiled.load("sv.frontend._pitch").high_pass(samples, 150 / 8000), expected, atol=0.01)


def test_syllables_lie_between_minima_of_the_energy():
    lengths = [1600, 2400, 2000, 3200]
    envelope = np.concatenate([0.1 + np.hanning(length) for length in lengths])
    found = described(voice(np.full(len(envelope), 150)) * envelope)
    np.testing.assert_allclose(found["duration"], np.array(lengths) / 8000, atol=0.03)
    np.testing.assert_allclose(np.exp(found["pitch-mean"]), 150, rtol=0.01)
    assert (found["energy-curvature"] < -10).all()
    assert not found["pause"][:-1].any()


def test_contours_and_pauses_whatever_the_level():
    rise = voice(np.geomspace(100, 150, 2400)) * (0.3 + np.hanning(2400))
    samples = np.concatenate([rise, np.zeros(2400), 0.5 * rise[::-1]])
    found = described(samples)
    np.testing.assert_allclose(found["pitch-slope"], np.log(1.5) / 2 * np.array([1, -1]), rtol=0.15)
    np.testing.assert_allclose(found["pitch-rising"], [1, 0], atol=0.15)
    assert found["pause"][0] == pytest.approx(0.3, abs=0.05)
    assert found["energy-mean"] @ [1, -1] == pytest.approx(6, abs=1)
    for name, values in described(samples / 8).items():
        np.testing.assert_allclose(values, found[name], atol=1e-3)


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (np.random.default_rng(0).normal(0, 1000, 8000), "no voiced syllable"),
        (np.zeros(8000), "silence"),
        (np.full(8000, 100), "silent"),
        (voice(np.full(320, 100)), "no voiced syllable"),
        (np.ones(100), "shorter"),
    ],
)
def test_audio_without_syllables_is_refused(samples, message):
    with pytest.raises(DataError, match=message):
        described(samples)


def test_the_range_of_pitch_must_rise():
    with pytest.raises(SettingError, match="--min-pitch"):
        Syllables(min_pitch=300, max_pitch=200)


def test_the_stage_hears_that_synthetic_women_speak_higher(sv, voices, tmp_path):
    sv("extract-prosody", voices / "enrol", tmp_path / "feats.h5")
    speakers, genders = (
        dict(map(str.split, (voices / "enrol" / f).read_text().splitlines())) for f in ("utt2spk", "spk2gender")
    )
    pitches = {"m": [], "f": []}
    for name, rows in toy.read_features(tmp_path / "feats.h5").items():
        pitches[genders[speakers[name]]].append(np.exp(np.median(rows[:, COLUMNS.index("pitch-mean")])))
    assert 70 < np.mean(pitches["m"]) < 0.8 * np.mean(pitches["f"]) < 300
