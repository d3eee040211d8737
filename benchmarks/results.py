"""What a benchmark yields, and the Markdown tables that show it."""

from collections.abc import Sequence
from typing import NamedTuple

from benchmarks.timing import Usage
from sv.threads import thread_count

TWO_THREADS = 1.7


class Race(NamedTuple):
    """sv against a peer. The ratio is the peer's CPU time over sv's, and should reach `target`."""

    work: str
    size: str
    one_thread: Usage
    all_threads: Usage | None
    peer: str
    theirs: Usage
    target: float | None

    @staticmethod
    def header() -> list[str]:
        threads = f"{thread_count()} threads"
        return [
            *("Work", "Size", "CPU s", "Peer", "Peer's CPU s", "Ratio", "Target"),
            *(f"CPU s, {threads}", f"Ratio, {threads}", f"Speed-up, {threads}"),
        ]

    def cells(self) -> list[str]:
        ratio = self.theirs.cpu / self.one_thread.cpu
        target = "" if self.target is None else f"{self.target:.2g}: {verdict(ratio >= self.target)}"
        cells = [self.work, self.size, f"{self.one_thread.cpu:.3g}", self.peer, f"{self.theirs.cpu:.3g}"]
        cells += [f"{ratio:.3g}", target]
        if self.all_threads is None:
            return [*cells, "", "", ""]
        gain = self.one_thread.wall / self.all_threads.wall
        shown = f"{gain:.2f}" + (f": {verdict(gain >= TWO_THREADS)}" if thread_count() == 2 else "")
        return [*cells, f"{self.all_threads.cpu:.3g}", f"{self.theirs.cpu / self.all_threads.cpu:.3g}", shown]


class Figure(NamedTuple):
    """Any other measurement, with the most that it may be."""

    what: str
    value: float
    most: float | None = None

    @staticmethod
    def header() -> list[str]:
        return ["Measurement", "Value", "At most"]

    def cells(self) -> list[str]:
        limit = "" if self.most is None else f"{_number(self.most)}: {verdict(self.value <= self.most)}"
        return [self.what, _number(self.value), limit]


Result = Race | Figure


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def tables(results: Sequence[Result]) -> str:
    """Return one table for each kind of result."""
    found = []
    for kind in (Race, Figure):
        if rows := [each.cells() for each in results if isinstance(each, kind)]:
            found.append("\n".join(map(line, [kind.header(), ["---"] * len(rows[0]), *rows])))
    return "\n\n".join(found)
