"""The stages that fit kernels and write their blocks."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from sv.archive import records
from sv.archive.coverage import enrolled_models, scorable_trials, training_utterances
from sv.archive.features import Features, Vectors
from sv.archive.files import Archive, Archives, attribute, open_kind, reading
from sv.archive.output import Output
from sv.corpus.data_dir import DataDir
from sv.corpus.draws import balanced
from sv.corpus.task import Task
from sv.digests import digest
from sv.errors import DataError, some
from sv.gmm.archives import gmms_of_level, identity, read_ubm
from sv.kernels.archives import StoredKernel, write_block
from sv.kernels.base import FEATURES, GMMS, TEXT, VECTORS, Examples, Fitting, Kind
from sv.kernels.blocks import Block, Panel
from sv.kernels.building import Enrolment, build_blocks
from sv.kernels.catalogue import MODULES, kind_named
from sv.kernels.fitted import Fitted, Impostors, fit
from sv.kernels.operations import Operations, operate

INPUT_KINDS = ("gmm", FEATURES, GMMS, VECTORS)
STATE_KINDS = ("fitted-kernel", "kernel")


class Transcripts(dict[str, list[str]]):
    noun = "text files"

    def __init__(self, parts: Iterable[DataDir]) -> None:
        for data in parts:
            if not data.has("text"):
                raise DataError(f"{data.path} has no text file. Add one, or give a UBM and features to tokenise.")
            for name, line in data.transcripts.items():
                if self.setdefault(name, line.split()) != line.split():
                    raise DataError(f"{data.path / 'text'}: '{name}' has other words in another text file. Keep one.")


def open_examples(kind: Kind, reads: str, inputs: Archives, parts: Iterable[DataDir]) -> tuple[Examples, str | None]:
    """Return what a kind reads, and a digest of how that was made, where the archives say."""
    used = {reads, *STATE_KINDS, *(["gmm"] if reads in (FEATURES, GMMS) else []), *([GMMS] if kind.per_target else [])}
    for archive in inputs.all:
        if archive.kind not in used:
            raise DataError(
                f"{archive.name} is of kind '{archive.kind}', which the {kind.tag} kernel does not read. See --help."
            )
    spaces = sorted({archive.provenance.get("space", "") for archive in inputs.of(GMMS) + inputs.of(VECTORS)} - {""})
    space = digest(spaces) if spaces else None
    if reads == TEXT:
        return Examples(Transcripts(parts)), None
    if reads == VECTORS:
        if len(spaces) > 1:
            raise DataError(f"{Vectors(inputs.of(VECTORS)).name} come from different extractors. Use one for all.")
        return Examples(Vectors(inputs.some(VECTORS))), space
    if reads == GMMS:
        gmms = gmms_of_level(inputs, "utterance")
        remedy = "Adapt them all from one UBM" + (", or pass --mixed-ubms." if hasattr(kind, "mixed_ubms") else ".")
        return Examples(gmms, list(gmms.ubms.values()) if kind.mixes_ubms else [gmms.only_ubm(remedy)]), space
    features = Features(inputs.some(FEATURES))
    if kind.per_target:
        models = gmms_of_level(inputs, "model")
        features.require_dim(models.only_ubm().dim, models.name)
        return Examples(features, [models.only_ubm()], models), space
    return Examples(features, [read_ubm(inputs.one("gmm"), features)] if inputs.of("gmm") else []), None


def read_fitted(archive: Archive) -> Fitted:
    """Read a stored state, after importing the modules that define its records."""
    import sv.kernels.compensated  # noqa: F401

    with reading(archive.name):
        tag = attribute(archive.files[0]["state/kind"], "type")
    if tag in MODULES:
        kind_named(tag)
    return records.load(archive.files[0], "state", Fitted)


def open_fitted(paths: Sequence[Path], parts: Iterable[DataDir]) -> tuple[Fitted, Examples]:
    """Return the stored kernel among the inputs, and the examples, which must be like those it was fitted on."""
    inputs = Archives(paths, *STATE_KINDS, *INPUT_KINDS)
    state = inputs.one("kernel" if inputs.of("kernel") and not inputs.of("fitted-kernel") else "fitted-kernel")
    fitted = read_fitted(state)
    examples, space = open_examples(fitted.kind, fitted.reads, inputs, parts)
    for what, same in (
        ("front end", None in (fitted.frontend, inputs.frontend) or fitted.frontend == inputs.frontend),
        ("UBM", {identity(ubm) for ubm in examples.ubms} <= set(fitted.ubms)),
        ("adaptation or extractor", None in (fitted.space, space) or fitted.space == space),
    ):
        if not same:
            raise DataError(
                f"{state.name} was fitted with another {what} than these inputs have. Fit it again on them."
            )
    if fitted.reads == FEATURES and isinstance(examples.items, Features):
        examples.items.require_dim(fitted.dim, state.name)
    return fitted, examples


def write_kernel(fitted: Fitted, blocks: Iterable[tuple[Block, Iterable[Panel]]] | None, output: Output) -> None:
    """Write a kernel's state and its blocks or, for None, the state alone."""
    with output.archive("fitted-kernel" if blocks is None else "kernel") as file:
        records.save(file, "state", fitted)
        if blocks is not None:
            group = file.create_group("blocks")
            for index, (block, panels) in enumerate(blocks):
                write_block(group.create_group(str(index)), block, panels)


