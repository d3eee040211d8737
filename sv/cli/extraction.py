"""The stage that the three kinds of cepstra share."""

from pathlib import Path
from typing import Any

from sv.cli.options import one_input, options, output
from sv.cli.stage import stage
from sv.frontend.settings import Cepstra, Reading, Speech


def extraction_stage(kind: type[Cepstra], title: str) -> Any:
    text = f"""Extract {title} from the audio of a data directory.

    Example: sv extract-{kind.tag} task/background background.h5
    """

    @stage("features", shards=True, help=text)
    @options(kind, "cepstra")
    @options(Speech, "speech")
    @options(Reading, "reading")
    @one_input("DATA_DIR", role="audio")
    @output("FEATS")
    def command(path: Path, cepstra: Cepstra, speech: Speech, reading: Reading, output: Any) -> None:
        from sv.corpus.data_dir import DataDir
        from sv.frontend.cepstra import Extractor
        from sv.frontend.extract import extract_features

        extract_features(DataDir(path), Extractor(cepstra, speech), reading, output)

    return command
