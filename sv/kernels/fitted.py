"""A fitted kernel, and the choice of impostors that it is fitted on."""

from collections.abc import Sequence
from dataclasses import replace

from sv.digests import digest
from sv.gmm.archives import identity
from sv.kernels.base import Fitting, Kernel, Kind
from sv.kernels.operations import Operation
from sv.records import Record, Settings, setting


class Impostors(Settings):
    impostors: str = setting(
        "background",
        "Take the impostors from the background, or from the other speakers' enrolment data as Longworth did.",
        choices=("background", "enrol"),
    )
    max_impostors: int = setting(2000, "Most impostor utterances, drawn evenly over speakers; 0 for all.", least=0)
    seed: int = setting(0, "Seed for that draw.", least=0)


class Fitted(Record, tag="fitted-kernel"):
    """All that is needed to turn models and utterances into blocks, given the impostors' data."""

    kind: Kind
    kernel: Kernel
    operations: tuple[Operation, ...]
    impostors: tuple[str, ...]
    speakers: tuple[str, ...]
    # What it was fitted on: the kind of item, their dimension, their front end, how they were made, and their UBMs.
    reads: str
    dim: int
    frontend: str | None
    space: str | None
    ubms: tuple[str, ...]
    # The same for every fit with these settings and ids, whatever the rounding.
    signature: str

    def then(self, operations: Sequence[Operation]) -> "Fitted":
        if not operations:
            return self
        signature = digest(self.signature, list(operations))
        return replace(self, operations=(*self.operations, *operations), signature=signature)


def fit(kind: Kind, fitting: Fitting, reads: str, frontend: str | None = None, space: str | None = None) -> Fitted:
    kernel = kind.fit(fitting)
    ubms = tuple(sorted(identity(ubm) for ubm in fitting.examples.ubms))
    names, speakers = tuple(fitting.impostors), tuple(fitting.speakers)
    signature = digest(kind, names, frontend, space, ubms)
    dim = getattr(fitting.examples.items, "dim", 0)
    return Fitted(kind, kernel, kind.corrections(kernel), names, speakers, reads, dim, frontend, space, ubms, signature)
