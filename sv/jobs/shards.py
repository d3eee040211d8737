"""One job's share of a stage's work."""

import re
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Shard(NamedTuple):
    """Share `number` (from 1) of `total`. Shares are consecutive, and some are empty if there are few items."""

    number: int = 1
    total: int = 1

    @classmethod
    def parse(cls, text: str) -> "Shard":
        found = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text)
        if not found or not 1 <= int(found[1]) <= int(found[2]):
            raise ValueError(f"'{text}' is not I/N with I from 1 to N")
        return cls(int(found[1]), int(found[2]))

    def of(self, items: Sequence[T]) -> Sequence[T]:
        """Return this shard's items."""
        return items[len(items) * (self.number - 1) // self.total : len(items) * self.number // self.total]

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"


WHOLE = Shard()
