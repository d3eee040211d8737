"""One self-contained HTML page. Every string is escaped on its way in, unless it is `Markup` made here."""

import base64
import html
from collections.abc import Iterable, Sequence

GENERATOR = '<meta name="generator" content="sv report">'
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1a1a1a; background: #fff; max-width: 62rem; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.7em; margin-bottom: .3em }
h2 { font-size: 1.25em; margin-top: 2em; padding-bottom: .2em; border-bottom: 1px solid #bbb }
h3 { font-size: 1em; margin-bottom: .3em }
nav a { margin-right: 1em; color: #005a8c; white-space: nowrap }
.note { color: #555; font-size: .9em }
.warning { border-left: 4px solid #d55e00; padding: .3em .8em; background: #fdf3ec }
.table { overflow-x: auto; margin: .8em 0 }
table { border-collapse: collapse; font-size: .92em; font-variant-numeric: tabular-nums }
th, td { padding: .22em .65em; text-align: right; border-bottom: 1px solid #e2e2e2; vertical-align: baseline }
th { border-bottom: 1.5px solid #555; vertical-align: bottom }
td { white-space: nowrap }
.text { text-align: left; white-space: normal; overflow-wrap: anywhere; min-width: 7em; max-width: 26em }
.dense th, .dense td { padding: .1em .2em; font-size: .85em; min-width: 1.1em; text-align: center; white-space: nowrap }
.dense td { border: 1px solid #e2e2e2 }
.dense .text { text-align: left; white-space: normal }
small { color: #555; font-weight: normal }
th small { display: block; white-space: nowrap }
.figures { display: grid; grid-template-columns: repeat(2, 1fr); gap: .6em; align-items: start }
.figures.small { grid-template-columns: repeat(3, 1fr) }
.figures.one { grid-template-columns: minmax(0, 38em) }
.figures img { width: 100% }
pre { font-size: .8em; white-space: pre-wrap; overflow-wrap: anywhere; margin: .35em 0; padding-left: 2em;
  text-indent: -2em }
summary { cursor: pointer }
@media screen and (max-width: 40rem) { .figures, .figures.small { grid-template-columns: 1fr } }
@page { margin: 15mm }
@media print {
  body { font-size: 9.5pt; margin: 0; padding: 0; max-width: none }
  nav { display: none }
  h2, h3, summary, .note { break-after: avoid }
  p, tr, img, pre { break-inside: avoid }
  .table { overflow: visible }
  details::details-content { content-visibility: visible }
}
"""


class Markup(str):
    """Text that is HTML already."""


def join(*parts: object) -> Markup:
    return Markup("".join(part if isinstance(part, Markup) else html.escape(str(part)) for part in parts))


def tag(name: str, *parts: object, **attributes: str) -> Markup:
    """Return an element. `kind` is its class."""
    given = "".join(f' {"class" if key == "kind" else key}="{html.escape(v)}"' for key, v in attributes.items() if v)
    return Markup(f"<{name}{given}>" + ("" if name == "img" else f"{join(*parts)}</{name}>"))


def note(*parts: object) -> Markup:
    return tag("p", *parts, kind="note")


def table(head: Sequence[object], rows: Iterable[Sequence[object]], text: int = 1, kind: str = "") -> Markup:
    """Return a table whose first `text` columns hold names, and the others numbers."""

    def row(cell: str, cells: Sequence[object]) -> Markup:
        made = (tag(cell, each, kind="text" if index < text else "") for index, each in enumerate(cells))
        return join(tag("tr", *made), "\n")

    body = tag("tbody", *(row("td", cells) for cells in rows))
    return tag("div", tag("table", tag("thead", row("th", head)), body, kind=kind), kind="table")


def image(svg: bytes, description: str) -> Markup:
    return tag("img", src=f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}", alt=description)


def document(title: str, stamp: str, opening: Sequence[Markup], sections: dict[str, Sequence[Markup]]) -> str:
    """Return the page. `stamp` goes near its start, where it can be found without reading the rest."""
    filled = {name: (name.lower().replace(" ", "-"), parts) for name, parts in sections.items() if parts}
    links = tag("nav", *(join(tag("a", name, href=f"#{anchor}"), " ") for name, (anchor, _) in filled.items()))
    body = [tag("section", tag("h2", name, id=anchor), *parts) for name, (anchor, parts) in filled.items()]
    return "\n".join(
        [
            f'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">{GENERATOR}',
            f'<meta name="inputs" content="{stamp}">',
            f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">',
            f"{tag('title', title)}<style>{STYLE}</style></head><body>",
            *(tag("h1", title), *opening, links, *body, "</body></html>\n"),
        ]
    )
