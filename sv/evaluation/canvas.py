"""Figures for papers and pages: one style, panels of a fixed size, and files that are the same on every run."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sv.files import replacing

STYLE: Any = {
    "font.size": 8.5,
    "axes.titlesize": 8.5,
    "axes.titley": 1.0,
    "axes.linewidth": 0.6,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e2e2e2",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 5.5,
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    # Names are the user's text, and dollar signs in them are no formula.
    "text.parse_math": False,
    "text.usetex": False,
    "pdf.fonttype": 42,
    # Text stays text, for the viewer to draw with its fonts for any script.
    "svg.fonttype": "none",
    "svg.hashsalt": "sv",
}
# Okabe and Ito's colours. Each comes with a dash and a marker of its own, so that grey print loses nothing.
COLOURS = ["#000000", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#b07a00"]
DASHES: list[Any] = ["-", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)), (0, (2.5, 2.5)), (0, (7, 1, 1, 1, 1, 1))]
MARKERS = "os^DvP"
# Inches around a panel's axes, and for a line of text.
LEFT, RIGHT, BELOW, ABOVE, LINE = 0.6, 0.2, 0.48, 0.12, 0.17
LETTERS_PER_INCH = 14


def line_style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index], "linestyle": DASHES[index]}


class Panel(NamedTuple):
    """One pair of axes: how to draw it, its size in inches, and its legend as names with the styles of their lines."""

    draw: Callable[[Axes], None]
    width: float
    height: float
    title: str = ""
    legend: Sequence[tuple[str, dict[str, Any]]] = ()

    def wrapped(self, text: str) -> str:
        wrapper = textwrap.TextWrapper(int(self.width * LETTERS_PER_INCH), max_lines=4, placeholder="…")
        return "\n".join(map(wrapper.fill, text.split("\n")))

    @property
    def abreast(self) -> bool:
        """Whether the legend fits in one row."""
        return sum(len(name) / LETTERS_PER_INCH + 0.6 for name, _ in self.legend) < self.width + LEFT

    def legend_room(self) -> float:
        names = [name for name, _ in self.legend]
        return self.room(*names[: 1 if self.abreast else None]) + 0.08 * bool(names)

    def room(self, *texts: str) -> float:
        return LINE * sum(self.wrapped(text).count("\n") + 1 for text in texts if text)


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=r"Glyph \d+|Matplotlib currently does not support")
        yield


def figure(panels: Sequence[Panel]) -> Figure:
    """Lay out panels of one size in rows. The margins are computed, since a layout engine would double the time."""
    columns = min(math.ceil(math.sqrt(len(panels))), 4)
    rows = math.ceil(len(panels) / columns)
    above = ABOVE + max(panel.room(panel.title) for panel in panels)
    below = BELOW + max(panel.legend_room() for panel in panels)
    across, down = LEFT + panels[0].width + RIGHT, above + panels[0].height + below
    width, height = columns * across, rows * down
    with _styled():
        made = Figure(figsize=(width, height))
        for index, panel in enumerate(panels):
            row, column = divmod(index, columns)
            left, bottom = column * across + LEFT, height - (row + 1) * down + below
            axes = made.add_axes((left / width, bottom / height, panel.width / width, panel.height / height))
            panel.draw(axes)
            axes.set_title(panel.wrapped(panel.title))
            if panel.legend:
                legend = axes.legend(
                    [Line2D([], [], **style) for _, style in panel.legend],
                    ["-"] * len(panel.legend),
                    loc="upper left",
                    bbox_to_anchor=(-0.45 / panel.width, -BELOW / panel.height),
                    ncols=len(panel.legend) if panel.abreast else 1,
                    columnspacing=1,
                    frameon=False,
                    borderaxespad=0,
                    borderpad=0,
                    handlelength=3.6,
                    handletextpad=0.5,
                    labelspacing=0.35,
                )
                # Set afterwards, because a legend drops a name that starts with an underscore.
                for text, (name, _) in zip(legend.get_texts(), panel.legend, strict=True):
                    text.set_text(panel.wrapped(name))
    return made


def render(made: Figure, kind: str) -> bytes:
    """Return a figure as png, pdf or svg."""
    undated = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}.get(kind)
    file = io.BytesIO()
    with _styled():
        made.savefig(file, format=kind, dpi=200, metadata=undated)
    return file.getvalue()


def write(content: bytes, path: Path) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def save(made: Figure, path: Path) -> None:
    """Write a figure in the format that the file's ending names."""
    write(render(made, path.suffix[1:].lower()), path)
