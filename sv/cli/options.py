"""Options and arguments that stages share, and options made from `Settings`."""

import re
import types
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, get_args, get_origin

import click

from sv.jobs.shards import Shard
from sv.records import Settings, flag

Decorator = Callable[[Any], Any]
PLOT_FORMATS = (".png", ".pdf", ".svg")


class Input(click.Path):
    """A path that a stage reads. A missing one is bad data, and is reported where it is read."""

    def __init__(self, role: str = "file") -> None:
        # A source may be a Kaldi specifier or a command, which a Path would rewrite.
        super().__init__(path_type=str if role == "source" else Path, readable=False)
        self.role = role


class Commas(click.ParamType):
    name = "list"

    def __init__(self, item: type) -> None:
        self.item = item

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isinstance(value, tuple | list):
            return tuple(value)
        try:
            return tuple(self.item(each.strip()) for each in value.split(",")) if value else ()
        except ValueError:
            self.fail(f"'{value}' is not a list of numbers with commas between.", param, ctx)


class PlotFile(click.Path):
    def __init__(self) -> None:
        super().__init__(path_type=Path, dir_okay=False)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if Path(value).suffix.lower() not in PLOT_FORMATS:
            self.fail(f"'{value}' must end in {', '.join(PLOT_FORMATS)}.", param, ctx)
        return super().convert(value, param, ctx)


def _option(field: Any) -> click.Option:
    kind, name, choices = field.type, flag(field.name), field.metadata["choices"]
    if isinstance(kind, types.UnionType):
        kind = get_args(kind)[0]
    meaning, default = field.metadata["help"], field.default
    if kind is bool:
        return click.Option(
            [f"{name}/--no-{name[2:]}", field.name], default=default, help=meaning, show_default=default
        )
    if get_origin(kind) is tuple:
        meaning += f" Any of: {', '.join(choices)}." if choices else ""
        text = None if default is None else ",".join(map(str, default))
        return click.Option(
            [name, field.name], type=Commas(get_args(kind)[0]), default=text, help=meaning, show_default=bool(text)
        )
    kind = click.Choice(choices) if choices else kind
    return click.Option([name, field.name], type=kind, default=default, help=meaning, show_default=True)


def options(settings: type[Settings], name: str = "settings") -> Decorator:
    """Offer each field of `settings` as an option, and pass the command one object called `name`."""

    def decorate(function: Any) -> Any:
        own = fields(settings)
        vars(function).setdefault("__click_params__", []).extend(_option(field) for field in reversed(own))
        vars(function).setdefault("settings", {})[name] = (settings, [field.name for field in own])
        return function

    return decorate


def inputs(metavar: str, name: str = "paths") -> Decorator:
    """One or more files. If the metavar is in brackets there may be none."""
    return click.argument(name, nargs=-1, required=not metavar.startswith("["), metavar=metavar, type=Input())


def one_input(metavar: str, name: str = "path", role: str = "file") -> Decorator:
    return click.argument(name, metavar=metavar, type=Input(role))


def output(metavar: str) -> Decorator:
    return click.argument("output", metavar=metavar, type=click.Path(path_type=Path, allow_dash=True, readable=False))


columns = click.option(
    "--columns", type=Commas(str), default="", help="Order of the trials' columns, where the file leaves it open."
)


def task_argument(function: Any) -> Any:
    """TASK, which the command gets as a `Task`, and the option that says how to read its trials."""
    return one_input("TASK", "task", "task")(columns(function))


task_option = click.option(
    "--task", type=Input("task"), metavar="TASK", help="The task, which says who the speakers are."
)
skip_missing = click.option("--skip-missing", is_flag=True, help="Go on without the utterances that the archives lack.")
# For a file in another program's format, which a stage cannot recognise as its own.
overwrite = click.option("--overwrite", "replace", is_flag=True, help="Replace the output if it exists.")
json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON, one object per line.")


def parse_shard(ctx: click.Context, param: click.Parameter, value: str) -> Shard:
    try:
        return Shard.parse(value)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def read_config(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path | None:
    """Take defaults from a file of `--name=value` lines. The command line still overrides them."""
    if path is None:
        return None
    from sv.corpus.text import lines

    known = {
        name: (each, name in each.opts) for each in ctx.command.params for name in (*each.opts, *each.secondary_opts)
    }
    values: dict[str, Any] = {}
    for number, line in lines(path):
        entry = line.partition(" #")[0].partition("\t#")[0].strip()
        if entry.startswith("#"):
            continue
        name, *given = re.split(r"\s*=\s*|\s+", entry, maxsplit=1)
        option, positive = known.get(name.replace("_", "-").lower(), (None, True))
        if not isinstance(option, click.Option) or option is param or option.name is None:
            raise click.UsageError(
                f"{path}, line {number}: '{name}' is not an option of this stage. Lines are --name=value."
            )
        try:
            if not given and not option.is_flag:
                raise click.BadParameter("it needs a value. Write --name=value.")
            converted = option.type.convert(re.sub(r"""^(["'])(.*)\1$""", r"\2", (*given, "true")[0]), option, ctx)
        except click.BadParameter as error:
            raise click.UsageError(f"{path}, line {number}: {name}: {error.message}") from None
        if option.multiple:
            values.setdefault(option.name, []).append(converted)
        else:
            values[option.name] = converted if positive else not converted
    ctx.default_map = values
    return path
