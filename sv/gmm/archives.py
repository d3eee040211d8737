"""GMMs in archives."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sv.archive.features import Features
from sv.archive.files import Archive, Archives, damaged, read_array
from sv.archive.tables import Table
from sv.digests import digest
from sv.errors import DataError
from sv.gmm.model import Gmm


def _checked(gmm: Gmm, node: Any, name: str) -> Gmm:
    if not gmm.means.size or gmm.means.shape != gmm.variances.shape or gmm.weights.shape != gmm.means.shape[:1]:
        raise damaged(node, f"the weights, means and variances of {name} differ in shape")
    if gmm.variances.min() < 1e-30 or gmm.weights.min() < 0 or abs(gmm.weights.sum() - 1) > 1e-2:
        raise damaged(node, f"{name} needs variances above 0, and weights from 0 up that sum to 1")
    return gmm


def read_gmm(group: Any) -> Gmm:
    arrays = (read_array(group, name, rank) for name, rank in (("weights", 1), ("means", 2), ("variances", 2)))
    return _checked(Gmm(*(each.astype(np.float64) for each in arrays)), group, "the GMM")


def write_gmm(group: Any, gmm: Gmm) -> None:
    for name, values in gmm.as_dict().items():
        group[name] = values


def read_ubm(archive: Archive, features: Features) -> Gmm:
    """Read a UBM, and check that the features suit it."""
    ubm = read_gmm(archive.files[0])
    features.require_dim(ubm.dim, archive.name)
    return ubm


def identity(ubm: Gmm) -> str:
    """Return a digest that is the same whether the UBM was stored in single or double precision."""
    return digest(ubm.means.astype(np.float32), ubm.variances.astype(np.float32))


class AdaptedGmms(Table[Gmm]):
    """GMMs of utterances or models, each with the UBM that it was adapted from."""

    noun = "GMM archives"

    def __init__(self, archives: Sequence[Archive]) -> None:
        super().__init__(archives)
        self.ubms: dict[str, Gmm] = {}
        self._origins: dict[int, str] = {}
        for part in self.parts:
            if "ubm" not in part.file:
                raise damaged(part.file, "the group 'ubm' is missing")
            ubm = read_gmm(part.file["ubm"])
            if part.ids and part.shape != ubm.means.shape:
                raise damaged(part.file, f"'means' has rows of shape {part.shape}, but its UBM {ubm.means.shape}")
            self._origins[id(part)] = identity(ubm)
            self.ubms.setdefault(identity(ubm), ubm)

    def origin(self, name: str) -> str:
        """Return the key in `ubms` of the UBM that a GMM was adapted from."""
        return self._origins[id(self.places[name][0])]

    def only_ubm(self, remedy: str = "Adapt them all from one UBM.") -> Gmm:
        """Return the UBM, which must be the same for all."""
        for part in self.parts:
            if self._origins[id(part)] != self._origins[id(self.parts[0])]:
                raise DataError(f"{self.parts[0].name} and {part.name} were adapted from different UBMs. {remedy}")
        return next(iter(self.ubms.values()))

    def adapts(self, parameter: str) -> bool:
        """Tell whether any archive stores its own weights or variances."""
        return any(parameter in part.fields for part in self.parts)

    def __getitem__(self, name: str) -> Gmm:
        ubm, stored = self.ubms[self.origin(name)], self.fields(name)
        if len(stored) == 1:
            return ubm.with_means(stored["means"])
        return _checked(Gmm(**(ubm.as_dict() | stored)), self.places[name][0].file, f"'{name}'")


def gmms_of_level(inputs: Archives, level: str) -> AdaptedGmms:
    """Return the adapted GMMs among the inputs, which must be per model or per utterance as the stage needs."""
    archives = inputs.some("adapted-gmms")
    for archive in archives:
        if archive.level not in (None, level):
            remedy = "with --models" if level == "model" else "without --models"
            raise DataError(f"{archive.name} holds a GMM per {archive.level}, not per {level}. Run map-adapt {remedy}.")
    gmms = AdaptedGmms(archives)
    for archive in inputs.of("gmm"):
        if identity(read_gmm(archive.files[0])) not in gmms.ubms:
            raise DataError(f"{gmms.name} was not adapted from the UBM {archive.name}. Leave that UBM out.")
    return gmms
