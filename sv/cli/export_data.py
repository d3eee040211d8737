from pathlib import Path
from typing import Any

import click

from sv.cli.options import Commas, columns, inputs, one_input, options, overwrite
from sv.cli.stage import stage
from sv.interchange import bosaris
from sv.interchange.exporting import Exporting, KaldiForm, export_gmm, export_table

target = click.argument("target", metavar="OUT", type=click.Path(path_type=Path, readable=False))
dialect = click.option(
    "--dialect",
    type=click.Choice(list(bosaris.ID_NAMES)),
    default="bosaris",
    show_default=True,
    help="Whose names the ids have.",
)


@click.group(subcommand_metavar="WHAT [OPTIONS] INPUT... OUT")
def command() -> None:
    """Write features, vectors, GMMs, keys or scores as Kaldi, HTK, NumPy or BOSARIS files.

    \b
    Example: sv export-data features --scp feats.scp feats.h5 feats.ark
    """


def _table_stage(kind: str, title: str) -> Any:
    text = f"""{title}

    OUT is a Kaldi archive (NAME.ark, or a wspecifier such as ark,t:-), a NumPy NAME.npz or, with --format htk or
    numpy, a new folder with a file for each id.

    Example: sv export-data {kind} --scp {kind}.scp {kind}.h5 {kind}.ark
    """

    @stage(name=kind, help=text)
    @options(Exporting)
    @click.option("--scp", type=click.Path(path_type=Path), metavar="FILE", help="Also write Kaldi's list of offsets.")
    @overwrite
    @inputs(f"{kind.upper()}...")
    @click.argument("target", metavar="OUT")
    def run(paths: tuple[Path, ...], settings: Exporting, scp: Path | None, replace: bool, target: str) -> None:
        export_table(kind, paths, settings, target, scp, replace)

    return run


@stage()
@options(KaldiForm)
@click.option("--id", "name", help="The model or utterance to take from adapted GMMs.")
@overwrite
@inputs("GMM...")
@target
def gmm(paths: tuple[Path, ...], settings: KaldiForm, name: str | None, replace: bool, target: Path) -> None:
    """A UBM, or one adapted GMM, as Kaldi's diagonal GMM.

    Example: sv export-data gmm ubm.h5 final.dubm
    """
    export_gmm(paths, name, settings, target, replace)


@stage()
@columns
@dialect
@overwrite
@one_input("TRIALS")
@target
def key(path: Path, columns: tuple[str, ...], dialect: str, replace: bool, target: Path) -> None:
    """A trial list as a key in HDF5 or, if it has no labels, as an index.

    Example: sv export-data key task/trials key.h5
    """
    bosaris.export_key(path, columns, dialect, target, replace)


@stage()
@click.option(
    "--score-columns", type=Commas(str), default="", help="Order of the columns, where the file leaves it open."
)
@dialect
@overwrite
@one_input("SCORES")
@target
def scores(path: Path, score_columns: tuple[str, ...], dialect: str, replace: bool, target: Path) -> None:
    """A score file as a matrix in HDF5.

    Example: sv export-data scores scores.txt scores.h5
    """
    bosaris.export_scores(path, score_columns, dialect, target, replace)


for each in (
    _table_stage("features", "Features, with a frame in each row."),
    _table_stage("vectors", "Vectors, such as i-vectors."),
    gmm,
    key,
    scores,
):
    command.add_command(each)
