"""HTK's parameter files, each of which holds one utterance."""

import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sv.arrays import FloatArray
from sv.corpus import text
from sv.errors import DataError
from sv.interchange.entries import Entry
from sv.interchange.streams import Malformed, array, locate, naming

SUFFIXES = (".htk", ".mfc", ".mfcc", ".plp", ".fbk", ".fea", ".lpc", ".lpcc")
HEADER = 12
TICK = 1e-7
USER, COMPRESSED, CHECKSUM = 9, 0o2000, 0o10000
# Waveforms, integer reflection coefficients and codebook indices are not rows of real numbers.
INTEGER_KINDS = (0, 5, 10)


def read_file(path: Path) -> tuple[FloatArray, float | None]:
    """Return the frames, and the seconds between them. The byte order is whichever fits the file's size."""
    with naming(path), path.open("rb") as file:
        header, size = file.read(HEADER).ljust(HEADER, b"\0"), path.stat().st_size
        for order in "><":
            count, period, width, kind = struct.unpack(f"{order}iihH", header)
            if count >= 0 and width > 0 and size - HEADER - count * width in ((0, 2) if kind & CHECKSUM else (0,)):
                break
        else:
            raise Malformed("its size is not that of an HTK file with this header")
        if kind & 0o77 in INTEGER_KINDS or width % (2 if kind & COMPRESSED else 4):
            raise Malformed("it holds samples or codes, and not features")
        shift = round(period * TICK, 7) if period > 0 else None
        if not kind & COMPRESSED:
            return array(file, f"{order}f4", count, width // 4), shift
        # The scale and the offset of each column take the room of four frames.
        scale, offset = array(file, f"{order}f4", 2, width // 2)
        with np.errstate(all="ignore"):
            return (array(file, f"{order}i2", count - 4, width // 2) + offset) / scale, shift


def read_script(listing: Path) -> Iterator[Entry]:
    """Yield the files of a list whose lines are PATH, ID PATH, or HTK's NAME=PATH[FIRST,LAST]."""
    for number, line in text.lines(listing):
        place = f"{listing}, line {number}"
        found = re.fullmatch(r"(.*?)(?:\[([0-9]{1,9}),([0-9]{1,9})\])?", line, re.DOTALL)
        assert found is not None
        name, entry = None, found[1].strip('"')
        if not any(os.path.isfile(os.path.join(folder, entry)) for folder in ("", listing.parent)):
            if "=" in entry:
                logical, _, entry = entry.partition("=")
                name = Path(logical).stem
            elif len(entry.split()) > 1:
                name, entry = entry.split(maxsplit=1)
        frames, shift = read_file(Path(locate(entry, str(listing), place)))
        if found[2]:
            if not int(found[2]) <= int(found[3]) < len(frames):
                raise DataError(f"{place}: the range lies outside the file's {len(frames)} frames. Correct it.")
            frames = frames[int(found[2]) : int(found[3]) + 1]
        yield Entry(name or Path(entry).stem, frames, place, shift)


def encode(frames: FloatArray, frame_shift: float) -> bytes:
    """Return a file of the kind USER."""
    width = 4 * frames.shape[1]
    if width >= 2**15:
        raise DataError(
            f"HTK holds at most 8191 values in a frame, and these have {frames.shape[1]}. Use another format."
        )
    return struct.pack(">iihH", len(frames), round(frame_shift / TICK), width, USER) + frames.astype(">f4").tobytes()
