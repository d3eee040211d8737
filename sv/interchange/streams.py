"""Reading other programs' files and commands, whose declared sizes are never trusted."""

import io
import math
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from sv import memory
from sv.corpus.data_dir import is_command
from sv.errors import DataError

PIECE = 2**24


class Malformed(Exception):
    """A fault in a file's content. Whoever knows the file and the id turns it into a DataError."""


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Report malformed content with its place."""
    try:
        yield
    except Malformed as error:
        raise DataError(f"{place}: {error}. Check that the file is whole, and of the format given.") from None


def exactly(file: IO[bytes], count: int) -> bytes:
    """Read so many bytes. Memory grows only with what is really there."""
    pieces = [file.read(min(count, PIECE))]
    held = len(pieces[0])
    if held == PIECE:
        memory.require(4 * count, "an entry of this size", "Check the file, or split the entry.")
    while held < count:
        pieces.append(file.read(min(count - held, PIECE)))
        if not pieces[-1]:
            raise Malformed(f"it ends after {held} of the {count} bytes that should follow")
        held += len(pieces[-1])
    return b"".join(pieces)


def array(file: IO[bytes], kind: str | np.dtype, *shape: int) -> np.ndarray:
    """Read an array whose shape a header declared."""
    if shape and not 0 <= min(shape) <= max(shape) < 2**31:
        raise Malformed(f"it declares the impossible shape {shape}")
    if 0 in shape:
        return np.zeros([0] * len(shape), kind)
    return np.frombuffer(exactly(file, np.dtype(kind).itemsize * math.prod(shape)), kind).reshape(shape)


def require_consent(command: str, place: object, allow_commands: bool) -> None:
    if not allow_commands:
        raise DataError(f"{place}: '{command[:80]}' is a shell command. If you trust it, pass --allow-commands.")


@contextmanager
def _output_of(command: str) -> Iterator[io.BufferedReader]:
    shell = ["bash", "-o", "pipefail", "-c", command[:-1]]
    process = subprocess.Popen(shell, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    assert isinstance(process.stdout, io.BufferedReader)

    def check() -> None:
        if status := process.wait():
            raise DataError(f"the command '{command[:200]}' ended with status {status}. Mend it.")

    with process.stdout as pipe:
        try:
            yield pipe
        except DataError:
            if not pipe.peek(1):  # output that stops short is better explained by the command's failure
                check()
            raise
        while pipe.read(PIECE):
            pass
        check()


@contextmanager
def opened(name: str, allow_commands: bool = False) -> Iterator[io.BufferedReader]:
    """Open a file, standard input for '-', or the output of a command that ends in '|'."""
    if "\0" in name:
        raise DataError(f"{name[:80]!r} is not a file's name. Check the list.")
    if is_command(name.rstrip()):
        require_consent(name, "the input", allow_commands)
        with _output_of(name.rstrip()) as pipe:
            yield pipe
    else:
        with open(sys.stdin.fileno() if name == "-" else name, "rb", closefd=name != "-") as file:
            yield file


def locate(entry: str, listing: str, place: str) -> str:
    """Return the file that a list names. As in wav.scp, a relative path may start here or at the list."""
    found = [path for path in (entry, os.path.join(os.path.dirname(listing), entry)) if os.path.isfile(path)]
    if not found:
        raise DataError(f"{place}: there is no file '{entry[:200]}'. Correct the path, or run from its own folder.")
    if not os.path.samefile(found[0], found[-1]):
        raise DataError(f"{place}: '{entry}' names two different files, here and beside the list. Write the full path.")
    return os.path.abspath(found[0])


def files_in(folder: Path) -> list[Path]:
    """Return the files below a folder, less the hidden ones."""
    found = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts))
