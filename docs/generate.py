"""Writes docs/stages.md from each stage's --help, and links each stage's name in bin/."""

from collections.abc import Iterator
from pathlib import Path

import click

from sv.cli.main import SECTIONS, STAGES, group

ROOT = Path(__file__).parents[1]
INTRODUCTION = """\
# Stages

This page is the stages' own `--help`, written by `make docs`.

A stage is called as `sv STAGE [options] INPUT... OUTPUT`, or as `bin/STAGE` in a checkout. Archives of different
kinds may come in any order, and the shards of one read as one. Results go to standard output and the log to
standard error. The exit status is 0 when done, 1 for bad data and 2 for bad usage.

These options are left out of the listings below:

| Option | Stages | Meaning |
|---|---|---|
| `--config FILE` | all | Options as `--name=value`, one per line. The command line overrides them. |
| `--threads N` | heavy ones | Threads to use; by default, the CPUs that the process may use. |
| `--shard I/N` | those marked *shards* | Do only share I of N of the work. |
| `--overwrite` | all that write | Replace the output even if it is of an input's kind. |
"""
SHARED = ("config", "threads", "shard", "overwrite")


def _listing(command: click.Command, ctx: click.Context, hidden: set[str]) -> str:
    """Return a command's help without the options named, nor --help."""
    kept, command.params = command.params, [each for each in command.params if _key(each) not in hidden]
    try:
        formatter = ctx.make_formatter()
        command.format_usage(ctx, formatter)
        command.format_help_text(ctx, formatter)
        click.Command.format_options(command, ctx, formatter)
        command.format_epilog(ctx, formatter)
    finally:
        command.params = kept
    shards = "\n*Shards.*\n" if any(each.name == "shard" for each in kept) else ""
    return f"```\n{formatter.getvalue().rstrip()}\n```\n{shards}"


def _key(param: click.Parameter) -> str:
    return str(param.name) if param.name in SHARED else repr(param.to_info_dict())


def _context(command: click.Command, name: str, parent: click.Context) -> click.Context:
    return click.Context(command, parent, name, help_option_names=[], terminal_width=116, max_content_width=116)


def _members(command: click.Command, ctx: click.Context) -> Iterator[tuple[str, click.Command]]:
    for name in command.list_commands(ctx) if isinstance(command, click.Group) else []:
        yield name, command.get_command(ctx, name)


def _describe(command: click.Command, ctx: click.Context) -> Iterator[str]:
    yield _listing(command, ctx, set(SHARED))
    seen = set(SHARED)
    for name, member in _members(command, ctx):
        options = [each for each in member.params if isinstance(each, click.Option)]
        yield f"#### {ctx.info_name} {name}\n"
        yield _listing(member, _context(member, name, ctx), seen)
        if repeated := [f"`{each.opts[0]}`" for each in options if _key(each) in seen and each.name not in SHARED]:
            yield f"Also, as above: {', '.join(repeated)}.\n"
        seen |= set(map(_key, options))


def page() -> str:
    root, parts = click.Context(group, info_name="sv"), [INTRODUCTION]
    for title, names in SECTIONS.items():
        parts.append(f"## {title}\n")
        for name in names:
            command = group.get_command(root, name)
            assert command is not None
            parts += [f"### {name}\n", *_describe(command, _context(command, name, root))]
    return "\n".join(parts)


if __name__ == "__main__":
    (ROOT / "docs" / "stages.md").write_text(page(), encoding="utf-8")
    for link in (ROOT / "bin").glob("[!.]*"):
        link.unlink()
    for stage in STAGES:
        (ROOT / "bin" / stage).symlink_to(".stage")
