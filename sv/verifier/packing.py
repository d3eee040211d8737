"""Reading a finished system out of a work folder, step by step, into the records that a verifier stores."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from sv.archive import records
from sv.archive.features import Features
from sv.archive.files import Archives, open_file, open_kind
from sv.arrays import FloatArray
from sv.classifiers.frame_svm import FrameBackground
from sv.classifiers.machines import Machines, Weighting, match_kernels, open_kernels, read_weights
from sv.classifiers.rvm import Rvm
from sv.classifiers.svm import Svm
from sv.corpus.scores import read_scores
from sv.corpus.task import Task
from sv.corpus.trials import make_trials
from sv.digests import digest
from sv.errors import DataError
from sv.frontend.cepstra import Extractor
from sv.frontend.expansion import Expansion
from sv.frontend.normalise import Standardise, Warp
from sv.frontend.pca import read_transform
from sv.frontend.prosody import Syllables
from sv.frontend.settings import Lpcc, Mfcc, Plp, Speech
from sv.gmm.archives import AdaptedGmms
from sv.gmm.settings import Adaptation
from sv.jobs.steps import Step
from sv.kernels.base import FEATURES, GMMS, TEXT, VECTORS
from sv.kernels.compute import open_examples, read_fitted
from sv.progress import progress
from sv.records import Record, Settings
from sv.scoring.fuse import read_fusion
from sv.scoring.normalisation import Normalisation
from sv.scoring.normalise import cohort_of
from sv.subspace import ivector
from sv.subspace.jfa import Jfa
from sv.subspace.plda import Plda
from sv.threads import ordered_map
from sv.verifier.cohorts import CohortFrames, CohortModels, Normalised
from sv.verifier.factors import Factors, JfaSystem, VectorSystem
from sv.verifier.frames import FrameSystem
from sv.verifier.gmms import Adapter, GmmSystem
from sv.verifier.kernels import KernelSystem, Part, Training, impostor_data
from sv.verifier.recordings import FrontEnd, Items, Recording
from sv.verifier.store import Background
from sv.verifier.systems import ByGender, Fused, Person, System

R = TypeVar("R", bound=Record)
S = TypeVar("S", bound=Settings)


class Made:
    """A file in a work folder, and the step that made it."""

    def __init__(self, path: Path) -> None:
        step = Step.holding(path)
        if step is None:
            raise unpackable(f"{path} was not made from audio by a recipe's steps")
        self.path, self.step, record = path, step, step.record()
        self.stage, self.options, self.inputs = record["stage"], record["options"], step.inputs()

    def settings(self, kind: type[S]) -> S:
        given = {name: value for name, value in self.options.items() if name in vars(kind)["__match_args__"]}
        return kind(**{name: tuple(value) if isinstance(value, list) else value for name, value in given.items()})

    def of_kind(self, *kinds: str) -> list[Path]:
        """Return the input archives of some kinds."""
        paths = (path for role in ("paths", "path", "transform") for path in self.inputs.get(role, []))
        return [path for path in paths if open_file(path).kind in kinds]

    def state(self, record: type[R], *kinds: str) -> R:
        return records.load(open_file(self.of_kind(*kinds)[0]).files[0], "state", record)

    def derivation(self, name: str) -> dict[str, Any]:
        """Return the options of the `derive-task` of this kind that its tasks went through, if there is one."""
        before = (step.record() for step in self.step.history())
        return next((each["options"] for each in before if each["stage"] == f"derive-task {name}"), {})


def unpackable(cause: str, remedy: str = "Pack another system.") -> DataError:
    return DataError(f"this system cannot be packed: {cause}. {remedy}")


def _same(records: Iterable[Any], made: Made) -> Any:
    distinct = {digest(record): record for record in records}
    if len(distinct) != 1:
        raise unpackable(f"the inputs of {made.step.folder.name} were not all made from audio in one way")
    return distinct.popitem()[1]


ANALYSES: dict[str, Callable[[Made], Any]] = {
    "extract-plp": lambda made: Extractor(made.settings(Plp), made.settings(Speech)),
    "extract-mfcc": lambda made: Extractor(made.settings(Mfcc), made.settings(Speech)),
    "extract-lpcc": lambda made: Extractor(made.settings(Lpcc), made.settings(Speech)),
    "extract-prosody": lambda made: made.settings(Syllables),
}
FRAME_STEPS: dict[str, Callable[[Made], Any]] = {
    "expand-frames": lambda made: made.settings(Expansion),
    "warp": lambda made: made.settings(Warp),
    "normalise-features": lambda made: made.settings(Standardise),
    "apply-transform": lambda made: read_transform(open_file(made.of_kind("transform")[0]).files[0]),
}
TRAINERS: dict[str, type[Settings]] = {"train-svm": Svm, "train-rvm": Rvm}


class _Lazily(Mapping[str, FloatArray]):
    """One utterance of the work folder, under each front end."""

    def __init__(self, name: str, tables: Mapping[str, Features]) -> None:
        self.name, self.tables = name, tables

    def __getitem__(self, key: str) -> FloatArray:
        return self.tables[key][self.name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.tables)

    def __len__(self) -> int:
        return len(self.tables)


class Packer:
    def __init__(self, background: Background) -> None:
        self.background = background
        # The front ends of the system being read, and the archives that hold whole utterances under each.
        self.frontends: dict[str, tuple[FrontEnd, set[Path]]] = {}
        self._chains: dict[Path, tuple[FrontEnd, set[Path]]] = {}

    def _chain(self, path: Path) -> tuple[FrontEnd, set[Path]]:
        if path not in self._chains:
            made = Made(path)
            if made.stage in ANALYSES:
                self._chains[path] = FrontEnd(ANALYSES[made.stage](made), ()), {path}
            elif made.stage in FRAME_STEPS:
                before = self._chain(made.of_kind(FEATURES)[0])[0]
                self._chains[path] = FrontEnd(before.analysis, (*before.steps, FRAME_STEPS[made.stage](made))), {path}
            elif made.stage == "select-features":
                frontends, wholes = zip(*map(self._chain, made.of_kind(FEATURES)), strict=True)
                self._chains[path] = _same(frontends, made), set().union(*wholes)
            else:
                raise unpackable(f"a verifier cannot repeat the stage {made.stage}")
        return self._chains[path]

    def _items_of(self, path: Path) -> tuple[FrontEnd, Any]:
        if open_file(path).kind == FEATURES:
            frontend, wholes = self._chain(path)
            self.frontends.setdefault(frontend.key, (frontend, set()))[1].update(wholes)
            return frontend, None
        made = Made(path)
        frontend = _same((self._items_of(each)[0] for each in made.of_kind(FEATURES)), made)
        if made.stage == "map-adapt":
            return frontend, Adapter(AdaptedGmms([open_file(path)]).only_ubm(), made.settings(Adaptation))
        if made.stage == "extract-vectors":
            return frontend, Factors(made.state(ivector.Extractor, "ivector-extractor", "jfa"))
        raise unpackable(f"a verifier cannot repeat the stage {made.stage}")

    def items(self, made: Made, kind: str) -> Items:
        """Return how a recording becomes what a step's inputs of one kind hold."""
        parts = tuple(sorted(set(made.derivation("partition").get("parts", [1]))))
        frontend, convert = _same(map(self._items_of, made.of_kind(kind)), made)
        return Items(frontend, convert, parts)

    def features(self, key: str) -> Features:
        return Features(Archives(sorted(self.frontends[key][1])).all)

    def _part(self, path: Path) -> Part:
        made, fitted = Made(path), read_fitted(open_kind(path, "kernel"))
        while made.stage == "transform-kernel":
            made = Made(made.inputs["path"][0])
        if fitted.reads == TEXT:
            raise unpackable("its tokens come from transcripts, which new recordings lack")
        if fitted.kind.ties_models:
            raise unpackable("its one SVM was trained on the task's own speakers", "Run it with tied=0.")
        items = self.items(made, fitted.reads)
        adapter = self.items(made, GMMS).convert if fitted.kind.per_target else None
        examples = open_examples(fitted.kind, fitted.reads, Archives(made.inputs["paths"]), [])[0]
        return Part(items, fitted, self.background.add(impostor_data(fitted, examples)), adapter)

    def _machines(self, scoring: Made) -> System:
        made = Made(scoring.of_kind("svms")[0])
        inputs, machines = Archives(made.inputs["paths"]), Machines(open_file(made.path))
        combination, weights = read_weights(inputs, made.settings(Weighting))
        training = Training(made.settings(TRAINERS[made.stage]), combination.normalise, weights.get("*"))
        if training.weights is None:
            learnt = Made(made.of_kind("kernel-weights")[0])
            zeta = float(open_file(learnt.path).files[0].attrs["zeta"])
            training = Training(training.trainer, training.normalise, None, zeta, learnt.options["tolerance"])
        kernels = match_kernels(machines.kernels, open_kernels(inputs), machines.name)
        return KernelSystem(tuple(self._part(Path(kernel.name)) for kernel in kernels), self.background.add(training))

    def _score(self, made: Made) -> System:
        if made.of_kind("svms"):
            return self._machines(made)
        if made.of_kind(GMMS):
            adapter = self.items(made, GMMS).convert
            return GmmSystem(self.items(made, FEATURES), adapter, made.options["top"])
        if made.of_kind("frame-svms"):
            return FrameSystem(self.items(made, FEATURES), made.state(FrameBackground, "frame-svms"))
        if made.of_kind("jfa"):
            return JfaSystem(self.items(made, FEATURES), made.state(Jfa, "jfa"), made.options["integrate_speaker"])
        if made.of_kind(VECTORS):
            return VectorSystem(self.items(made, VECTORS), made.state(Plda, "plda") if made.of_kind("plda") else None)
        raise unpackable(f"a verifier cannot repeat {made.step.folder.name}")

    def _fuse(self, made: Made) -> System:
        if "key" in made.inputs:
            raise unpackable(
                "its fusion was trained on the trials that it scored, and left no weights",
                "Fuse with given weights, or with those of train-fusion.",
            )
        members = tuple(map(self.system, made.inputs["paths"]))
        if "fusion" in made.inputs:
            fusion = read_fusion(made.inputs["fusion"][0])
            return Fused(members, fusion.weights, fusion.offset)
        return Fused(
            members, np.array(made.options["weights"] or [1 / len(members)] * len(members)), made.options["offset"]
        )

    def _merge(self, made: Made) -> System:
        genders = {Made(path).derivation("gender").get("gender"): path for path in made.inputs["paths"]}
        if None in genders or len(genders) < len(made.inputs["paths"]):
            raise unpackable("it merges scores that are not those of one gender each")
        return ByGender({str(gender): self.system(path) for gender, path in genders.items()})

    def _normalise(self, made: Made) -> System:
        inner, settings, task = Packer(self.background), made.settings(Normalisation), Task(made.inputs["task"][0])
        (path,) = (path for role, paths in made.inputs.items() if role != "task" for path in paths)
        member, raw, cohort = inner.system(path), read_scores(path), cohort_of(task)
        tables = {key: inner.features(key) for key in inner.frontends}
        for key, (frontend, wholes) in inner.frontends.items():
            self.frontends.setdefault(key, (frontend, set()))[1].update(wholes)

        def present(names: Sequence[str]) -> list[str]:
            return [name for name in names if all(name in table for table in tables.values())]

        def enrol(model: str) -> Any:
            recordings = [
                Recording(name, _Lazily(name, tables), session=task.enrol.sessions[name])
                for name in present(task.models[model])
            ]
            return member.enrol(self.background, Person(min(task.model_speakers(model))), recordings)

        models = [model for model in cohort.models if settings.needs_models and present(task.models[model])]
        utterances = present(cohort.utterances) if settings.needs_utterances else []
        scores = None
        if models and utterances:
            # A pair of one speaker has no score, and is never read.
            scores = np.nan_to_num(raw.of(make_trials((model, name) for model in models for name in utterances)))
            scores = scores.reshape(len(models), -1)
        enrolled = tuple(progress(ordered_map(enrol, models), len(models), "cohort models"))
        return Normalised(
            member,
            settings,
            self.background.add(
                CohortModels(enrolled, tuple(min(task.model_speakers(each)) for each in models), scores)
            ),
            self.background.add(CohortFrames(tuple(dict(_Lazily(name, tables)) for name in utterances))),
            tuple(task.background.speakers[name] for name in utterances),
            tuple(task.test.channels[name] for name in utterances if settings.method == "h"),
        )

    def system(self, scores: Path) -> System:
        """Return the system that wrote a score file."""
        made = Made(scores)
        readers = {"score": self._score, "fuse": self._fuse, "merge": self._merge, "normalise-scores": self._normalise}
        if made.stage not in readers:
            raise unpackable(f"its scores come from {made.stage}, which leaves nothing to score new recordings with")
        return readers[made.stage](made)
