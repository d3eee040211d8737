"""Operations that need only a block's values, and so work on every kernel."""

from collections.abc import Callable, Sequence

import numpy as np

from sv.arrays import FloatArray, single
from sv.errors import DataError
from sv.kernels import gram
from sv.kernels.blocks import Block, Panel
from sv.records import Record, Settings, setting

PanelMap = Callable[[Panel], Panel]
STATIC_KERNELS = ("linear", "polynomial", "gaussian", "laplacian", "sigmoid")


class Operation(Record):
    def prepare(self, block: Block) -> PanelMap:
        """Return the function that does this to any panel of a block."""
        raise NotImplementedError


class Elementwise(Operation):
    """An operation on each K(a, b) that may also use K(a, a) and K(b, b)."""

    def __call__(self, values: FloatArray, left: FloatArray, right: FloatArray) -> FloatArray:
        raise NotImplementedError

    def prepare(self, block: Block) -> PanelMap:
        layout, impostors, positives = block.layout, block.gram.diagonal().copy(), block.enrol.diagonal

        def apply(panel: Panel) -> Panel:
            left, right = layout.pairs(panel.row, panel.model)
            own = panel.diagonal
            with np.errstate(over="ignore", invalid="ignore"):
                return panel._replace(
                    rows=single(self(panel.rows, own[:, None], impostors)),
                    diagonal=single(self(own, own, own)),
                    values=single(self(panel.values, own[left], positives[right])),
                )

        return apply


class Spherical(Elementwise, tag="spherical"):
    """(K(a, b) + c²) / √((K(a, a) + c²)(K(b, b) + c²)) (Wan and Renals, 2005)."""

    offset: float

    def __call__(self, values: FloatArray, left: FloatArray, right: FloatArray) -> FloatArray:
        lift = self.offset**2
        return (values + lift) / np.sqrt(np.maximum(left + lift, 1e-18)) / np.sqrt(np.maximum(right + lift, 1e-18))


class Static(Elementwise, tag="static-kernel"):
    """A kernel between vectors, written in terms of their dot products."""

    name: str
    degree: int = 2
    offset: float = 1.0
    sigma: float = 1.0
    kappa: float = 1.0

    def __call__(self, values: FloatArray, left: FloatArray, right: FloatArray) -> FloatArray:
        if self.name == "linear":
            return values
        if self.name == "polynomial":
            return (values + self.offset) ** self.degree
        if self.name == "sigmoid":
            return np.tanh(self.kappa * values + self.offset)
        squared = np.maximum(left + right - 2 * values, 0)
        distance = squared if self.name == "gaussian" else np.sqrt(squared)
        return np.exp(np.maximum(-distance / (2 * self.sigma**2), -80))


class Centre(Operation, tag="centre"):
    """Moves the origin of the feature space to the impostors' mean."""

    def prepare(self, block: Block) -> PanelMap:
        layout = block.layout
        impostors, positives = (rows.mean(axis=1, dtype=np.float64) for rows in (block.gram, block.enrol.rows))
        mean = impostors.mean()

        def apply(panel: Panel) -> Panel:
            left, right = layout.pairs(panel.row, panel.model)
            own = panel.rows.mean(axis=1, dtype=np.float64)
            return panel._replace(
                rows=single(panel.rows - own[:, None] - impostors + mean),
                diagonal=single(panel.diagonal - 2 * own + mean),
                values=single(panel.values - own[left] - positives[right] + mean),
            )

        return apply


class Clip(Operation, tag="clip"):
    """Removes the directions in which the impostors' Gram matrix has negative eigenvalues."""

    def prepare(self, block: Block) -> PanelMap:
        layout = block.layout
        values, vectors = np.linalg.eigh(block.gram.astype(np.float64))
        negative = values < -1e-6 * np.abs(values).max()
        axes = single(vectors[:, negative] / np.sqrt(-values[negative]))
        impostors, positives = block.gram @ axes, block.enrol.rows @ axes

        def apply(panel: Panel) -> Panel:
            if not negative.any():
                return panel
            own = panel.rows @ axes
            return panel._replace(
                rows=panel.rows + own @ impostors.T,
                diagonal=panel.diagonal + (own**2).sum(axis=1),
                values=single(panel.values + gram.paired(own, positives, *layout.pairs(panel.row, panel.model))),
            )

        return apply


class Operations(Settings):
    """What `compute-kernel` and `transform-kernel` can do to any kernel, in this order."""

    clip: bool = setting(False, "Repair an indefinite kernel by removing its negative eigenvalues.")
    spherical: bool = setting(False, "Normalise each example to the unit sphere.")
    spherical_offset: float = setting(0.0, "The constant c appended before that; 0 is length normalisation.", least=0)
    static: str = setting("linear", "Static kernel on top of the feature space.", choices=STATIC_KERNELS)
    degree: int = setting(2, "Power p of the polynomial (K + c)^p.", least=1, most=20)
    offset: float = setting(1.0, "Offset c of the polynomial (0: homogeneous) and of the sigmoid tanh(κK + c).")
    sigma: float = setting(1.0, "Width σ of the Gaussian exp(-d²/2σ²) and the Laplacian exp(-d/2σ²).", above=0)
    kappa: float = setting(1.0, "Scale κ of the sigmoid.")

    def chosen(self) -> tuple[Operation, ...]:
        static = Static(self.static, self.degree, self.offset, self.sigma, self.kappa)
        offered = (
            (Clip(), self.clip),
            (Spherical(self.spherical_offset), self.spherical),
            (static, self.static != "linear"),
        )
        return tuple(operation for operation, wanted in offered if wanted)


def operate(operations: Sequence[Operation], block: Block) -> tuple[Block, PanelMap]:
    """Return the block after the operations, and the function that does the same to its test panels."""
    steps: list[PanelMap] = []
    none = np.zeros(0, np.int64)
    for operation in operations:
        steps.append(step := operation.prepare(block))
        impostors = Panel(block.layout.impostors, block.gram, block.gram.diagonal(), none, none, single(none))
        block = Block(block.layout, step(impostors).rows, step(block.enrol))

    def check(*arrays: FloatArray) -> None:
        if not all(np.abs(each).max(initial=0) < 1e30 for each in arrays):
            raise DataError("the kernel's values overflow. Use --metric diagonal, --spherical or a lower degree.")

    def apply(panel: Panel) -> Panel:
        for step in steps:
            panel = step(panel)
        check(panel.rows, panel.diagonal, panel.values)
        return panel

    check(block.gram, block.enrol.rows, block.enrol.values)
    return block, apply
