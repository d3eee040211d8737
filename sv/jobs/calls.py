"""What a stage's command line means, remembered so that a finished step is found without loading its stage."""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from sv.digests import digest, file_digest
from sv.files import write_text


class Call(NamedTuple):
    """A parsed command line, less its output. `inputs` gives each argument's role and paths."""

    stage: str
    words: list[str]
    options: dict[str, Any]
    inputs: dict[str, tuple[str, list[str]]]
    # The file that --config named, if any, with a digest of its content.
    config: dict[str, str]


def remembered(work: Path, typed: Sequence[Any], parse: Callable[[], Call]) -> Call:
    """Return what `parse` gives, which must depend only on `typed` and on the file of --config."""
    memo = work / "steps" / ".calls" / digest(typed)
    with suppress(OSError, ValueError, TypeError):
        call = Call(*json.loads(memo.read_bytes()))
        if all(os.path.isfile(path) and file_digest(Path(path)) == seen for path, seen in call.config.items()):
            return call
    text = json.dumps(parse(), default=str)
    write_text(memo, text)
    return Call(*json.loads(text))