def _models(task: Task, kind: Kind, examples: Examples, skip_missing: bool) -> dict[str, Enrolment]:
    place = task.models_path
    speakers = {model: task.model_speakers(model) for model in task.models}
    present = enrolled_models(task.models, examples.items, place, skip_missing)
    unadapted = [model for model in present if kind.per_target and model not in examples.models]
    if unadapted and not skip_missing:
        raise DataError(
            f"{place}: there is no GMM for model {some(unadapted)}. Run map-adapt with --models on this task."
        )
    return {model: Enrolment(names, speakers[model]) for model, names in present.items() if model not in unadapted}


def compute_kernel(
    kind: Kind,
    task: Task,
    paths: Sequence[Path],
    choice: Impostors,
    operations: Operations,
    skip_missing: bool,
    output: Output,
    fit_only: bool = False,
) -> None:
    """Fit a kernel on a task's impostors, and apply it to the task's models and trials."""
    inputs = Archives(paths, *INPUT_KINDS)
    data = task.enrol if choice.impostors == "enrol" else task.impostors
    reads = kind.reads[0] if paths else kind.reads[-1]
    examples, space = open_examples(kind, reads, inputs, [data] if fit_only else [data, task.enrol, task.test])
    present = training_utterances(data.ids, examples.items, data.path, skip_missing)
    impostors = balanced({name: data.speakers[name] for name in present}, choice.max_impostors, choice.seed)
    models: Mapping[str, Enrolment] = {}
    if not fit_only:
        models = _models(task, kind, examples, skip_missing)
        trials = scorable_trials(task.trials, models, examples.items, skip_missing)
    fitting = Fitting(examples, impostors, [data.speakers[name] for name in impostors], list(models or examples.models))
    fitted = fit(kind, fitting, reads, inputs.frontend, space).then(operations.chosen())
    blocks = None if fit_only else build_blocks(fitted, examples, models, trials, output.shard, fitting.points)
    write_kernel(fitted, blocks, output)


def apply_kernel(task: Task, paths: Sequence[Path], operations: Operations, skip_missing: bool, output: Output) -> None:
    """Apply a stored kernel to a task's models and trials, with the impostors that it was fitted on."""
    fitted, examples = open_fitted(paths, task.parts().values())
    if missing := [name for name in fitted.impostors if name not in examples.items]:
        raise DataError(
            f"the kernel's impostors {some(missing)} are in none of the inputs. Add the background's archive."
        )
    fitted = fitted.then(operations.chosen())
    models = _models(task, fitted.kind, examples, skip_missing)
    trials = scorable_trials(task.trials, models, examples.items, skip_missing)
    write_kernel(fitted, build_blocks(fitted, examples, models, trials, output.shard), output)


def transform_kernel(path: Path, operations: Operations, output: Output) -> None:
    """Apply more operations to a kernel's blocks, without mapping any utterance again."""
    archive = open_kind(path, "kernel")

    def convert(stored: Any) -> tuple[Block, Iterable[Panel]]:
        block, apply = operate(operations.chosen(), stored.block())
        return block, map(apply, stored.panels())

    blocks = map(convert, StoredKernel(archive).blocks)
    write_kernel(read_fitted(archive).then(operations.chosen()), blocks, output.following(archive))
