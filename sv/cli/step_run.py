"""Running the stage of a step that is not done yet: in this process, or as a job array."""

import logging
import os
import resource
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from sv.cli.main import announce, group
from sv.cli.stage import Stage, chosen_options, named_inputs, stage_name
from sv.digests import file_digest
from sv.errors import DataError
from sv.files import locked, remove
from sv.jobs.calls import Call
from sv.jobs.runners import Runner
from sv.jobs.shards import WHOLE
from sv.jobs.steps import Step
from sv.progress import log

OUTPUT_NAMES = {"scores": "scores.txt", "task": "task", "gmm": "ubm.h5", "adapted-gmms": "gmms.h5"}


def _parse(words: Sequence[str]) -> tuple[Stage, click.Context]:
    command: click.Command = group
    ctx, rest = click.Context(group, info_name="sv"), list(words)
    while isinstance(command, click.Group) and rest:
        name, found, rest = command.resolve_command(ctx, rest)
        assert found is not None
        command, ctx = found, click.Context(found, ctx, name)
    if not isinstance(command, Stage) or not command.writes:
        raise click.UsageError(f"'{words[0]}' is not a stage that writes an output.")
    return command, command.make_context(ctx.info_name, rest, ctx.parent)


def _invoke(*words: object) -> None:
    command, ctx = _parse([str(word) for word in words])
    with ctx:
        command.invoke(ctx)


def parse_call(arguments: Sequence[str], flags: Sequence[str]) -> Call:
    """Parse a stage's arguments, with those of the flags that it has."""
    offered = {name for param in _parse([*arguments, "output"])[0].params for name in param.opts}
    words = [*arguments, *(f"--{each}" for each in flags if f"--{each.partition('=')[0]}" in offered)]
    ctx = _parse([*words, "output"])[1]
    if ctx.params.get("shard", WHOLE) != WHOLE:
        raise click.UsageError("a step is always whole. Leave --shard out, and give --nj to split the work.")
    config = {str(path): file_digest(path) for path in [ctx.params["config"]] if path}
    return Call(stage_name(ctx), words, chosen_options(ctx), named_inputs(ctx), config)


def _train_ubm(call: Call, output: Path, runner: Runner) -> None:
    """Grow the model here, on its samples, and run each full pass as an array."""
    folder, passes = output.parent / "jobs", call.options["passes"]
    models = [*(folder / f"ubm{index}.h5" for index in range(passes)), output]
    if not models[0].exists():
        _invoke(*call.words, "--passes", 0, models[0])
    for index in range(passes):
        if not models[index + 1].exists():
            words = ["accumulate-stats", str(models[index]), *call.inputs["paths"][1]]
            files = runner.run(words, folder / f"pass{index + 1}", ".h5")
            _invoke("update-ubm", "--variance-floor", call.options["variance_floor"], *files, models[index + 1])


def _write(call: Call, stage: Stage, kind: str, output: Path, runner: Runner | None, threads: int) -> None:
    from sv.archive.merge import MERGED_KINDS

    if runner and call.stage == "train-ubm":
        _train_ubm(call, output, runner)
    elif runner and stage.shards and kind in MERGED_KINDS:
        _invoke("merge", "--overwrite", *runner.run(call.words, output.parent / "jobs", output.suffix), output)
    else:
        _invoke(*call.words, *(["--threads", threads] if threads and stage.threads else []), "--overwrite", output)


@contextmanager
def _logging_to(path: Path, name: str) -> Iterator[None]:
    handler = logging.FileHandler(path, "w", "utf-8", errors="backslashreplace")
    # On a full disk the stage's own message must not drown in the log's tracebacks.
    logging.raiseExceptions = False
    log.addHandler(handler)
    announce(name)
    try:
        yield
    finally:
        log.removeHandler(handler)
        with suppress(OSError):
            handler.close()


def _cost(seconds: float) -> dict[str, float]:
    both = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    peak = max(each.ru_maxrss for each in both) / (2**20 if sys.platform == "darwin" else 2**10)
    cpu = sum(each.ru_utime + each.ru_stime for each in both)
    return {"seconds": round(seconds, 2), "cpu_seconds": round(cpu, 2), "peak_mb": round(peak)}


def _finish(step: Step, call: Call, output: Path, seconds: float) -> None:
    real = {path: Path(os.path.realpath(path)) for _, paths in call.inputs.values() for path in paths}
    kept = {path: at.relative_to(step.work) if at.is_relative_to(step.work) else at for path, at in real.items()}
    inputs = {name: [str(kept[path]) for path in paths] for name, (_, paths) in call.inputs.items()}
    command = ["sv", *(str(real[word]) if word in real and os.path.exists(word) else word for word in call.words)]
    record = {"stage": call.stage, "options": call.options, "inputs": inputs, "output": output.name}
    step.finish(record | {"command": [*command, str(output)]} | _cost(seconds))


def run_step(step: Step, call: Call, jobs: int, cmd: str, threads: int) -> None:
    """Make a step's output and its record, unless another run does so first."""
    runner = Runner.parse(cmd, jobs, threads) if jobs > 1 or cmd else None
    step.folder.mkdir(parents=True, exist_ok=True)
    with locked(step.folder / "lock") as alone:
        if step.done():
            return
        stage, ctx = _parse([*call.words, "output"])
        kind = str(stage.kind(ctx))
        output = step.folder / OUTPUT_NAMES.get(kind, f"{kind}.h5")
        if alone:
            remove(output)
        with _logging_to(step.folder / "log", call.stage):
            started = time.monotonic()
            try:
                _write(call, stage, kind, output, runner, threads)
            except (DataError, OSError):
                # Without locks another run may have got there first, and an output that has its name is whole.
                if alone or not output.exists():
                    raise
            _finish(step, call, output, time.monotonic() - started)
            log.info("done in %.1f s", time.monotonic() - started)
        if alone:
            # The shards have been merged, and only the jobs' scripts and logs are still of use.
            for pattern in ("*.h5", "*.txt", ".*"):
                for shard in list((step.folder / "jobs").rglob(pattern)):
                    remove(shard)
