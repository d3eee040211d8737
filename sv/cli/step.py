"""Finding a step. Recipes call this at every line, so a finished one loads neither its stage nor NumPy."""

import os
from contextlib import suppress
from pathlib import Path

import click

from sv.cli.main import announce
from sv.corpus.fingerprints import fingerprints
from sv.digests import digest, file_digest, sample_digest
from sv.jobs.calls import Call, remembered
from sv.jobs.steps import Step, code_version

LARGE_FILE = 2**26


def _of_file(path: Path) -> str:
    found = path.stat()
    return file_digest(path) if found.st_size < LARGE_FILE else digest(sample_digest(path), found.st_mtime_ns)


def _within_step(path: Path) -> str | None:
    step = Step.holding(path)
    return str(path.resolve().relative_to(step.folder.parent)) if step else None


def _settled(word: str) -> str:
    """Follow a link to a step's output, since the links that recipes make are named anew in each run."""
    return os.path.realpath(word) if os.path.isabs(word) and os.path.islink(word) and _within_step(Path(word)) else word


def _link(output: Path, folder: Path, name: str) -> None:
    """Link an output under a plain name, numbered if a system has several. `folder` lies two below the work folder."""
    folder.mkdir(parents=True, exist_ok=True)
    target = Path("../..", *output.parts[-3:])
    for number in range(1, 10000):
        link = folder / f"{name}{f'-{number}' if number > 1 else ''}{output.suffix}"
        with suppress(FileExistsError):
            link.symlink_to(target)
        if link.is_symlink() and link.readlink() == target:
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
    work, words = work.resolve(), [_settled(word) for word in arguments]
    version = code_version(f"sv.cli.{words[0].replace('-', '_')}")

    def parse() -> Call:
        from sv.cli.step_run import parse_call

        return parse_call(words, flags)

    call = remembered(work, [words, flags, version], parse)
    key = digest(call.stage, call.options, fingerprints(call.inputs, _of_file, _within_step), version)
    step = Step(work / "steps" / f"{call.stage.replace(' ', '-')}-{key}")
    if not step.done():
        from sv.cli.step_run import run_step

        run_step(step, call, nj, cmd, threads)
    output = step.output
    if links:
        per_model = call.stage == "map-adapt" and "models" in call.inputs
        _link(output, links, "models" if per_model else {"scores": "partial-scores"}.get(output.stem, output.stem))
    click.echo(output)
