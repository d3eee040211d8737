"""Where a stage writes, and what it may replace."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py

from sv.archive.files import FORMAT_VERSION, Archive, is_hdf5, open_file, system_error
from sv.errors import DataError
from sv.files import replacing
from sv.jobs.shards import WHOLE, Shard

if TYPE_CHECKING:
    from sv.corpus.scores import Scores

SCORES, TASK, STANDARD_OUTPUT = "scores", "task", Path("-")


def kind_of(path: Path) -> str | None:
    """Return the kind of an existing archive or score file, or None for any other file."""
    from sv.corpus.scores import holds_scores

    if is_hdf5(path):
        with suppress(DataError):
            return open_file(path).kind
        return None
    return SCORES if path.is_file() and holds_scores(path) else None


def refuse_input(path: Path, inputs: Sequence[Path]) -> None:
    """Stop if an output is one of its own inputs."""
    if path.exists() and any(os.path.exists(each) and path.samefile(each) for each in inputs):
        raise DataError(f"{path} is both an input and the output. Write to another file.")


def protect_foreign(path: Path, inputs: Sequence[Path], overwrite: bool) -> None:
    """Refuse to replace a file by one in another program's format unless asked, and an archive even then."""
    refuse_input(path, inputs)
    if path != STANDARD_OUTPUT and path.is_file() and path.stat().st_size:
        if kind_of(path) not in (None, SCORES):
            raise DataError(f"{path} is an archive of sv, so it is left alone. Is the output argument missing?")
        if not overwrite:
            raise DataError(f"{path} exists. Is the output argument missing? If not, pass --overwrite.")


@dataclass(frozen=True)
class Output:
    """A file to write, with the provenance and the shard that it records."""

    path: Path
    provenance: dict[str, Any] = field(default_factory=dict)
    shard: Shard = WHOLE

    def protect(self, kind: str, inputs: Sequence[Path], overwrite: bool) -> None:
        """Refuse to replace what a forgotten output argument would cost."""
        # A list of models with numeric ids looks like a score file.
        refuse_input(self.path, [*inputs, *(each / name for each in inputs for name in ("trials", "models"))])
        if not self.path.exists() or (self.path.is_file() and not self.path.stat().st_size):
            return
        if kind == TASK:
            if not self.path.is_dir() or any(self.path.iterdir()):
                raise DataError(f"{self.path} exists already. Name a new folder, or delete this one first.")
        elif kind_of(self.path) != kind:
            raise DataError(
                f"{self.path} exists and is not of the kind that this stage writes ('{kind}'), so it is left alone. "
                "Is the output argument missing? If not, delete the file first."
            )
        elif not overwrite and any(kind_of(each) == kind for each in inputs):
            raise DataError(
                f"{self.path} exists and is of the same kind as the inputs. "
                "Is the output argument missing? If not, pass --overwrite."
            )

    def following(self, source: Archive) -> "Output":
        """Return this output as the shard that its one input is, for stages that map a file to a file."""
        return Output(self.path, self.provenance, source.shard)

    @contextmanager
    def archive(self, kind: str, level: str | None = None, **lineage: str | None) -> Iterator[Any]:
        """Yield a new HDF5 file, which takes the output's name once whole."""
        with replacing(self.path) as temporary, writing(temporary, "w") as file:
            # Not of fixed width, which plain h5py would give its users as bytes.
            file.attrs["kind"] = kind
            file.attrs["format_version"] = FORMAT_VERSION
            provenance = self.provenance | {key: at for key, at in lineage.items() if at}
            file.attrs["provenance"] = json.dumps(provenance)
            if level:
                file.attrs["level"] = level
            if self.shard != WHOLE:
                file.attrs["shard"] = str(self.shard)
            yield file

    def scores(self, scores: "Scores") -> None:
        """Write a score file, or print it if the output is '-'."""
        if self.path == STANDARD_OUTPUT:
            scores.write(sys.stdout)
            return
        with replacing(self.path) as temporary, temporary.open("w", encoding="utf-8") as file:
            scores.write(file)


def _unbuffered(path: Path, mode: str) -> Any:
    """Open a file with no buffers for data. A failed write then raises at once, and is not lost in a destructor."""
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    # The format of HDF5 1.8 has checksums on its structure, and attributes above 64 kB.
    access.set_libver_bounds(h5py.h5f.LIBVER_V18, h5py.h5f.LIBVER_LATEST)
    access.set_cache(0, 1, 0, 1.0)
    access.set_sieve_buf_size(0)
    access.set_file_locking(False, False)
    if mode == "w":
        return h5py.File(h5py.h5f.create(bytes(path), h5py.h5f.ACC_TRUNC, fapl=access))
    return h5py.File(h5py.h5f.open(bytes(path), h5py.h5f.ACC_RDWR, fapl=access))


@contextmanager
def writing(path: Path, mode: str) -> Iterator[Any]:
    """Open an HDF5 file to write, and report a failure, such as a full disk, as the operating system did."""
    try:
        file = _unbuffered(path, mode)
        try:
            yield file
        except BaseException:
            with suppress(Exception):
                file.close()
            raise
        file.close()
    except (OSError, RuntimeError, ValueError) as error:
        if number := system_error(error):
            raise OSError(number, os.strerror(number), str(path)) from None
        raise
