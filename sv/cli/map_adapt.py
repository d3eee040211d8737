from pathlib import Path
from typing import Any

import click

from sv.cli.options import Input, inputs, options, output, skip_missing
from sv.cli.stage import stage
from sv.gmm.settings import Adaptation


@stage("adapted-gmms", shards=True)
@options(Adaptation)
@click.option("--models", type=Input(), metavar="FILE", help="Adapt one GMM per model of this list, or of this task.")
@click.option("--min-frames", type=click.IntRange(0), default=0, help="Leave out utterances with fewer frames.")
@click.option("--max-frames", type=click.IntRange(0), default=0, help="Leave out those with more; 0 for no limit.")
@skip_missing
@inputs("UBM FEATS...")
@output("GMMS")
def command(
    paths: tuple[Path, ...],
    settings: Adaptation,
    models: Path | None,
    min_frames: int,
    max_frames: int,
    skip_missing: bool,
    output: Any,
) -> None:
    """Adapt the UBM to each utterance, or to each model.

    Example: sv map-adapt --models task/models ubm.h5 enrol.h5 models.h5
    """
    from sv.gmm.adaptation import map_adapt

    if models and (min_frames or max_frames):
        raise click.UsageError("--min-frames and --max-frames choose utterances, and do not go with --models.")
    if 0 < max_frames < min_frames:
        raise click.UsageError("--max-frames is less than --min-frames.")
    map_adapt(paths, settings, models, skip_missing, output, range(min_frames, max_frames + 1 if max_frames else 2**62))
