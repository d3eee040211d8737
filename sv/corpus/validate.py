"""Finding all that is wrong with a data directory or a task, before any time is spent on it."""

import re
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from sv.corpus import text
from sv.corpus.data_dir import OVERSHOOT, DataDir
from sv.corpus.leaks import Absent, Origins, find_leaks, identities
from sv.corpus.task import Task, is_task
from sv.corpus.trials import NONTARGET, TARGET, UNLABELLED
from sv.errors import DataError, some
from sv.records import Settings, setting
from sv.threads import ordered_map

MOST_LINES, LARGEST_REREAD = 20, 2**23


class Checks(Settings):
    decode: bool = setting(False, "Decode the audio files too, and check that the segments lie within them.")
    skip_bad: bool = setting(False, "Only warn of audio that is missing or damaged.")
    skip_missing: bool = setting(False, "Only warn of trials whose model or utterance the task lacks.")


def _further_faults(path: Path, read: Callable[[Path], Any], fault: str) -> Iterator[str]:
    """Yield a list's later faults. Its reader stops at the first, so it is given copies with those blanked out."""
    from tempfile import TemporaryDirectory

    if not path.is_file() or path.stat().st_size > LARGEST_REREAD:
        return
    lines = path.read_bytes().splitlines()
    place = re.compile(re.escape(str(path)) + r", line (\d+)")
    with TemporaryDirectory() as copy:
        for other in path.parent.iterdir():
            if other != path:
                Path(copy, other.name).symlink_to(other.absolute())
        for _ in range(MOST_LINES):
            if not (found := place.match(fault)) or int(found[1]) > len(lines):
                return
            lines[int(found[1]) - 1] = b""
            Path(copy, path.name).write_bytes(b"\n".join(lines))
            try:
                read(Path(copy))
                return
            except DataError as error:
                fault = str(error).replace(copy, str(path.parent))
            if place.match(fault):
                yield fault
    yield f"{path} may have more faults than these."


class Findings:
    def __init__(self, checks: Checks) -> None:
        self.checks = checks
        self.errors: list[str] = []
        self.warnings: list[str] = []
        self.summary = ""

    def add(self, message: str, tolerated: bool = False) -> None:
        found = self.warnings if tolerated else self.errors
        if message not in found:
            found.append(message)

    @contextmanager
    def noting(self) -> Iterator[None]:
        """Record the block's error and go on. A check that trips over a fault already recorded adds nothing."""
        try:
            yield
        except DataError as error:
            self.add(str(error))

    def read(self, owner: Any, name: str, attribute: str, opener: Callable[[Path], Any] = DataDir) -> None:
        """Read one list of a data directory or a task, and record each bad line."""
        try:
            getattr(owner, attribute)
        except DataError as error:
            self.add(str(error))
            for fault in _further_faults(owner.path / name, lambda copy: getattr(opener(copy), attribute), str(error)):
                self.add(fault)


def _check_speakers(data: DataDir, findings: Findings) -> None:
    listed = text.mapping(data.path / "utt2spk", "utterance", "speaker")
    if missing := [name for name in data.ids if name not in listed]:
        findings.add(f"{data.path / 'utt2spk'} has no line for utterance {some(missing)}. Add one for each.")
    if data.has("spk2utt"):
        rows = text.rows(data.path / "spk2utt", "speaker", "utterance", optional="...")
        inverse = {(name, speaker) for _, (speaker, *names) in rows for name in names}
        if differing := sorted({name for name, _ in inverse ^ listed.items()}):
            findings.add(f"{data.path / 'spk2utt'} disagrees with utt2spk on {some(differing)}. Rebuild or delete it.")


def _check_audio(data: DataDir, findings: Findings) -> None:
    if absent := {name: each.path for name, each in identities(data).items() if isinstance(each, Absent)}:
        findings.add(
            f"{data.path / 'wav.scp'}: there is no file for recording {some(list(absent), MOST_LINES)} "
            f"(the first is {next(iter(absent.values()))}). Correct the paths, or pass --skip-bad to go on.",
            findings.checks.skip_bad,
        )
    used = {segment.recording for segment in data.segments.values()} if findings.checks.decode else set()
    files = {name: file for name in sorted(used - absent.keys()) if isinstance(file := data.audio(name), Path)}

    def duration(name: str) -> float:
        from sv.corpus.audio import read_audio

        try:
            samples, rate = read_audio(files[name])
        except DataError as error:
            faults[name] = f"{files[name]}: {error}. Mend recording '{name}', or remove it."
            return np.inf
        return len(samples) / rate

    faults: dict[str, str] = {}
    durations = dict(zip(files, ordered_map(duration, files), strict=True))
    for name, (recording, start, end, _) in data.segments.items() if durations else ():
        if max(start, end - OVERSHOOT) > (length := durations.get(recording, np.inf)):
            faults[name] = (
                f"{data.path / 'segments'}: '{name}' lies past the end of its audio, {length:g} s. Shorten it."
            )
    for _, fault in sorted(faults.items()):
        findings.add(fault, findings.checks.skip_bad)


