import numpy as np
import pytest
import soundfile

from sv.corpus.audio import read_audio
from sv.errors import DataError

SPHERE = [
    f"123_{channels}{coding}"
    for channels in (1, 2)
    for coding in ("alaw", "ulaw", "ulaw_shn", "pcbe", "pcbe_shn", "pcle", "pcle_shn")
]
SAMPLES = np.random.default_rng(0).integers(-9000, 9000, 40000).astype(np.int16)


@pytest.mark.parametrize("name", SPHERE)
def test_sphere_files_decode_exactly(shared, name):
    folder = shared / "formats" / "sphere"
    samples, rate = read_audio(folder / f"{name}.sph")
    assert rate == 20000
    np.testing.assert_array_equal(
        samples, np.fromfile(folder / "decoded" / f"{name}.s16le", "<i2").reshape(-1, int(name[4]))
    )


@pytest.mark.parametrize("name", ["123_1ulaw", "123_2pcle", "123_1ulaw_shn", "123_2pcbe_shn"])
@pytest.mark.parametrize("kept", [20, 1024, 1030, -500])
def test_a_truncated_sphere_file_is_refused(shared, tmp_path, name, kept):
    (tmp_path / "a.sph").write_bytes((shared / "formats" / "sphere" / f"{name}.sph").read_bytes()[:kept])
    with pytest.raises(DataError, match="truncated"):
        read_audio(tmp_path / "a.sph")


@pytest.mark.parametrize(
    "coding",
    [
        "VOC",
        *("WAV", "WAV:FLOAT", "WAV:GSM610", "WAV:ULAW", "WAV:PCM_16:BIG", "WAVEX", "RF64", "W64"),
        *("FLAC", "NIST", "AIFF", "AU", "CAF", "OGG", "OGG:OPUS", "MP3"),
    ],
)
def test_a_truncated_file_is_refused(tmp_path, coding):
    format, subtype, endian = (*coding.split(":"), None, None)[:3]
    path = tmp_path / "audio"
    soundfile.write(path, SAMPLES, 8000, subtype, endian, format)
    assert len(read_audio(path).samples) >= len(SAMPLES)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(DataError, match="truncated"):
        read_audio(path)


def test_flac_of_unknown_length_is_read_to_its_end(tmp_path):
    path = tmp_path / "a.flac"
    soundfile.write(path, SAMPLES, 8000)
    data = bytearray(path.read_bytes())
    data[22:26] = bytes(4)
    path.write_bytes(data)
    np.testing.assert_array_equal(read_audio(path).samples[:, 0], SAMPLES)


@pytest.mark.parametrize("size", [80000, 0])
def test_chunks_before_the_audio_are_passed_over(tmp_path, size):
    path = tmp_path / "a.wav"
    soundfile.write(path, SAMPLES, 8000)
    data = path.read_bytes()
    path.write_bytes(data[:36] + b"note\x03\0\0\0odd\0" + b"data" + size.to_bytes(4, "little") + data[44:])
    np.testing.assert_array_equal(read_audio(path).samples[:, 0], SAMPLES)


def test_only_as_much_as_is_asked_for_is_decoded(tmp_path):
    soundfile.write(tmp_path / "a.wav", SAMPLES, 8000)
    np.testing.assert_array_equal(read_audio(tmp_path / "a.wav", 2).samples[:, 0], SAMPLES[:16000])


@pytest.mark.parametrize(
    ("name", "place", "value", "cause"),
    [
        ("a.wav", 24, (1).to_bytes(4, "little"), "sample rate of 1 Hz"),
        ("a.wav", 24, (2**31 - 1).to_bytes(4, "little"), "sample rate"),
        ("a.wav", 40, (2**30).to_bytes(4, "little"), "truncated"),
        ("a.flac", 21, b"\xff" * 5, "truncated"),
    ],
)
def test_absurd_headers_are_refused(tmp_path, name, place, value, cause):
    soundfile.write(tmp_path / name, SAMPLES, 8000)
    data = bytearray((tmp_path / name).read_bytes())
    data[place : place + len(value)] = value
    (tmp_path / name).write_bytes(data)
    with pytest.raises(DataError, match=cause):
        read_audio(tmp_path / name)


@pytest.mark.parametrize(("coding", "cause"), [("pcm", "truncated"), ("pcm,embedded-shorten-v2.00", "GB of memory")])
def test_a_sphere_header_that_declares_an_absurd_length_is_refused(tmp_path, coding, cause):
    fields = f"sample_count -i {10**15}\nsample_rate -i 8000\nsample_coding -s{len(coding)} {coding}\n"
    (tmp_path / "a.sph").write_text(f"NIST_1A\n   1024\n{fields}end_head\n".ljust(2000))
    with pytest.raises(DataError, match=cause):
        read_audio(tmp_path / "a.sph")


def test_audio_without_a_header_is_refused(tmp_path):
    SAMPLES.tofile(tmp_path / "a.raw")
    with pytest.raises(DataError, match=r"header|not audio"):
        read_audio(tmp_path / "a.raw")


def test_an_mp3_of_variable_rate_without_a_length_is_never_read_in_part(tmp_path):
    path, fading = tmp_path / "a.mp3", np.concatenate([SAMPLES[:4000], 0 * SAMPLES, 0 * SAMPLES, SAMPLES[:4000]])
    soundfile.write(path, fading, 8000, bitrate_mode="VARIABLE", compression_level=0.5)
    data = path.read_bytes()
    path.write_bytes(data[data.index(data[:2], 40) :])
    with pytest.raises(DataError, match="whole length"):
        read_audio(path)


def test_an_mp3_of_constant_rate_needs_no_length(tmp_path):
    path = tmp_path / "a.mp3"
    soundfile.write(path, SAMPLES, 8000, bitrate_mode="CONSTANT", compression_level=0.5)
    data = path.read_bytes()
    path.write_bytes(data[data.index(data[:2], 40) :] + b"TAG" + bytes(125))
    assert len(read_audio(path).samples) >= len(SAMPLES)


@pytest.mark.parametrize("name", ["a.mp3", "a.ogg"])
def test_joined_files_are_never_read_in_part(tmp_path, name):
    soundfile.write(tmp_path / name, SAMPLES, 8000)
    (tmp_path / name).write_bytes(2 * (tmp_path / name).read_bytes())
    with pytest.raises(DataError, match="can be decoded"):
        read_audio(tmp_path / name)


def test_a_wav_whose_recorder_stopped_before_updating_the_header_is_refused(tmp_path):
    path = tmp_path / "a.wav"
    soundfile.write(path, SAMPLES, 8000)
    data = path.read_bytes()
    path.write_bytes(data + b"LIST" + (9000).to_bytes(4, "little") + b"INFO".ljust(9000, b"x"))
    assert len(read_audio(path).samples) == len(SAMPLES)
    path.write_bytes(data[:40] + (8000).to_bytes(4, "little") + data[44:])
    with pytest.raises(DataError, match="counts 8000 bytes"):
        read_audio(path)


@pytest.mark.parametrize("name", ["a.au", "a.vox", "a.gsm"])
def test_a_name_does_not_make_text_audio(tmp_path, name):
    (tmp_path / name).write_text("<html>Not found</html>" * 900)
    with pytest.raises(DataError, match="no header"):
        read_audio(tmp_path / name)


def test_bare_gsm_is_known_by_its_mark(tmp_path):
    soundfile.write(tmp_path / "a.gsm", SAMPLES, 8000, "GSM610", format="RAW")
    assert len(read_audio(tmp_path / "a.gsm").samples) == len(SAMPLES)
