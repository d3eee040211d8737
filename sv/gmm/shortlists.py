"""The UBM's shortlists, worked out once for utterances that are mapped under many targets."""

from collections.abc import Iterator

import numpy as np

from sv.archive.spill import Spill
from sv.arrays import FloatArray
from sv.gmm.model import Gmm, Shortlist
from sv.gmm.targets import pieces

# A longer shortlist takes more room than it is worth, and is worked out again.
LONGEST_KEPT = 32


class Shortlists:
    def __init__(self, ubm: Gmm, top: int) -> None:
        self.ubm, self.top = ubm, top
        self._spill = Spill() if min(top or ubm.components, ubm.components) <= LONGEST_KEPT else None

    def of(self, name: str, frames: FloatArray) -> Iterator[tuple[FloatArray, Shortlist]]:
        """Yield each piece of an utterance with its shortlist."""
        for index, piece in enumerate(pieces(self.ubm, frames, self.top)):
            if self._spill is not None and (name, index) in self._spill:
                components, log_joint = self._spill.get((name, index))
                yield piece, Shortlist(components.astype(np.int32), log_joint)
                continue
            shortlist = self.ubm.shortlist(piece, self.top)
            if self._spill is not None:
                small = np.min_scalar_type(self.ubm.components)
                self._spill.put((name, index), [shortlist.components.astype(small), shortlist.log_joint])
            yield piece, shortlist