def _check_data_dir(data: DataDir, findings: Findings, needs_genders: bool = True) -> None:
    readers = {"wav.scp": "recordings", "segments": "segments", "spk2gender": "genders", "text": "transcripts"}
    readers |= {"utt2spk": "speakers", "utt2session": "sessions", "utt2channel": "channels", "utt2source": "sources"}
    for name, attribute in readers.items():
        if data.has(name):
            findings.read(data, name, attribute)
    with findings.noting():
        if data.has("utt2spk"):
            _check_speakers(data, findings)
    with findings.noting():
        if data.has("wav.scp"):
            _check_audio(data, findings)
    with findings.noting():
        count, speakers = len(data.ids), set(data.speakers.values())
        if needs_genders and data.has("spk2gender") and (unknown := sorted(speakers - data.genders.keys())):
            findings.add(f"{data.path / 'spk2gender'} gives no gender for speaker {some(unknown)}.", tolerated=True)
        findings.summary = f"{count} utterances" + (f" of {len(speakers)} speakers" if data.has_speakers else "")


def _check_shared_ids(task: Task, findings: Findings, files: dict[str, dict[str, Hashable]]) -> None:
    """Archives of different parts are read together, so an id must mean the same in each."""
    parts = task.parts()

    def audio(part: str, name: str) -> tuple[Hashable, ...]:
        recording, *span = parts[part].segments[name]
        return files[part][recording], *span

    for one, other in combinations(files, 2):
        shared = sorted(parts[one].segments.keys() & parts[other].segments.keys())
        if clashes := [name for name in shared if audio(one, name) != audio(other, name)]:
            findings.add(f"{task.path}: {one}/ and {other}/ give {some(clashes)} different audio. Rename one.")


def _check_models(task: Task, findings: Findings) -> None:
    enrolled = set(task.enrol.ids)
    if lacking := {model: gone for model, names in task.models.items() if (gone := sorted(set(names) - enrolled))}:
        findings.add(
            f"{task.path / 'models'}: model {some(list(lacking))} has no enrolment data for "
            f"{some([name for names in lacking.values() for name in names])} in {task.enrol.path}. "
            "Add the utterance there, or correct the id."
        )
    if task.enrol.has_speakers:
        mixed = [model for model in task.models if model not in lacking and len(task.model_speakers(model)) > 1]
        if mixed:
            findings.add(f"{task.path / 'models'}: model {some(mixed)} is enrolled on several speakers.", True)


def _check_listed(task: Task, findings: Findings, kind: str) -> None:
    trials = task.trials
    if kind == "model":
        ids, codes, known, place = trials.models, trials.model, set(task.models), "the task's models"
    else:
        ids, codes, known, place = trials.utterances, trials.utterance, set(task.test.ids), str(task.test.path)
    if unknown := [code for code, name in enumerate(ids) if name not in known]:
        affected = np.flatnonzero(np.isin(codes, unknown))
        findings.add(
            f"{trials.path}, line {trials.lines[affected[0]]}: {kind} {some([ids[code] for code in unknown])} "
            f"is not in {place} ({len(affected)} of {len(trials)} trials are affected). "
            "Add it, correct the id, or pass --skip-missing to score the rest.",
            findings.checks.skip_missing,
        )


def _check_labels(task: Task, findings: Findings) -> None:
    trials = task.trials
    if not (task.enrol.has_speakers and task.test.has_speakers):
        return
    # A test speaker who is not enrolled may be a placeholder, as in Kaldi's recipes, and proves nothing.
    codes = {speaker: code for code, speaker in enumerate(set(task.enrol.speakers.values()))}
    owners = [task.enrol.speakers.get(task.models.get(model, [""])[0], "") for model in trials.models]
    claimed = np.array([codes.get(each, -1) for each in owners], np.int32)[trials.model]
    testers = [task.test.speakers.get(name, "") for name in trials.utterances]
    heard = np.array([codes.get(each, -1) for each in testers], np.int32)[trials.utterance]
    wrong = (claimed >= 0) & (heard >= 0) & (trials.labels == np.where(claimed == heard, NONTARGET, TARGET))
    if wrong.any():
        findings.add(
            f"{trials.describe(int(wrong.argmax()))} has a label that utt2spk contradicts "
            f"({wrong.sum()} of {len(trials)} trials do). Check the key and the speakers.",
            tolerated=True,
        )


def _check_task(task: Task, findings: Findings) -> None:
    for part in ("background", "enrol", "test", *(["impostors"] if task.has("impostors") else [])):
        with findings.noting():
            _check_data_dir(getattr(task, part), findings, needs_genders=part != "test")
    findings.read(task, "models", "models", Task)
    findings.read(task, "trials", "trials", lambda copy: Task(copy, task.columns))
    for kind in ("model", "utterance"):
        with findings.noting():
            _check_listed(task, findings, kind)
    for check in (_check_models, _check_labels):
        with findings.noting():
            check(task, findings)
    with findings.noting():
        origins = Origins(task)
        _check_shared_ids(task, findings, origins.files)
        for allowed, leak in find_leaks(task, origins):
            findings.add(leak, allowed)
        counts = [int((task.trials.labels == label).sum()) for label in (TARGET, NONTARGET, UNLABELLED)]
        findings.summary = f"{len(task.models)} models, {counts[0]} target and {counts[1]} non-target trials"
        findings.summary += f", {counts[2]} unlabelled" if counts[2] else ""


def validate(task: Task, checks: Checks) -> Findings:
    """Check a task, or the data directory that is given in its place."""
    findings = Findings(checks)
    if is_task(task.path):
        _check_task(task, findings)
    else:
        _check_data_dir(DataDir(task.path), findings)
    return findings
