import numpy as np
import pytest
import soundfile
import toy
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter

from sv.errors import SettingError
from sv.frontend.cepstra import Extractor, _spectra
from sv.frontend.settings import Lpcc, Mfcc, Plp, Speech

HTK = "--sample-rate=16000 --window=25 --high-freq=8000 --filters=23 --cepstra=12 --deltas=2 --static-energy --no-vad"
HTK_FILES = {
    "fea_htk.1": "extract-mfcc --preemphasis=0 --energy=c0",
    "fea_htk.2": "extract-mfcc --preemphasis=0",
    "fea_htk.3": "extract-mfcc --preemphasis=0 --low-freq=20",
    "fea_htk.4": "extract-mfcc",
    "fea_htk.5": "extract-mfcc --vtln-warp=1.1 --vtln-low=100 --vtln-high=7500",
    "fea_htk.6": "extract-mfcc --energy=c0 --low-freq=125 --high-freq=7800 --filters=24",
    "plp_htk.1": "extract-plp --preemphasis=0 --energy=c0 --lp-order=12",
}
STATIC = {"deltas": 0, "static_energy": True, "energy": "c0", "lifter": 0}
TIME = np.arange(8000)
SIGNAL = lfilter([1], [1, -1.2, 0.7], np.random.default_rng(0).normal(0, 500, 8000)) * (1.2 + np.sin(TIME / 400))
SIGNAL = SIGNAL.round().astype(np.float32)


def extract(settings, samples=SIGNAL):
    return Extractor(settings, Speech(vad=False))(samples).frames


def windowed(samples=SIGNAL, length=240, shift=80, emphasis=0.97, remove_dc=False):
    frames = np.lib.stride_tricks.sliding_window_view(samples.astype(float), length)[::shift]
    frames = frames - remove_dc * frames.mean(axis=1, keepdims=True)
    return (frames - emphasis * np.c_[frames[:, 0], frames[:, :-1]]) * np.hamming(length)


def filter_outputs(scale):
    """The outputs of 24 triangles over 0-3800 Hz, and their centres in Hz."""
    grid = np.linspace(0, 3800, 38001)
    warp = {"mel": lambda f: np.log(1 + f / 700), "bark": lambda f: np.log(f / 600 + np.hypot(f / 600, 1))}[scale]
    points, bins = np.linspace(0, warp(3800), 26), np.arange(1, 122)
    bank = np.array([np.interp(warp(bins * 31.25), points[k : k + 3], [0, 1, 0]) for k in range(24)])
    power = np.abs(np.fft.rfft(windowed(), 256)[:, bins]) ** 2
    return np.maximum(power @ bank.T, 1), np.interp(points[1:-1], warp(grid), grid)


def all_pole_cepstra(lags, count):
    """From the model's log spectrum, and not by the recursion that the package uses."""
    taps = solve_toeplitz(lags[:-1], lags[1:])
    cepstrum = np.fft.irfft(-2 * np.log(np.abs(np.fft.rfft(np.r_[1, -taps], 8192))))
    return np.r_[cepstrum[1 : count + 1], np.log(lags[0] - taps @ lags[1:])]


def rasta(logs):
    padded = np.vstack([logs - logs.mean(axis=0), np.zeros((2, logs.shape[1]))])
    return lfilter([0.2, 0.1, 0, -0.1, -0.2], [1, -0.98], padded, axis=0)[2:]


@pytest.mark.parametrize("name", HTK_FILES)
def test_features_match_htk(sv, shared, tmp_path, name):
    folder = shared / "formats" / "htk"
    toy.write_list(tmp_path / "wav.scp", [("u", folder / "test.wav")])
    stage, *options = HTK_FILES[name].split()
    sv(stage, *HTK.split(), *options, tmp_path, tmp_path / "feats.h5")
    expected = np.fromfile(folder / f"test.wav.{name}", ">f4", offset=12).reshape(-1, 39)
    np.testing.assert_allclose(toy.read_features(tmp_path / "feats.h5")["u"], expected, rtol=0, atol=1e-3)


@pytest.mark.parametrize("filtered", [False, True])
@pytest.mark.parametrize("scale", ["mel", "bark"])
def test_mfcc_and_plp_match_the_formulas(scale, filtered):
    outputs, centres = filter_outputs(scale)
    logs = rasta(np.log(outputs)) if filtered else np.log(outputs)
    cosines = np.sqrt(2 / 24) * np.cos(np.pi / 24 * np.outer(np.arange(24) + 0.5, np.r_[1:16, 0]))
    np.testing.assert_allclose(extract(Mfcc(scale=scale, rasta=filtered, **STATIC)), logs @ cosines, atol=2e-4)

    q = centres**2
    loudness = (np.exp(logs) * (q / (q + 1.6e5)) ** 2 * (q + 1.44e6) / (q + 9.61e6)) ** 0.33
    lags = np.fft.irfft(np.pad(loudness, ((0, 0), (1, 1)), "edge"))[:, :16]
    expected = [all_pole_cepstra(each, 15) for each in lags]
    np.testing.assert_allclose(extract(Plp(scale=scale, rasta=filtered, **STATIC)), expected, atol=2e-4)


@pytest.mark.parametrize(("order", "count"), [(15, 15), (8, 20), (16, 6)])
def test_lpcc_of_the_full_band_is_plain_linear_prediction(order, count):
    lags = np.array([np.correlate(frame, frame, "full")[239 : 240 + order] for frame in windowed()])
    lags[:, 0] = lags[:, 0] * (1 + 1e-5) + 1
    found = extract(Lpcc(high_freq=4000, lp_order=order, cepstra=count, **STATIC))
    np.testing.assert_allclose(found, [all_pole_cepstra(each, count) for each in lags], atol=2e-4)


