import logging
import os
import resource
import shlex
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click

from sv.cli.main import announce, group
from sv.cli.stage import Stage, chosen_options, fingerprints, input_paths, stage_name
from sv.digests import digest, file_digest, sample_digest
from sv.files import locked, remove
from sv.jobs.steps import RECORD, Step, code_version
from sv.progress import log
from sv.threads import thread_count

SV = [sys.executable, "-P", "-m", "sv"]
LARGE_FILE = 2**26
PLAIN_NAMES = {"gmm": "ubm", "adapted-gmms": "gmms"}


def _parse(words: Sequence[str]) -> tuple[Stage, click.Context]:
    command: click.Command = group
    ctx, rest = click.Context(group, info_name="sv"), list(words)
    while isinstance(command, click.Group) and rest:
        name, found, rest = command.resolve_command(ctx, rest)
        assert found is not None
        command = found
        ctx = (
            click.Context(command, ctx, name)
            if isinstance(command, click.Group)
            else command.make_context(name, list(rest), ctx)
        )
    if not isinstance(command, Stage) or not command.writes:
        raise click.UsageError(f"'{words[0]}' is not a stage that writes an output.")
    return command, ctx


def _invoke(words: Sequence[str]) -> None:
    command, ctx = _parse(words)
    with ctx:
        command.invoke(ctx)


def _of_file(path: Path) -> str:
    found = path.stat()
    return file_digest(path) if found.st_size < LARGE_FILE else digest(sample_digest(path), found.st_mtime_ns)


def _within_step(path: Path) -> str | None:
    step = Step.holding(path)
    return str(path.resolve().relative_to(step.folder.parent)) if step else None


def _shard(words: list[str], ctx: click.Context, output: Path, jobs: int, runner: list[str], threads: int) -> None:
    """Run a stage as a job array. A UBM grows here, and each of its full passes is an array."""
    from sv.jobs.arrays import run_shards

    folder, share = output.parent / "jobs", ["--threads", str(threads)]
    if stage_name(ctx) != "train-ubm":
        files = run_shards(runner, [*SV, *words, *share], folder, jobs, output.suffix, threads)
        _invoke(["merge", "--overwrite", *map(str, files), str(output)])
        return
    passes = ctx.params["passes"]
    models = [*(folder / f"ubm{index}.h5" for index in range(passes)), output]
    if not models[0].exists():
        _invoke([*words, "--passes", "0", str(models[0])])
    for index in range(passes):
        if not models[index + 1].exists():
            command = [*SV, "accumulate-stats", *share, str(models[index]), *map(str, ctx.params["paths"])]
            files = run_shards(runner, command, folder / f"pass{index + 1}", jobs, ".h5", threads)
            _invoke(
                [
                    "update-ubm",
                    f"--variance-floor={ctx.params['variance_floor']}",
                    *map(str, files),
                    str(models[index + 1]),
                ]
            )


def _usage() -> tuple[float, float, float]:
    both = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    peak = max(each.ru_maxrss for each in both) / (2**20 if sys.platform == "darwin" else 2**10)
    return time.monotonic(), sum(each.ru_utime + each.ru_stime for each in both), peak


def _link(output: Path, folder: Path, name: str) -> None:
    """Link an output under a plain name, numbered if a system has several. `folder` lies two below the work folder."""
    folder.mkdir(parents=True, exist_ok=True)
    target = Path("../..", *output.parts[-3:])
    for number in range(1, 10000):
        link = folder / f"{name}{f'-{number}' if number > 1 else ''}{output.suffix}"
        with suppress(FileExistsError):
            link.symlink_to(target)
        if link.readlink() == target:
            return


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--work", type=click.Path(path_type=Path), required=True, help="The work folder.")
@click.option("--nj", type=click.IntRange(1, 100000), default=1, help="Jobs to split a stage into, if it shards.")
@click.option("--cmd", default="", help="Job runner: local, slurm, or a command in Kaldi's convention.")
@click.option("--threads", type=click.IntRange(0), default=0, help="Threads for each job.")
@click.option("--flag", "flags", multiple=True, help="A flag such as skip-bad, passed to each stage that has it.")
@click.option(
    "--links", type=click.Path(path_type=Path), help="A folder WORK/systems/NAME in which to link the output."
)
@click.argument("arguments", nargs=-1, required=True, metavar="STAGE ARG...")
def command(
    work: Path, nj: int, cmd: str, threads: int, flags: tuple[str, ...], links: Path | None, arguments: tuple[str, ...]
) -> None:
    """Run a stage unless its result exists, and print the result's path.

    The output argument is left out. Its name is a hash of the stage's code, options and inputs, so systems share
    whatever they have in common. In a recipe, the shell function `step` calls this.

    \b
    Example: sv step --work exp train-ubm --components 64 feats.h5
    """
    announce(arguments[0])
    stage, ctx = _parse([*arguments, "output"])
    offered = {name for param in stage.params for name in param.opts}
    words = [*arguments, *(f"--{each}" for each in flags if f"--{each.partition('=')[0]}" in offered)]
    stage, ctx = _parse([*words, "output"])
    name, options = stage_name(ctx), chosen_options(ctx)
    version = code_version(f"sv.cli.{arguments[0].replace('-', '_')}")
    key = digest(name, options, fingerprints(ctx, _of_file, _within_step), version)
    work = work.resolve()
    step = Step(work / "steps" / f"{name.replace(' ', '-')}-{key}")

    def done() -> bool:
        return (step.folder / RECORD).exists() and step.output.exists()

    if not done():
        step.folder.mkdir(parents=True, exist_ok=True)
        with locked(step.folder / "lock") as alone:
            if not done():
                kind = str(stage.kind(ctx))
                output = step.folder / {"scores": "scores.txt", "task": "task"}.get(
                    kind, f"{PLAIN_NAMES.get(kind, kind)}.h5"
                )
                if alone:
                    remove(output)
                log.addHandler(logging.FileHandler(step.folder / "log", "w", "utf-8"))
                announce(name)
                started = _usage()[0]
                if (nj > 1 or cmd) and (name == "train-ubm" or (stage.shards and not options.get("fit_only"))):
                    runner = shlex.split(cmd) or ["local"]
                    each = threads or (max(1, thread_count() // nj) if runner[0] == "local" else 1)
                    runner[:1] = [*SV, f"run-{runner[0]}"] if runner[0] in ("local", "slurm") else runner[:1]
                    _shard(words, ctx, output, nj, runner, each)
                else:
                    share = ["--threads", str(threads)] if threads and stage.threads else []
                    _invoke([*words, *share, "--overwrite", str(output)])
                ended, cpu, peak = _usage()
                relative = {
                    role: [
                        str(path.relative_to(work) if path.is_relative_to(work) else path)
                        for path in map(Path.resolve, paths)
                    ]
                    for role, paths in input_paths(ctx).items()
                }
                record = {"stage": name, "options": options, "inputs": relative, "output": output.name}
                real = {str(path): os.path.realpath(path) for paths in input_paths(ctx).values() for path in paths}
                record["command"] = ["sv", *(real.get(word, word) for word in words), str(output)]
                step.finish(
                    record
                    | {"seconds": round(ended - started, 2), "cpu_seconds": round(cpu, 2), "peak_mb": round(peak)}
                )
                log.info("done in %.1f s", ended - started)
                if alone:
                    remove(step.folder / "jobs")
    if links:
        per_model = "models" if name == "map-adapt" and ctx.params["models"] else None
        _link(step.output, links, per_model or {"scores": "partial-scores"}.get(step.output.stem, step.output.stem))
    click.echo(step.output)
