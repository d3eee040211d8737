"""Every kind of kernel. A new one is a module with a `Kind`, and an entry here."""

import sv.kernels.compensated  # noqa: F401  (a stored state may hold its records)
from sv.kernels import derivative, fisher, parametric
from sv.kernels.base import Kind

_KINDS: list[type[Kind]] = [
    parametric.Parametric,
    fisher.Fisher,
    derivative.Derivative,
    parametric.Gumi,
    fisher.Psk,
    parametric.Embeddings,
]
KINDS = {kind.tag: kind for kind in _KINDS}
