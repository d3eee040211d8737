"""Writing files so that a crash leaves either the old one or the whole new one."""

import errno
import fcntl
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sv.errors import DataError
from sv.progress import log

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def remove(path: Path) -> None:
    """Delete a file, a link or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def _temporary(path: Path) -> Path:
    """Name a hidden neighbour of `path`, and clear away those that dead processes of this host left."""
    stem = f".{path.name[:40]}.{os.uname().nodename[:60]}."
    for name in os.listdir(path.parent):
        if name.startswith(stem) and (found := re.fullmatch(r"([0-9]{1,9})-\w+\.tmp", name[len(stem) :])):
            try:
                os.kill(int(found[1]), 0)
            except ProcessLookupError:
                remove(path.parent / name)
            except PermissionError:
                pass
    return path.parent / f"{stem}{os.getpid()}-{os.urandom(3).hex()}.tmp"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary name for a file or folder, which becomes `path` if the block ends without error."""
    final = Path(os.path.realpath(path))
    if final.exists() and not (final.is_file() or final.is_dir()):
        raise DataError(f"{path} is not a regular file. Name a file to write.")
    final.parent.mkdir(parents=True, exist_ok=True)
    temporary = _temporary(final)
    try:
        yield temporary
        descriptor = os.open(temporary, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
        if final.is_file():
            old = final.stat()
            # A file that a lab shares must stay its group's. Only root may also keep the owner.
            for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
                with suppress(OSError):
                    os.chown(temporary, owner, group)
            shutil.copymode(final, temporary)
        temporary.replace(final)
    except OSError as error:
        if error.errno in NO_ROOM:
            raise DataError(f"{path}: {os.strerror(error.errno)}. Free some space and run again.") from None
        if str(error.filename) == str(temporary):
            error.filename = path
        raise
    finally:
        remove(temporary)


def write_text(path: Path, text: str) -> None:
    """Replace a text file whole."""
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="surrogateescape")


@contextmanager
def locked(path: Path) -> Iterator[bool]:
    """Wait for a lock that ends with its process. Yield False on a file system that has no locks."""
    with path.open("a") as file:
        held = False
        with suppress(OSError):
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                log.info("waiting for another run, which is working on %s", path.parent)
                fcntl.flock(file, fcntl.LOCK_EX)
            held = True
        yield held
