"""A step is one run of a stage, kept in a folder that is named after everything its result depends on."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sv.digests import digest
from sv.errors import DataError
from sv.files import write_text

PACKAGE = Path(__file__).parents[1]
RECORD = "step.json"
# It starts with a plain word, which makes the search several times quicker than a word boundary would.
_MODULE = re.compile(rb"(sv(?:\.\w+)*)(?: import (\([^)]*\)|.*))?")
_SOURCES = (".py", ".pyx", ".pxd", ".h", "/__init__.py")


def code_version(module: str) -> str:
    """Return a digest of a stage's source and of every module of the package that it can reach."""
    sources: dict[str, bytes] = {}
    waiting, seen = [module], {module, "sv", "sv.cli.main"}
    while waiting:
        name = waiting.pop()
        for suffix in _SOURCES:
            if os.path.isfile(file := f"{PACKAGE}{name[2:].replace('.', os.sep)}{suffix}"):
                with open(file, "rb") as source:
                    text = sources[name + suffix] = source.read()
                for package, names in set(_MODULE.findall(text)):
                    members = (package + b"." + each for each in re.findall(rb"\w+", names))
                    found = {each.decode() for each in (package, *members)} - seen
                    waiting += found
                    seen |= found
    return digest(sources)


@dataclass(frozen=True)
class Step:
    """A step's folder, WORK/steps/STAGE-KEY. It is done once its record is there, which is written last."""

    folder: Path

    @classmethod
    def holding(cls, path: Path) -> "Step | None":
        """Return the finished step whose output a path is, or is inside."""
        for folder in list(path.resolve().parents)[:3]:
            if folder.parent.name == "steps" and (folder / RECORD).is_file():
                return cls(folder)
        return None

    @property
    def work(self) -> Path:
        return self.folder.parents[1]

    def record(self) -> dict[str, Any]:
        """Return the stage, its options and inputs, the command, and the time and memory that it took."""
        try:
            return dict(json.loads((self.folder / RECORD).read_text(encoding="utf-8")))
        except ValueError:
            raise DataError(
                f"{self.folder / RECORD} is damaged. Delete its folder, and run the recipe again."
            ) from None

    def done(self) -> bool:
        return (self.folder / RECORD).exists() and self.output.exists()

    def finish(self, record: dict[str, Any]) -> None:
        write_text(self.folder / RECORD, json.dumps(record, indent=1) + "\n")

    @property
    def output(self) -> Path:
        return self.folder / str(self.record()["output"])

    def inputs(self) -> dict[str, list[Path]]:
        """Return the paths that each argument named. Those inside the work folder are stored relative to it."""
        return {name: [self.work / path for path in paths] for name, paths in self.record()["inputs"].items()}

    def history(self, seen: set[Path] | None = None) -> Iterator["Step"]:
        """Yield the steps that this one depends on, each once and before its users, and last this one."""
        seen = set() if seen is None else seen
        seen.add(self.folder)
        for paths in self.inputs().values():
            for path in paths:
                if (step := Step.holding(path)) and step.folder not in seen:
                    yield from step.history(seen)
        yield self


def system_step(work: Path, system: str) -> Step:
    """Return the step that wrote a system's scores."""
    step = Step.holding(work / "systems" / system / "scores.txt")
    if step is None:
        known = ", ".join(sorted(each.name for each in (work / "systems").glob("[!.]*"))) or "none"
        raise DataError(f"{work} has no finished system '{system}' (it has: {known}). Run a recipe with it first.")
    return step
