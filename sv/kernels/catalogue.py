"""Every kind of kernel. A new one is a module with a `Kind`, and an entry here."""

from importlib import import_module

from sv.kernels.base import Kind
from sv.records import Record

# A module is imported only when one of its kinds is used.
_KINDS = {
    "sv.kernels.parametric": ("parametric", "gumi", "vectors"),
    "sv.kernels.fisher": ("fisher", "psk"),
    "sv.kernels.derivative": ("derivative",),
    "sv.kernels.divergence": ("matched-pair", "variational", "variational-bound"),
    "sv.kernels.generalised": ("glds", "gdk", "gpk"),
    "sv.kernels.transforms": ("mllr", "cmllr"),
    "sv.kernels.clusters": ("cat",),
    "sv.kernels.anchor": ("anchor",),
    "sv.kernels.gaussians": ("bhattacharyya", "gaussian-kl"),
    "sv.kernels.tokens": ("tokens",),
    "sv.kernels.prosody": ("prosody",),
}
MODULES = {name: module for module, names in _KINDS.items() for name in names}


def kind_named(name: str) -> type[Kind]:
    import_module(MODULES[name])
    kind = Record.by_tag[name]
    assert issubclass(kind, Kind)
    return kind
