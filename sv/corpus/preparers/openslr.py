"""Downloading LibriSpeech from OpenSLR."""

import hashlib
import re
import shutil
import tarfile
import zlib
from http.client import HTTPException
from pathlib import Path
from typing import BinaryIO
from urllib.request import urlopen

from sv.errors import DataError, SettingError
from sv.files import NO_ROOM, replacing
from sv.progress import log

# Mini LibriSpeech is a resource of its own.
RESOURCES = {"train-clean-5": 31, "dev-clean-2": 31}
LIBRISPEECH, TIMEOUT = 12, 60


class _Summed:
    """A stream that keeps the MD5 sum of what has been read."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream, self.sum = stream, hashlib.md5(usedforsecurity=False)

    def read(self, size: int) -> bytes:
        data = self.stream.read(size)
        self.sum.update(data)
        return data


def _unpack(stream: _Summed, subset: str, folder: Path) -> None:
    """Write the subset's files and the list of speakers. Nothing else in the archive is trusted with a path."""
    wanted = re.compile(rf"(?:\./)?LibriSpeech/(?:{re.escape(subset)}/(\d+/\d+/[\d-]+\.[a-z.]+)|(SPEAKERS\.TXT))")
    with tarfile.open(fileobj=stream, mode="r|gz", bufsize=2**16) as archive:  # type: ignore[call-overload]
        for count, member in enumerate(archive, 1):
            if member.isfile() and (found := wanted.fullmatch(member.name)):
                path = folder / (found[1] or found[2])
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as file:
                    shutil.copyfileobj(archive.extractfile(member), file)
            if count % 2000 == 0:
                log.info("%s: %d files so far", subset, count)
    while stream.read(2**20):
        pass


def download(subset: str, root: Path, mirror: str) -> None:
    """Unpack a subset as it arrives. Its folder under `root` appears only once the published checksum has matched."""
    if not re.match(r"https?://", mirror):
        raise SettingError(f"--mirror is '{mirror}'; give an address that starts with https:// or http://.")
    resource = f"{mirror.rstrip('/')}/{RESOURCES.get(subset, LIBRISPEECH)}"
    address = f"{resource}/{subset}.tar.gz"
    log.info("downloading %s", address)
    with replacing(root / subset) as folder:
        folder.mkdir()
        try:
            with urlopen(f"{resource}/md5sum.txt", timeout=TIMEOUT) as response:
                sums = response.read(2**20).decode(errors="replace")
            with urlopen(address, timeout=TIMEOUT) as response:
                _unpack(stream := _Summed(response), subset, folder)
        except (OSError, HTTPException, tarfile.TarError, zlib.error, EOFError) as error:
            if getattr(error, "errno", None) in NO_ROOM:
                raise
            raise DataError(
                f"{address} could not be downloaded ({error}). Try again, or use another --mirror."
            ) from None
        if not re.search(rf"{stream.sum.hexdigest()}\s+\*?{re.escape(subset)}\.tar\.gz", sums):
            raise DataError(f"{address} does not have its published checksum. Try again, or use another --mirror.")