@pytest.mark.parametrize("kind", [Plp, Mfcc, Lpcc])
def test_a_tone_outside_the_band_is_ignored(kind):
    hum = (300 * np.sin(2 * np.pi * 3750 / 8000 * TIME)).astype(np.float32)
    narrow, wide = (kind(high_freq=edge, **STATIC) for edge in (3000, 4000))
    moved = [np.abs(extract(each, SIGNAL + hum) - extract(each)).mean() for each in (narrow, wide)]
    assert moved[0] < 0.05 * moved[1]


def test_rasta_removes_a_fixed_channel():
    coloured = lfilter([1, 0.6], [1], SIGNAL).astype(np.float32)
    moved = [np.abs(extract(each, coloured) - extract(each))[:, :15].mean() for each in (Mfcc(rasta=True), Mfcc())]
    assert moved[0] < 0.1 * moved[1]


@given(st.integers(2, 600), st.integers(1, 700), st.integers(0, 3000), st.booleans())
def test_spectra_match_numpy_for_any_window_and_shift(length, shift, extra, remove_dc):
    size, samples = 1 << (length - 1).bit_length(), SIGNAL[: length + extra] + 100
    analyser = _spectra.Analyser(np.hamming(length), shift, 0.5, remove_dc, np.eye(size // 2 + 1))
    power, energy, variation = analyser.analyse(samples)
    expected = np.abs(np.fft.rfft(windowed(samples, length, shift, 0.5, remove_dc), size)) ** 2
    np.testing.assert_allclose(power[:, : len(energy)].T, expected, atol=1e-5 * expected.max())
    frames = np.lib.stride_tricks.sliding_window_view(samples.astype(float), length)[::shift]
    np.testing.assert_allclose(variation, length * frames.var(axis=1), rtol=1e-4, atol=1e-3)
    np.testing.assert_allclose(energy, variation if remove_dc else (frames**2).sum(axis=1), rtol=1e-4)


@pytest.mark.parametrize("samples", [240, 320, 8000])
@pytest.mark.parametrize("reach", [1, 2, 5])
def test_deltas_are_least_squares_slopes(reach, samples):
    found = extract(Mfcc(deltas=2, delta_window=reach, static_energy=True), SIGNAL[:samples])
    for first in (0, 16):
        padded = np.pad(found[:, first : first + 16], ((reach, reach), (0, 0)), "edge")
        times = np.arange(2 * reach + 1)
        slopes = [np.polyfit(times, padded[t + times], 1)[0] for t in range(len(found))]
        np.testing.assert_allclose(found[:, first + 16 : first + 32], slopes, atol=1e-4)


def test_the_default_keeps_the_delta_of_the_energy_but_not_the_energy():
    everything = extract(Plp(static_energy=True))
    np.testing.assert_array_equal(extract(Plp()), np.delete(everything, 15, axis=1))
    np.testing.assert_array_equal(extract(Plp(energy="none")), np.delete(everything, [15, 31], axis=1))


@pytest.mark.parametrize(
    "settings",
    [Plp(), Plp(rasta=True), Plp(compression=1, lp_order=24), Mfcc(), Mfcc(rasta=True), Lpcc(), Lpcc(lp_order=100)],
)
@pytest.mark.parametrize(
    "samples",
    [
        0 * TIME,
        0 * TIME + 32767,
        32767 * np.sin(np.pi / 4 * TIME),
        32767 * np.sin(0.3 * TIME),
        32767 * np.cos(np.pi * TIME),
        np.clip(100 * SIGNAL, -32768, 32767),
        np.r_[SIGNAL, np.zeros(80000), SIGNAL],
        32767 * (TIME == 4000),
    ],
    ids=["silence", "constant", "tone on a bin", "tone", "nyquist", "clipped", "long silence", "click"],
)
def test_degenerate_audio_gives_finite_features(settings, samples):
    assert np.abs(extract(settings, samples.astype(np.float32))).max() < 1e3


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("extract-plp --high-freq=5000", "--high-freq"),
        ("extract-plp --lp-order=30", "--filters"),
        ("extract-mfcc --cepstra=24", "--filters"),
        ("extract-mfcc --filters=200", "--filters"),
        ("extract-mfcc --vtln-warp=0.5", "--vtln-high"),
        ("extract-lpcc --window=2 --lp-order=20", "--lp-order"),
        ("extract-lpcc --low-freq=3700", "--lp-order"),
        ("extract-plp --channel=left", "--channel"),
    ],
)
def test_settings_that_cannot_work_are_refused(sv, tmp_path, options, named):
    soundfile.write(tmp_path / "u.wav", SIGNAL.astype(np.int16), 8000)
    toy.write_list(tmp_path / "wav.scp", [("u", "u.wav")])
    assert named in sv(*options.split(), tmp_path, tmp_path / "feats.h5", status=2).err
    with pytest.raises(SettingError, match="--window"):
        Plp(window=0)


def test_the_compiled_loops_refuse_wrong_shapes():
    zeros = np.zeros((3, 5), np.float32)
    for attempt in (
        lambda: _spectra.Analyser(np.ones(300), 80, 0, False, np.eye(129)),
        lambda: _spectra.Analyser(np.ones(100), 80, 0, False, np.eye(100)),
        lambda: _spectra.Analyser(np.ones(100), 0, 0, False, np.eye(129)),
        lambda: _spectra.Analyser(np.ones(100), 80, 0, False, np.eye(129)).analyse(SIGNAL[:99]),
        lambda: _spectra.predict(zeros, 4),
        lambda: _spectra.compress(zeros, 0),
        lambda: _spectra.deltas(zeros, zeros[:2], 2),
        lambda: _spectra.deltas(zeros.T, zeros.T, 2),
    ):
        with pytest.raises(ValueError):
            attempt()
