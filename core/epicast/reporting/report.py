"""One self-contained HTML page about a run. Its figures are also PNG files, which a stock Galaxy can show."""

import base64
import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from epicast import __version__
from epicast.names import file_stem

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2733; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2rem; border-bottom: 1px solid #d5dbe1 }
table { border-collapse: collapse; display: block; overflow-x: auto; border: 0 }
th, td { padding: .2rem .8rem; text-align: left; border: 0; border-bottom: 1px solid #e8ecf0 }
figure { margin: 1rem 0 } img { max-width: 100% } figcaption, footer { color: #566573; font-size: 90% }
footer { margin-top: 3rem }
.lead { font-size: 112%; background: #f2f6f9; border-left: 4px solid #1f6f9f; padding: .8rem 1rem }
.sortable th { cursor: pointer } .sortable table { max-height: 34rem } input { padding: .3rem; margin-bottom: .4rem }
"""
# Without scripts, a sortable table is a plain one.
_SCRIPT = """
for (const box of document.querySelectorAll(".sortable")) {
  const body = box.querySelector("tbody"), filter = document.createElement("input");
  filter.type = "search";
  filter.placeholder = "Filter; click a heading to sort";
  filter.size = 30;
  filter.oninput = () => {
    for (const row of body.rows) row.hidden = !row.textContent.toLowerCase().includes(filter.value.toLowerCase());
  };
  box.prepend(filter);
  box.querySelectorAll("th").forEach((heading, column) => heading.onclick = () => {
    const sign = heading.dataset.sign = -(heading.dataset.sign || -1), text = row => row.cells[column].textContent;
    const order = (a, b) => (a - b) || a.localeCompare(b, "en", {numeric: true});
    body.append(...[...body.rows].sort((a, b) => sign * order(text(a), text(b))));
  });
}
"""
_FEWEST_ROWS_TO_SORT = 6
_FIGURE_STYLE = {
    "text.parse_math": False,  # A cell called "a$b$" stays text.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


class Report:
    """A page built part by part. Every string given to it is shown as text."""

    def __init__(self, title: str) -> None:
        self.title = title
        self._parts: list[str] = []
        self._figures: dict[str, bytes] = {}

    def lead(self, *sentences: str) -> None:
        """Open the page with what was found, how far to trust it, and which file to open next."""
        self._parts.insert(0, f'<p class="lead">{escape(" ".join(filter(None, sentences)))}</p>')

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def paragraph(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def facts(self, facts: Mapping[str, object]) -> None:
        rows = (f"<tr><th>{escape(name)}</th><td>{escape(str(value))}</td></tr>" for name, value in facts.items())
        self._parts.append(f"<table>{''.join(rows)}</table>")

    def notes(self, notes: Sequence[str]) -> None:
        """List what `collect_notes` gathered."""
        self.heading("Checks on the input")
        items = "".join(
            f"<li>{escape(note)}</li>" for note in dict.fromkeys(notes) or ["Nothing was skipped or changed."]
        )
        self._parts.append(f"<ul>{items}</ul>")

    def table(self, table: pd.DataFrame, sortable: bool = False) -> None:
        html = table.to_html(index=False, na_rep="NA", float_format="{:.3g}".format, border=0)
        self._parts.append(
            f'<div class="sortable">{html}</div>' if sortable and len(table) >= _FEWEST_ROWS_TO_SORT else html
        )

    @contextmanager
    def figure(self, name: str, caption: str, size: tuple[float, float] = (8, 4)) -> Iterator["Figure"]:
        """A Matplotlib figure of `size` inches to draw on. It goes into the page and into `name`.png."""
        import matplotlib
        from matplotlib.figure import Figure

        png = io.BytesIO()
        with matplotlib.rc_context(_FIGURE_STYLE):  # type: ignore[arg-type]
            figure = Figure(figsize=size, layout="constrained")
            yield figure
            figure.savefig(png, format="png", dpi=110)
        self._figures[f"{file_stem(name)}.png"] = png.getvalue()
        source = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
        self._parts.append(
            f'<figure><img alt="{escape(name)}" src="{source}"><figcaption>{escape(caption)}</figcaption></figure>'
        )

    def write(self, folder: Path) -> None:
        """Write `report.html` and the figures into `folder`."""
        for name, png in self._figures.items():
            (folder / name).write_bytes(png)
        title = escape(self.title)
        page = (
            f'<!doctype html>\n<html lang="en"><head><meta charset="utf-8"><title>{title}</title>',
            f"<style>{_STYLE}</style></head><body><h1>{title}</h1>",
            *self._parts,
            f"<script>{_SCRIPT}</script>" if any('class="sortable"' in part for part in self._parts) else "",
            f"<footer>epicast {__version__}</footer></body></html>\n",
        )
        (folder / "report.html").write_text("\n".join(page), encoding="utf-8")
