from pathlib import Path
from typing import Any

from sv.cli.options import one_input, options, output
from sv.cli.stage import stage
from sv.corpus.data_dir import DataDir
from sv.frontend.extract import extract_features
from sv.frontend.prosody import Syllables
from sv.frontend.settings import Reading


@stage("features", shards=True)
@options(Syllables)
@options(Reading, "reading")
@one_input("DATA_DIR", role="audio")
@output("FEATS")
def command(path: Path, settings: Syllables, reading: Reading, output: Any) -> None:
    """Extract the duration, pitch and energy of each pseudo-syllable, for `compute-kernel prosody`.

    Example: sv extract-prosody task/background background.h5
    """
    extract_features(DataDir(path), settings, reading, output)
