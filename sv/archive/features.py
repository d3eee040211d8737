"""Feature and vector archives."""

from collections.abc import Sequence

from sv.archive.files import Archive, damaged
from sv.archive.tables import Table
from sv.arrays import FloatArray, single
from sv.errors import DataError


class _Rows(Table[FloatArray]):
    def __init__(self, archives: Sequence[Archive]) -> None:
        super().__init__(archives)
        self.dim = next(iter(self.common_shape()), 0)

    def require_dim(self, dim: int, owner: str) -> None:
        """Stop unless the rows have the dimension that `owner` was made for."""
        if self and self.dim != dim:
            raise DataError(
                f"{self.name} has dimension {self.dim}, but {owner} was made for dimension {dim}. "
                "Use the same front end for both."
            )


class Features(_Rows):
    """Each utterance's frames, (frames, dim) in float32."""

    noun = "feature archives"

    def length(self, name: str) -> int:
        part, row = self.places[name]
        return int(part.offsets[row + 1] - part.offsets[row])

    def __getitem__(self, name: str) -> FloatArray:
        if not self.length(name):
            raise damaged(self.places[name][0].file, f"utterance '{name}' has no frames")
        return single(self.field(name, "frames"))

    def batches(self, names: Sequence[str], frames: int = 2**14) -> list[list[str]]:
        """Group utterances, in order, into batches of about this many frames."""
        found: list[list[str]] = []
        held = frames
        for name in names:
            if held >= frames:
                found.append([])
                held = 0
            found[-1].append(name)
            held += self.length(name)
        return found


class Vectors(_Rows):
    """One vector per utterance or model."""

    noun = "vector archives"

    def __getitem__(self, name: str) -> FloatArray:
        return single(self.field(name, "vectors"))
