import os
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import click


def _recipes() -> dict[str, Path]:
    return {script.parent.name: script for script in sorted(Path(str(files("sv.recipes"))).glob("*/run.sh"))}


class Recipes(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        # A recipe's second line says what it does.
        rows = [
            (name, script.read_text(encoding="utf-8").split("\n")[1].lstrip("# "))
            for name, script in _recipes().items()
        ]
        with formatter.section("Recipes"):
            formatter.write_dl(rows)


@click.command(cls=Recipes, context_settings={"allow_interspersed_args": False})
@click.argument("recipe")
@click.argument("arguments", nargs=-1)
def command(recipe: str, arguments: tuple[str, ...]) -> int:
    """Run a recipe, from audio to results. Each has its own --help.

    \b
    Example: sv run experiment --systems gmm-llr,fisher task exp
    """
    if recipe not in _recipes():
        raise click.UsageError(f"there is no recipe '{recipe}'. Choose from {', '.join(_recipes())}.")
    places = {"SV_PYTHON": sys.executable, "SV_RECIPES": str(files("sv.recipes")), "SV_CONF": str(files("sv.conf"))}
    # Not subprocess.run, which on an interrupt would kill the shell before its children could be found.
    status = subprocess.Popen(["bash", _recipes()[recipe], *arguments], env=os.environ | places).wait()
    return status if status >= 0 else 128 - status
