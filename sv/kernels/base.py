"""What a kernel is: settings that are fitted on the impostors, and then a state that maps and compares examples."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sv.arrays import FloatArray, IntArray, batches, groups, single
from sv.errors import DataError
from sv.gmm.model import Gmm
from sv.progress import progress
from sv.records import Record, Settings
from sv.threads import ordered_map

if TYPE_CHECKING:
    from sv.gmm.shortlists import Shortlists

# Mapped examples: the rows of a float32 matrix for an explicit kernel, and a list of records for any other.
Points = Any
FEATURES, GMMS, VECTORS, TEXT = "features", "adapted-gmms", "vectors", "text"


def take(points: Points, indices: IntArray) -> Points:
    return points[indices] if isinstance(points, np.ndarray) else [points[index] for index in indices]


@dataclass
class Examples:
    """What a kernel reads. Each utterance's item is its frames, its GMM, its vector or its words."""

    items: Mapping[str, Any]
    ubms: Sequence[Gmm] = ()
    models: Mapping[str, Gmm] = field(default_factory=dict)
    shortlists: "Shortlists | None" = None

    @property
    def ubm(self) -> Gmm:
        if len(self.ubms) != 1:
            raise DataError(f"this kernel needs one UBM, and its inputs have {len(self.ubms)}. See --help.")
        return self.ubms[0]

    def map(self, function: Callable[[Any], Any], names: Sequence[str]) -> list[Any]:
        """Return function(item) for each utterance."""
        work = batches(names, 4)
        done = ordered_map(lambda batch: [function(self.items[name]) for name in batch], work)
        return [each for results in progress(done, len(work), "batches") for each in results]


class Kernel(Record):
    """A fitted kernel that is the same for every target."""

    @property
    def point_bytes(self) -> int:
        """The memory that one mapped example takes, roughly."""
        return 2**16

    def point(self, item: Any) -> Any:
        """Map one example."""
        raise NotImplementedError

    def embed(self, examples: Examples, names: Sequence[str]) -> Points:
        return examples.map(self.point, names)

    def gram(self, a: Points, b: Points | None = None) -> FloatArray:
        """Return the kernel between all of `a` and all of `b`, or within `a`."""
        raise NotImplementedError

    def pairs(self, a: Points, b: Points, left: IntArray, right: IntArray) -> FloatArray:
        """Return the kernel between a[left[k]] and b[right[k]] for each k."""
        values = np.empty(len(left))
        work = list(groups(right))
        columns = ordered_map(lambda job: self.gram(take(a, left[job[1]]), take(b, np.array([job[0]]))), work)
        for (_, places), column in zip(work, columns, strict=True):
            values[places] = column[:, 0]
        return values

    def diagonal(self, points: Points) -> FloatArray:
        return single([self.gram(points[index : index + 1])[0, 0] for index in range(len(points))])


class TargetKernel(Kernel):
    """A fitted kernel that maps each example again under each target's model. `embed` maps under the UBM."""

    def map_under(self, examples: Examples, wanted: Mapping[str, Sequence[str]]) -> dict[str, Points]:
        """Map, for each of a few models, the utterances wanted for it. The points still need `finish`."""
        raise NotImplementedError

    def at(self, model: str, examples: Examples, impostors: Points | None) -> "TargetKernel":
        """Return this kernel with whatever it takes from the impostors under one model; None if it is tied."""
        return self

    def finish(self, points: Points) -> Points:
        return points


@dataclass
class Fitting:
    """All that fitting may see. `models` is only for the thesis's options that pool over targets."""

    examples: Examples
    impostors: Sequence[str]
    speakers: Sequence[str]
    models: Sequence[str] = ()
    # A fit that has mapped the impostors leaves their points here, so that they are mapped only once.
    points: Points | None = None


class Kind(Settings):
    """A kind of kernel, as `compute-kernel` offers it. Its fields are options, and its docstring is the help."""

    reads: ClassVar[tuple[str, ...]] = (FEATURES,)

    @property
    def per_target(self) -> bool:
        return False

    @property
    def ties_models(self) -> int:
        """Impostors per model if one SVM serves all models, and otherwise 0."""
        return 0

    @property
    def mixes_ubms(self) -> bool:
        return False

    def fit(self, fitting: Fitting) -> Kernel:
        raise NotImplementedError

    def corrections(self, kernel: Kernel) -> tuple[Any, ...]:
        """Return the operations on blocks that belong to this kernel."""
        return ()
