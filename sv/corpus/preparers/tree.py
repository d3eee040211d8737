"""Finding a corpus's files by name, since copies of one release differ in layout and letter case."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from sv.digests import sample_digest
from sv.errors import DataError, some

AUDIO = frozenset(
    (".wav", ".wave", ".w64", ".rf64", ".flac", ".sph", ".mp3", ".ogg", ".opus", ".aif", ".aiff", ".au", ".caf")
)


def walk(root: Path) -> Iterator[str]:
    """Yield the full path of every file under a folder that is not hidden, in order. Links are followed."""
    if not root.is_dir():
        raise DataError(f"{root} is not a folder. Check the path.")

    def visit(folder: str, above: frozenset[tuple[int, int]]) -> Iterator[str]:
        found = os.stat(folder)
        if (identity := (found.st_dev, found.st_ino)) in above:
            return
        with os.scandir(folder) as entries:
            listed = sorted(
                (each.path, each.is_dir()) for each in entries if not each.name.startswith((".", "__MACOSX"))
            )
        for path, is_folder in listed:
            if is_folder:
                yield from visit(path, above | {identity})
            else:
                yield path

    yield from visit(os.path.realpath(root), frozenset())


def suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def stem(path: str) -> str:
    """Return a file's name in lower case, less any folders and any extension of audio."""
    name = path.replace("\\", "/").rpartition("/")[2].lower()
    return os.path.splitext(name)[0] if suffix(name) in AUDIO else name


class Tree:
    """The files under some folders."""

    def __init__(self, *roots: Path) -> None:
        self.place = " or ".join(map(str, roots))
        self.audio: dict[str, list[str]] = {}
        self.others: list[str] = []
        for path in (path for root in roots for path in walk(root)):
            if suffix(path) in AUDIO:
                self.audio.setdefault(stem(path), []).append(path)
            else:
                self.others.append(path)

    def matching(self, *patterns: str) -> list[Path]:
        """Return the lists whose name matches the first pattern that any does."""
        for pattern in patterns:
            if found := [Path(each) for each in self.others if fnmatchcase(stem(each), pattern.lower())]:
                return found
        return []

    def required(self, what: str, option: str, *patterns: str) -> list[Path]:
        if found := self.matching(*patterns):
            return found
        raise DataError(
            f"{self.place} has no {what} ({' or '.join(patterns)}). Check the path, or name it with {option}."
        )

    def locate(self, listed: Sequence[str]) -> dict[str, str]:
        """Return the file of each name. Folders in a name matter only where several files share its base name."""
        if missing := sorted({stem(name) for name in listed} - self.audio.keys()):
            raise DataError(
                f"{self.place} has no audio for {some(missing)}, which the lists name. "
                "Name every folder of the release with --audio."
            )
        found = {}
        for name in listed:
            files = self.audio[stem(name)]
            if len(files) > 1:
                folder = "/" + os.path.dirname(name).lower().strip("./")
                files = [each for each in files if os.path.dirname(each).lower().endswith(folder)] or files
            if len(files) > 1 and len({sample_digest(Path(each)) for each in files}) > 1:
                raise DataError(f"'{name}' could be {files[0]} or {files[1]}. Name the right folders with --audio.")
            found[name] = files[0]
        return found
