"""Decoding a recording whole and right, or saying why not. Samples are at 16-bit integer scale."""

import io
import math
import os
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from sv import memory
from sv.arrays import FloatArray
from sv.errors import DataError

# What programs that write to a pipe put in a size field, where they cannot know the size.
STREAMED = range(0x7FFF0000, 0x80000100), range(0xFFFFFF00, 0x100000000), range(2**62, 2**64)
SIXTEEN_BIT = ("PCM_16", "PCM_S8", "PCM_U8", "ULAW", "ALAW", "GSM610")
RATES = range(1000, 768001)
SAME_SIGNAL = 0.9
BLOCK = 2**20
# Bytes that may follow the audio unexplained.
SLACK = 2048
NO_HEADER = "it has no header to give its sample rate and coding"
CONVERT = "Convert it to a new WAV file"


class Audio(NamedTuple):
    """Samples (frames, channels), and their rate in Hz."""

    samples: np.ndarray
    rate: int


def _run(command: str) -> bytes:
    import subprocess

    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command.removesuffix("|")], stdin=subprocess.DEVNULL, capture_output=True
    )
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())[-200:]
        raise DataError(f"the command ended with status {done.returncode}" + (f": {said}" if said else ""))
    return done.stdout


def _truncated(declared: int, held: int) -> DataError:
    return DataError(f"it is truncated: the header promises {declared} bytes of audio, and {max(held, 0)} are there")


def _mend_wav(file: io.BufferedIOBase, size: int) -> bytes | None:
    """Refuse a WAV that is cut short. If its size field was never filled in, return a copy in which it is."""
    place = 12
    while place + 8 <= size:
        file.seek(place)
        chunk = file.read(8)
        declared, held = int.from_bytes(chunk[4:], "little"), size - place - 8
        if chunk[:4] == b"data":
            if declared == 0 or (declared > held and any(declared in sizes for sizes in STREAMED)):
                file.seek(0)
                data = bytearray(file.read())
                data[4:8] = min(size - 8, 2**32 - 1).to_bytes(4, "little")
                data[place + 4 : place + 8] = min(held, 2**32 - 1).to_bytes(4, "little")
                return bytes(data)
            if declared > held:
                raise _truncated(declared, held)
            file.seek(declared, os.SEEK_CUR)
            after = file.read(BLOCK).lstrip(b"\0")
            if len(after) > SLACK and not re.match(rb"[\w ]{4}|ID3|TAG", after):
                raise DataError(f"its header counts {declared} bytes of audio, and {held} are there. {CONVERT}")
            break
        if not chunk[:4].strip(b"\0"):
            break
        place += 8 + declared + declared % 2
    return None


def _sphere(file: io.BufferedIOBase, size: int) -> bytes | None:
    """Refuse a SPHERE file that is cut short. If it is compressed with shorten, return it as WAV."""
    file.seek(0)
    start = file.read(2**14).partition(b"end_head")[0]
    fields = {name: int(value) for name, value in re.findall(rb"(\w+) -(?:i|s\d+) (\d{1,18})\s", start)}
    declared = fields.get(b"sample_count", 0) * fields.get(b"channel_count", 1) * fields.get(b"sample_n_bytes", 1)
    if b"shorten" not in start:
        length = re.match(rb"NIST_1A\s+(\d{1,9})", start)
        if declared > (held := size - (int(length[1]) if length else 1024)):
            raise _truncated(declared, held)
        return None
    import desphere

    memory.require(40 * declared, "decoding it", "Check its header")
    file.seek(0)
    try:
        return desphere.transcode_bytes(file.read())
    except (desphere.DesphereError, ArithmeticError, LookupError, ValueError) as error:
        raise DataError(f"its shorten stream is truncated or damaged ({error})") from None


class _Stream(soundfile.SoundFile):
    def seekable(self) -> bool:
        # soundfile otherwise seeks around every read, which fails on FLAC of unknown length.
        return False


def _mp3_gives_length(file: io.BufferedIOBase) -> bool:
    """Tell whether the first frame states the length. If not, the length that libsndfile reports is a guess."""
    file.seek(0)
    tag = file.read(10)
    file.seek(10 + sum(byte << 7 * (3 - k) for k, byte in enumerate(tag[6:])) if tag.startswith(b"ID3") else 0)
    return bool(re.search(b"Xing|Info", file.read(48)))


def _check_whole(sound: soundfile.SoundFile, file: io.BufferedIOBase) -> None:
    """Refuse a file that libsndfile has left early: it stops at the length it guessed, or after the first stream."""
    if sound.format == "MP3":
        rest = file.read()
        if len(re.split(rb"APETAGEX|LYRICSBEGIN", rest)[0]) > SLACK:
            raise DataError(f"its header does not give its whole length, so only part can be decoded. {CONVERT}")
    elif sound.format == "OGG":
        file.seek(0)
        if (data := file.read()).rfind(b"OggS\0\2") > data.find(b"OggS\0\0") > 0:
            raise DataError(f"it is several recordings joined, and only the first can be decoded. {CONVERT}")


