from pathlib import Path
from typing import Any

import click

from sv.cli.options import Input, inputs, options, output, skip_missing
from sv.cli.stage import stage
from sv.gmm.settings import Adaptation


@stage("adapted-gmms", shards=True)
@options(Adaptation)
@click.option("--models", type=Input(), metavar="FILE", help="Adapt one GMM per model of this list, or of this task.")
@skip_missing
@inputs("UBM FEATS...")
@output("GMMS")
def command(
    paths: tuple[Path, ...], settings: Adaptation, models: Path | None, skip_missing: bool, output: Any
) -> None:
    """Adapt the UBM to each utterance, or to each model.

    Example: sv map-adapt --models task/models ubm.h5 enrol.h5 models.h5
    """
    from sv.gmm.adaptation import map_adapt

    map_adapt(paths, settings, models, skip_missing, output)
