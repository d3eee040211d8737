from pathlib import Path
from typing import Any

from sv.cli.options import inputs, output
from sv.cli.stage import stage


@stage("vectors", shards=True)
@inputs("EXTRACTOR FEATS...")
@output("VECTORS")
def command(paths: tuple[Path, ...], output: Any) -> None:
    """Give each utterance its i-vector or, with a JFA model, its speaker factors.

    Example: sv extract-vectors extractor.h5 test.h5 ivectors.h5
    """
    from sv.subspace.archives import extract_vectors

    extract_vectors(paths, output)