def _check_log(log: str) -> None:
    """Refuse what libsndfile notes as cut short, and then reads without complaint."""
    for declared, held in re.findall(r"(?:data|SSND|Data Size|Riff size|riff) *: (\d+) \(should be (\d+)\)", log):
        if int(declared) > int(held) + 8 and not any(int(declared) in sizes for sizes in STREAMED):
            raise _truncated(int(declared), int(held))
    if "Creative Voice File" in log and "Seems to be a truncated file" in log:
        raise DataError("it is truncated: its block of audio is not whole")
    if "lacks an end-of-stream bit" in log and "Junk after the last page" in log:
        raise DataError("it is truncated: its last page is not whole")


def _samples(sound: soundfile.SoundFile, seconds: float, exact_length: bool) -> Audio:
    if sound.samplerate not in RATES:
        raise DataError(f"its header gives a sample rate of {sound.samplerate} Hz")
    _check_log(sound.extra_info)
    wanted = sound.frames if seconds == math.inf else min(sound.frames, math.ceil(seconds * sound.samplerate))
    kind = "int16" if sound.subtype in SIXTEEN_BIT else "float32"
    blocks, count = [np.zeros((0, sound.channels), kind)], 0
    # In blocks, because the length in a header is only a claim.
    while count < wanted:
        block = sound.read(min(wanted - count, max(1, BLOCK // sound.channels)), kind, always_2d=True)
        if not len(block):
            break
        blocks.append(block)
        count += len(block)
        memory.require(16 * count * sound.channels, "this recording", "Cut it into shorter files")
    if count < wanted and sound.frames < 2**62 and exact_length:
        raise DataError(f"it is truncated: the header promises {sound.frames} samples, and {count} are there")
    samples = blocks[1] if len(blocks) == 2 else np.concatenate(blocks)
    return Audio(samples if kind == "int16" else to_sixteen_bit_scale(samples), sound.samplerate)


def to_sixteen_bit_scale(samples: np.ndarray) -> FloatArray:
    """Scale floating-point samples, whose full scale is 1."""
    if not np.abs(samples).max(initial=0) < 1e6:
        raise DataError("it holds samples that are NaN, infinite or absurdly large")
    return samples.astype(np.float32) * np.float32(32768)


def read_audio(source: Path | str, seconds: float = math.inf) -> Audio:
    """Decode a file, or the output of a wav.scp command, up to a time. An error gives the cause alone."""
    try:
        if isinstance(source, Path) and source.exists() and not source.is_file():
            raise DataError("it is not a regular file")
        with source.open("rb") if isinstance(source, Path) else io.BytesIO(_run(source)) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(0)
            magic = file.read(12)
            mended = None
            if magic[:4] == b"RIFF" and magic[8:] == b"WAVE":
                mended = _mend_wav(file, size)
            elif magic.startswith(b"NIST_1A"):
                mended = _sphere(file, size)
            stated = _mp3_gives_length(file)
            file.seek(0)
            # An MP3 is read through `file`, whose position then tells how far the decoder came.
            mp3 = re.match(rb"ID3|\xff[\xe0-\xff]", magic)
            plain = os.fsencode(source) if isinstance(source, Path) and not mp3 else file
            with _Stream(io.BytesIO(mended) if mended else plain) as sound:
                # libsndfile takes any bytes for audio if the name ends in .au, .snd, .vox or .gsm. Only GSM has a mark.
                if sound.format == "RAW" and not (sound.subtype == "GSM610" and re.match(rb"[\xd0-\xdf]", magic)):
                    raise DataError(NO_HEADER)
                audio = _samples(sound, seconds, stated or sound.format != "MP3")
                if len(audio.samples) < seconds * audio.rate and (mp3 or sound.format == "OGG"):
                    _check_whole(sound, file)
                return audio
    except OSError as error:
        raise DataError(str(error.strerror or error).lower()) from None
    except soundfile.LibsndfileError as error:
        raise DataError(f"it is truncated, damaged or not audio ({error.error_string.strip(' .')})") from None
    except TypeError:
        raise DataError(NO_HEADER) from None


def one_channel(samples: np.ndarray, channel: int | str | None) -> np.ndarray:
    """Return a channel, the mix of all ("mix"), or for None the one signal that every channel holds."""
    count = samples.shape[1]
    if isinstance(channel, int):
        if channel >= count:
            raise DataError(f"channel {channel} is asked for, but it has {count}, counted from 0")
        return samples[:, channel]
    if count == 1:
        return samples[:, 0]
    if channel is None and len(samples):
        centred = samples - samples.mean(axis=0, dtype=np.float64).astype(np.float32)
        products = (centred.T @ centred).astype(np.float64)
        norms = np.sqrt(np.diag(products))
        if (products < SAME_SIGNAL * np.outer(norms, norms)).any() or (norms.min() == 0 and norms.max() > 0):
            raise DataError(
                f"its {count} channels differ. Pick one, counted from 0, with --channel or a fifth field in segments, "
                "or pass --channel mix"
            )
    return samples.mean(axis=1, dtype=np.float32)


def resample(samples: np.ndarray, rate: int, wanted: int) -> FloatArray:
    """Return float32 samples at the wanted rate."""
    signal = np.ascontiguousarray(samples, np.float32)
    if rate == wanted:
        return signal
    import soxr

    memory.require(12 * len(signal) * wanted / rate, "resampling it", "Cut it into shorter files")
    return soxr.resample(signal, rate, wanted)
