from pathlib import Path
from typing import Any

from sv.cli.options import inputs, output
from sv.cli.stage import stage


@stage("ubm-stats", shards=True)
@inputs("UBM FEATS...")
@output("STATS")
def command(paths: tuple[Path, ...], output: Any) -> None:
    """Accumulate the statistics of one pass of EM, for training a UBM on many machines.

    Example: sv accumulate-stats --shard 1/8 ubm0.h5 background.h5 stats1.h5
    """
    from sv.gmm.ubm import accumulate_stats

    accumulate_stats(paths, output)
