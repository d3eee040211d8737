from pathlib import Path
from typing import Any

import click

from sv.cli.options import Input, one_input, options, output, overwrite
from sv.cli.stage import stage
from sv.interchange.importing import Consent, Importing, import_gmm, import_table

sources = click.argument("sources", nargs=-1, required=True, metavar="SOURCE...", type=Input("source"))


@click.group(subcommand_metavar="WHAT [OPTIONS] SOURCE... OUT")
def command() -> None:
    """Bring in features, vectors, GMMs, keys or scores from Kaldi, HTK, NumPy or BOSARIS files.

    \b
    Example: sv import-data vectors scp:xvector.scp xvectors.h5
    """


@stage("features")
@options(Importing)
@sources
@output("FEATS")
def features(sources: tuple[str, ...], settings: Importing, output: Any) -> None:
    """Features, with a frame in each row.

    SOURCE is a Kaldi ark or scp file or an rspecifier; an HTK file, or a list of those; an .npz file with an array
    for each id; an .npy file; or a folder of such files. A file that holds one utterance is named after it.

    Example: sv import-data features scp:feats.scp feats.h5
    """
    import_table("features", sources, settings, None, output)


@stage("vectors")
@options(Importing)
@click.option("--ids", type=Input(), metavar="FILE", help="The ids of the rows of one .npy matrix, one to a line.")
@sources
@output("VECTORS")
def vectors(sources: tuple[str, ...], settings: Importing, ids: Path | None, output: Any) -> None:
    """A vector for each utterance, such as x-vectors, for `compute-kernel vectors`.

    SOURCE is as for features. An .npz file may instead hold the two arrays `ids` and `vectors`.

    Example: sv import-data vectors scp:xvector.scp xvectors.h5
    """
    import_table("vectors", sources, settings, ids, output)


@stage("gmm")
@options(Consent)
@one_input("SOURCE", "source", "source")
@output("UBM")
def gmm(source: str, settings: Consent, output: Any) -> None:
    """A diagonal GMM of Kaldi's, in binary or as text.

    Example: sv import-data gmm final.dubm ubm.h5
    """
    import_gmm(source, settings, output)


@stage()
@click.option("--unlabelled", is_flag=True, help="Write the trials without labels, as an index (Ndx) needs.")
@overwrite
@one_input("KEY")
@click.argument("target", metavar="TRIALS", type=click.Path(path_type=Path))
def key(path: Path, unlabelled: bool, replace: bool, target: Path) -> None:
    """A key or an index in the HDF5 of BOSARIS or SIDEKIT, as a trial list.

    Example: sv import-data key key.h5 trials
    """
    from sv.interchange.bosaris import import_key

    import_key(path, unlabelled, target, replace)


@stage("scores")
@one_input("SOURCE")
@output("SCORES")
def scores(path: Path, output: Any) -> None:
    """Scores in the HDF5 of BOSARIS or SIDEKIT, as a score file.

    Example: sv import-data scores scores.h5 scores.txt
    """
    from sv.interchange.bosaris import import_scores

    import_scores(path, output)


for each in (features, vectors, gmm, key, scores):
    command.add_command(each)
