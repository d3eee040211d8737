"""Mutate audio files, and check that each is either read or refused with a DataError.

python tests/fuzz/audio.py CPU_SECONDS [SEED [FILE...]], where FILEs are more examples to start from.
"""

import io
import random
import re
import resource
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import soundfile

from sv.corpus.audio import read_audio
from sv.errors import DataError

CODINGS = ["WAV", "WAV:FLOAT", "WAV:GSM610", "WAVEX", "RF64", "W64", "NIST", "NIST:ULAW", "FLAC", "AIFF", "OGG", "MP3"]
SIZES = [0, 1, 7, 2**16, 0x7FFFF000, 2**31, 2**32 - 9, 2**32 - 1]


def examples():
    samples = np.random.default_rng(0).uniform(-0.5, 0.5, 600)
    for coding in CODINGS:
        format, _, subtype = coding.partition(":")
        soundfile.write(file := io.BytesIO(), samples, 8000, subtype or None, format=format)
        yield file.getvalue()


def mutate(example, generator):
    data = bytearray(example)
    for _ in range(generator.randint(1, 3)):
        place = generator.randrange(min(len(data), generator.choice([64, 256, 1100])) + 1)
        numbers = list(re.finditer(rb"\d+", data[:1024]))
        match generator.randrange(5):
            case 0:
                data[place : place + 1] = generator.randbytes(1)
            case 1:
                data[place & ~3 : (place & ~3) + 4] = generator.choice(SIZES).to_bytes(4, "little")
            case 2:
                data[place : place + generator.randrange(9)] = generator.randbytes(generator.randrange(9))
            case 3:
                del data[generator.choice([place, generator.randrange(len(data) + 1)]) :]
            case 4 if numbers:
                data[slice(*generator.choice(numbers).span())] = b"%d" % generator.choice([-1, 10**17, 10**30, *SIZES])
    return bytes(data)


def check(path):
    with suppress(DataError):
        samples, rate = read_audio(path)
        assert samples.ndim == 2 and rate >= 1000 and np.isfinite(samples).all()


def main(seconds, seed=0, *files):
    # Under a cap, a header's absurd size shows as a MemoryError.
    resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
    generator, starts = random.Random(int(seed)), [*examples(), *(Path(each).read_bytes() for each in files)]
    path, count = Path(tempfile.mkdtemp()) / "case", 0
    print(f"A case that fails is left in {path}")
    while time.process_time() < float(seconds):
        path.unlink(missing_ok=True)
        path.write_bytes(mutate(generator.choice(starts), generator))
        start = time.process_time()
        check(path)
        assert time.process_time() - start < 2, "too slow"
        count += 1
    path.unlink()
    path.parent.rmdir()
    print(f"{count} cases")


if __name__ == "__main__":
    main(*sys.argv[1:])
