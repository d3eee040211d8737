"""The inputs that benchmarks share. Each is made when first needed, and kept in the work folder."""

import os
import shutil
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import click
import numpy as np
import soundfile

from benchmarks.timing import SV, run
from sv.archive.features import Features
from sv.archive.files import Archives
from sv.arrays import FloatArray
from sv.corpus.audio import one_channel, read_audio, resample
from sv.corpus.data_dir import DataDir
from sv.corpus.task import Task
from sv.files import replacing
from sv.gmm.archives import read_gmm
from sv.gmm.model import Gmm
from sv.threads import for_each

RATE = 8000
SIZES = ("small", "large")
# The small size is one utterance in so many.
THINNING = 16


def write_list(path: Path, rows: Iterable[Iterable[object]]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(" ".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")
    return path


def write_wav(path: Path, samples: FloatArray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.clip(np.rint(samples), -32768, 32767).astype(np.int16), RATE)


def open_features(*paths: Path) -> Features:
    return Features(Archives(paths, "features").all)


def open_gmm(path: Path) -> Gmm:
    return read_gmm(Archives([path], "gmm").all[0].files[0])


def frame_count(*paths: Path) -> int:
    features = open_features(*paths)
    return sum(map(features.length, features))


def _store(data: DataDir, folder: Path) -> None:
    """Copy a data directory with one PCM file per utterance, so that no program has to decode or cut."""
    files = {name: f"audio/{index}.wav" for index, name in enumerate(data.ids)}
    by_recording: dict[str, list[str]] = {}
    for name, segment in data.segments.items():
        by_recording.setdefault(segment.recording, []).append(name)

    def convert(recording: str) -> None:
        segments = {name: data.segments[name] for name in by_recording[recording]}
        ends = [np.inf if each.end == -1 else each.end for each in segments.values()]
        audio = read_audio(data.audio(recording), max(ends))
        for name, (_, start, end, channel) in segments.items():
            piece = audio.samples[round(start * audio.rate) : None if end == -1 else round(end * audio.rate)]
            write_wav(folder / files[name], resample(one_channel(piece, channel), audio.rate, RATE))

    for_each(convert, list(by_recording))
    write_list(folder / "wav.scp", files.items())
    write_list(folder / "utt2spk", data.speakers.items())
    write_list(folder / "utt2session", data.sessions.items())
    write_list(folder / "spk2gender", data.genders.items())


class Workload:
    """A task's real speech, and what sv and Kaldi make of it."""

    def __init__(self, source: Path | None, folder: Path, kaldi: Path | None, tests: int = 1) -> None:
        self.source, self.folder, self._kaldi, self.tests = source, folder.resolve(), kaldi, tests
        self.scratch = self.folder / "scratch"
        self.scratch.mkdir(parents=True, exist_ok=True)
        self._steps: dict[tuple[object, ...], Path] = {}

    def kaldi(self, program: str) -> str:
        """Return the path of one of Kaldi's programs."""
        found = shutil.which(program, path=self._kaldi or os.environ["PATH"])
        if not found:
            raise click.ClickException(
                f"Kaldi's {program} is not found. Install it (micromamba create -p kaldi 'kaldi=*=cpu*'), "
                "and name its bin folder with --kaldi or SV_KALDI."
            )
        return found

    def step(self, *words: object) -> Path:
        """Return a stage's output, which is made again only if the code or the inputs have changed."""
        if words not in self._steps:
            self._steps[words] = Path(run(*SV, "step", "--work", self.folder, *words)[1].strip())
        return self._steps[words]

    @cached_property
    def task(self) -> Task:
        """The task, stored as PCM."""
        if not (self.folder / "task").exists():
            if self.source is None:
                raise click.UsageError("this benchmark needs real speech. Name a task with --task.")
            source = Task(self.source)
            with replacing(self.folder / "task") as folder:
                for part in ("background", "enrol", "test"):
                    _store(getattr(source, part), folder / part)
                write_list(folder / "models", ([model, *names] for model, names in source.models.items()))
                shutil.copyfile(source.path / "trials", folder / "trials")
        return Task(self.folder / "task")

    def data(self, part: str, size: str = "large") -> Path:
        """Return a part of the task as a data directory that Kaldi can read too."""
        data = getattr(self.task, part)
        names = data.ids[:: THINNING if size == "small" else 1]
        write_list(self.folder / size / part / "utt2spk", ((name, data.speakers[name]) for name in names))
        return write_list(self.folder / size / part / "wav.scp", ((name, data.audio(name)) for name in names)).parent

    def cepstra(self, part: str, size: str = "large") -> Path:
        return self.step("extract-plp", self.data(part, size))

    def features(self, part: str, size: str = "large") -> Path:
        """Return features from the default front end."""
        transform = self.step("train-pca", self.step("warp", self.cepstra("background")))
        return self.step("apply-transform", transform, self.step("warp", self.cepstra(part, size)))

    def ubm(self, components: int) -> Path:
        return self.step("train-ubm", "--components", components, "--passes", 1, self.features("background"))

    def models(self, components: int) -> Path:
        return self.step("map-adapt", "--models", self.task.path, self.ubm(components), self.features("enrol"))

    def ark(self, path: Path) -> str:
        """Return Kaldi's specifier for a copy of a feature archive."""
        from kaldi_native_io import FloatMatrixWriter

        copy = self.scratch / f"{path.parent.name}.ark"
        if not copy.exists():
            with replacing(copy) as temporary, FloatMatrixWriter(f"ark:{temporary}") as writer:
                for name, frames in open_features(path).items():
                    writer.write(name, frames)
        return f"ark:{copy}"
