"""Audio that a preparer has to write itself, such as joined files."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from sv.arrays import FloatArray
from sv.corpus.audio import one_channel, read_audio, resample
from sv.digests import digest
from sv.errors import DataError
from sv.files import replacing

RATE = 8000


class Store(NamedTuple):
    """The folder that such audio goes to, and what wav.scp calls it."""

    folder: Path
    listed: str

    def entry(self, name: str, sources: Sequence[str], make: Callable[[], FloatArray], coding: str) -> tuple[str, int]:
        """Return a recording's entry for wav.scp and its samples' count. It is made again only if a source changed."""
        stamps = [(each, found.st_size, found.st_mtime_ns) for each in sources for found in [os.stat(each)]]
        file = f"{name}-{digest(stamps, coding)[:8]}.wav"
        if not (self.folder / file).exists():
            samples = make().round().clip(-32768, 32767).astype(np.int16)
            with replacing(self.folder / file) as temporary, temporary.open("wb") as stream:
                soundfile.write(stream, samples, RATE, coding, format="WAV")
        return f"{self.listed}/{file}", soundfile.info(os.fsencode(self.folder / file)).frames


@contextmanager
def task_with_audio(path: Path, kept: Path | None) -> Iterator[tuple[Path, Store]]:
    """Yield a task's new folder, and a store: the folder `kept`, or else audio/ in the task."""
    with replacing(path) as folder:
        store = Store(kept, os.path.realpath(kept)) if kept else Store(folder / "audio", "../audio")
        folder.mkdir()
        store.folder.mkdir(parents=True, exist_ok=True)
        yield folder, store


def telephone_signal(path: str) -> FloatArray:
    """Return a file's one signal at 8 kHz."""
    try:
        samples, rate = read_audio(Path(path))
        return resample(one_channel(samples, None), rate, RATE)
    except DataError as error:
        raise DataError(f"{path}: {error}. Replace the file.") from None
