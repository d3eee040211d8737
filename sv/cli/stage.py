"""What every stage does around its one library call: configuration, threads, provenance and a safe output."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import sv
from sv.cli.options import Decorator, Input, parse_shard, read_config
from sv.digests import digest, file_digest
from sv.jobs.shards import WHOLE
from sv.threads import set_threads

# Options that change how a result is reached, and not the result.
INCIDENTAL = ("config", "threads", "shard", "overwrite", "output")
# The kind of a stage that writes whatever kind it reads.
LIKE_INPUT = "like-input"


def stage_name(ctx: click.Context) -> str:
    """Return the words after `sv`, such as 'compute-kernel fisher'."""
    return ctx.command_path.removeprefix("sv ")


def named_inputs(ctx: click.Context) -> dict[str, tuple[str, list[str]]]:
    """Return the role and the paths of each argument or option that names inputs."""
    found = {}
    for param in ctx.command.params:
        if isinstance(param.type, Input) and (value := ctx.params.get(str(param.name))):
            found[str(param.name)] = param.type.role, [*map(str, value if isinstance(value, tuple) else [value])]
    return found


def input_paths(ctx: click.Context) -> list[Path]:
    """Return the paths of all the inputs."""
    return [Path(path) for _, paths in named_inputs(ctx).values() for path in paths]


def chosen_options(ctx: click.Context) -> dict[str, Any]:
    """Return every option that bears on the result, defaults included."""
    files = {param.name for param in ctx.command.params if isinstance(param.type, Input)}
    return {name: value for name, value in sorted(ctx.params.items()) if name not in files and name not in INCIDENTAL}


def _fingerprint(path: Path) -> str:
    from sv.archive.files import is_hdf5, open_file

    return open_file(path).fingerprint() if is_hdf5(path) else file_digest(path)


class Stage(click.Command):
    """A command whose parameters say what it reads and writes, so that `sv step` can cache and shard it."""

    def __init__(
        self,
        *args: Any,
        writes: str | Callable[[dict[str, Any]], str] | None,
        threads: bool,
        shards: bool,
        config: Callable[[], str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self.writes, self.threads, self.shards = writes, threads, shards
        # Click would rewrap an example across lines.
        self.help = re.sub(r"(?m)^(\s*)(Examples?:)", "\\1\b\n\\1\\2", self.help or "")
        add = self.params.append
        if shards:
            meaning = "Do only share I of N of the work. The shards of an archive read as one."
            add(click.Option(["--shard"], default="1/1", metavar="I/N", callback=parse_shard, help=meaning))
        if threads:
            meaning = "Threads to use.  [default: the CPUs that this process may use]"
            add(click.Option(["--threads"], type=click.IntRange(1, 1024), metavar="N", help=meaning))
        if writes:
            add(
                click.Option(["--overwrite"], is_flag=True, help="Replace the output even if it is of an input's kind.")
            )
        meaning = "Read options from a file with one --name=value per line."
        add(
            click.Option(
                ["--config"],
                type=click.Path(path_type=Path),
                default=config,
                is_eager=True,
                callback=read_config,
                help=meaning,
            )
        )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Accept Kaldi's --flag=true and --flag=false as well."""
        flags = {
            each.opts[0]: each.secondary_opts for each in self.params if isinstance(each, click.Option) and each.is_flag
        }
        words: list[str] = []
        for word in args:
            name, _, value = word.partition("=")
            if name in flags and value.lower() in ("true", "false"):
                words += [name] if value.lower() == "true" else flags[name]
            else:
                words.append(word)
        ctx.meta["arguments"] = list(args)
        return super().parse_args(ctx, words)

    def kind(self, ctx: click.Context) -> str | None:
        """Return the kind of file that this call writes."""
        kind = self.writes(ctx.params) if callable(self.writes) else self.writes
        if kind == LIKE_INPUT:
            from sv.archive.output import SCORES, kind_of

            return kind_of(input_paths(ctx)[0]) or SCORES
        return kind

    def _output(self, ctx: click.Context, kind: str) -> Any:
        from sv.archive.output import SCORES, STANDARD_OUTPUT, TASK, Output
        from sv.corpus.fingerprints import fingerprints

        provenance: dict[str, Any] = {"stage": stage_name(ctx), "options": chosen_options(ctx)}
        if kind not in (SCORES, TASK):
            provenance["inputs"] = fingerprints(named_inputs(ctx), _fingerprint)
            provenance |= {
                "fingerprint": digest(provenance),
                "arguments": ctx.meta["arguments"],
                "version": sv.__version__,
            }
        output = Output(ctx.params["output"], provenance, ctx.params.get("shard", WHOLE))
        if output.path == STANDARD_OUTPUT and kind != SCORES:
            raise click.UsageError("only scores can go to standard output. Name a file to write.")
        output.protect(kind, input_paths(ctx), ctx.params["overwrite"])
        return output

    def invoke(self, ctx: click.Context) -> Any:
        assert self.callback is not None
        set_threads(ctx.params.get("threads") or 0)
        given = {name: value for name, value in ctx.params.items() if name not in INCIDENTAL}
        if given.get("task") is not None:
            from sv.corpus.task import Task

            given["task"] = Task(given["task"], given.get("columns") or ())
        for name, (settings, names) in getattr(self.callback, "settings", {}).items():
            given[name] = settings(**{each: given.pop(each) for each in names})
        if "task" in given:
            given.pop("columns", None)
        if kind := self.kind(ctx):
            given["output"] = self._output(ctx, kind)
        elif "output" in ctx.params:
            given["output"] = ctx.params["output"]
        return self.callback(**given)


def stage(
    writes: str | Callable[[dict[str, Any]], str] | None = None,
    threads: bool = False,
    shards: bool = False,
    **attributes: Any,
) -> Decorator:
    """Make a function a stage. `writes` is the kind of its `output`, which it then gets as an `Output`."""
    return click.command(cls=Stage, writes=writes, threads=threads or shards, shards=shards, **attributes)
