"""Blocks in a kernel archive."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from sv import memory
from sv.archive.files import Archive, attribute, damaged, read_array, read_offsets, read_strings, reading, write_strings
from sv.arrays import offsets_of, single
from sv.kernels import gram
from sv.kernels.blocks import Block, Layout, Panel


def _write_values(group: Any, panel: Panel) -> None:
    group["rows"], group["diagonal"], group["values"] = panel.rows, panel.diagonal, panel.values


def write_block(group: Any, block: Block, panels: Iterable[Panel]) -> None:
    layout = block.layout
    group.attrs["tied"] = layout.tied
    for name in ("models", "positives", "impostors"):
        write_strings(group, name, getattr(layout, name))
    group["offsets"] = layout.offsets
    group["excluded"], group["excluded_offsets"] = (
        np.concatenate(layout.excluded),
        offsets_of(map(len, layout.excluded)),
    )
    group["gram"] = gram.pack(block.gram)
    _write_values(group.create_group("enrol"), block.enrol)
    tests = group.create_group("tests")
    for index, panel in enumerate(panels):
        own = tests.create_group(str(index))
        write_strings(own, "ids", panel.ids)
        own["row"], own["model"] = panel.row.astype(np.int32), panel.model.astype(np.int32)
        _write_values(own, panel)


def _numbered(group: Any, name: str) -> list[Any]:
    with reading(group.file.filename):
        members = group[name]
        return [members[str(index)] for index in range(len(members))]


def _indices(group: Any, name: str, limit: int) -> np.ndarray:
    values = read_array(group, name, 1, "iu").astype(np.int64)
    if values.size and not 0 <= values.min() <= values.max() < limit:
        raise damaged(group, f"'{group.name}/{name}' points outside the block")
    return values


class StoredBlock:
    """A block in a file, checked as each part is read."""

    def __init__(self, group: Any) -> None:
        self.group = group
        self.models = read_strings(group, "models")

    @cached_property
    def layout(self) -> Layout:
        group = self.group
        positives, impostors = read_strings(group, "positives"), read_strings(group, "impostors")
        offsets = read_offsets(group, "offsets", len(self.models), len(positives))
        flat = _indices(group, "excluded", len(impostors))
        bounds = read_offsets(group, "excluded_offsets", len(self.models), len(flat))
        if not self.models or not np.diff(offsets).all() or np.diff(bounds).max() >= len(impostors):
            raise damaged(group, f"a model of '{group.name}' lacks positives or impostors")
        excluded = [flat[start:end] for start, end in pairwise(bounds)]
        return Layout(self.models, positives, offsets, impostors, excluded, bool(attribute(group, "tied")))

    def _panel(self, group: Any, ids: Any, row: np.ndarray, model: np.ndarray) -> Panel:
        rows, diagonal, values = (
            single(read_array(group, *each)) for each in (("rows", 2), ("diagonal", 1), ("values", 1))
        )
        fits = (
            rows.shape == (len(ids), len(self.layout.impostors))
            and len(diagonal) == len(ids)
            and len(row) == len(model)
        )
        if not fits or len(values) != self.layout.spans(model)[1].sum():
            raise damaged(group, f"the arrays of '{group.name}' do not fit its block")
        return Panel(ids, rows, diagonal, row, model, values)

    def block(self) -> Block:
        layout, count = self.layout, len(self.layout.impostors)
        memory.require(6 * count**2, f"a block of {self.group.file.filename}", "Lower --max-impostors.")
        with reading(self.group.file.filename):
            enrol = self._panel(
                self.group["enrol"], layout.positives, np.arange(len(layout.positives)), layout.owners()
            )
            return Block(layout, gram.unpack(single(read_array(self.group, "gram", 1)), count), enrol)

    def panels(self) -> Iterator[Panel]:
        for group in _numbered(self.group, "tests"):
            ids = read_strings(group, "ids")
            yield self._panel(group, ids, _indices(group, "row", len(ids)), _indices(group, "model", len(self.models)))


class StoredKernel:
    """The blocks of a kernel archive and of all its shards."""

    def __init__(self, archive: Archive) -> None:
        self.archive, self.name = archive, archive.name
        with reading(self.name):
            self.signature = str(attribute(archive.files[0]["state"], "signature"))
        self.blocks = [StoredBlock(group) for file in archive.files for group in _numbered(file, "blocks")]
        # Shards by test utterance repeat a model's training part, and the first serves.
        self.places: dict[str, tuple[StoredBlock, int]] = {}
        for stored in self.blocks:
            for index, model in enumerate(stored.models):
                self.places.setdefault(model, (stored, index))
        self._held: tuple[StoredBlock, Block] | None = None

    def block(self, model: str) -> tuple[Block, int]:
        """Return a model's block and its place in it. The block last read is kept for the models that follow."""
        stored, index = self.places[model]
        held = self._held
        if held is None or held[0] is not stored:
            held = self._held = (stored, stored.block())
        return held[1], index
