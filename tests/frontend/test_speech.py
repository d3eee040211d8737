import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sv.errors import DataError
from sv.frontend.cepstra import Extractor
from sv.frontend.settings import Plp, Speech
from sv.frontend.speech import detect

NOISE = np.random.default_rng(0).normal(size=32000)
# A second each at 0, -20, -40 and 0 dB.
BURSTS = (NOISE * np.repeat([3000, 300, 30, 3000], 8000)).astype(np.float32)


def extract(samples, **settings):
    return Extractor(Plp(), Speech(**settings))(samples.astype(np.float32))


@pytest.mark.parametrize(("decibels", "seconds"), [(10, [0, 3]), (30, [0, 1, 3]), (50, [0, 1, 2, 3])])
def test_frames_within_the_range_are_kept(decibels, seconds):
    kept, everything = extract(BURSTS, vad_range=decibels), extract(BURSTS, vad=False)
    inner = [frame for frame in range(398) if frame % 100 < 98]
    assert [frame for frame in inner if frame in kept.frame_index] == [f for f in inner if f // 100 in seconds]
    np.testing.assert_array_equal(kept.frames, everything.frames[kept.frame_index])


@given(st.integers(0, 3000), st.integers(0, 200_000))
def test_padding_with_digital_silence_changes_nothing(frames_before, samples_after):
    plain, padded = extract(BURSTS), extract(np.pad(BURSTS, (80 * frames_before, samples_after)))
    np.testing.assert_array_equal(padded.frame_index, plain.frame_index + frames_before)
    np.testing.assert_array_equal(padded.frames, plain.frames)


@pytest.mark.parametrize("quiet", [np.full(800_000, 8), np.tile(NOISE, 25)], ids=["a-law silence", "hiss"])
def test_padding_with_near_silence_adds_only_the_frames_that_overlap_speech(quiet):
    padded = extract(np.r_[quiet, BURSTS, quiet]).frame_index - 10_000
    assert set(padded) - {-2, -1, 398, 399} == set(extract(BURSTS).frame_index)


@given(st.integers(0, 1000))
def test_the_threshold_is_below_the_95th_percentile_of_what_is_kept(seed):
    power = 10 ** np.random.default_rng(seed).uniform(0, 8, 2000)
    kept = detect(power, 30)
    threshold = np.percentile(power[kept], 95, method="lower") / 1000
    assert power[~kept].max() < threshold < 1.2 * power[kept].min()


def test_a_click_or_an_offset_does_not_set_the_level():
    quiet = BURSTS / 30
    clicked = quiet.copy()
    clicked[1000:1100] = 32767 * np.sign(NOISE[:100])
    for samples in (clicked, quiet + 5000):
        assert len(set(extract(samples).frame_index) ^ set(extract(quiet).frame_index)) <= 2


@pytest.mark.parametrize("samples", [np.zeros(8000), np.full(8000, -32768), 0.3 * NOISE, np.pad([5], 4000)])
def test_audio_without_speech_is_an_error(samples):
    with pytest.raises(DataError, match="no speech"):
        extract(samples)
