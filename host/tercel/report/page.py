"""A self-contained HTML page. All text is escaped, so text from a log cannot inject markup."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from importlib.metadata import version
from importlib.resources import files
from os import PathLike
from pathlib import Path
from string import Template
from typing import Literal

from tercel.files.writing import write_file
from tercel.report.charts import Chart

Tone = Literal["plain", "good", "warning", "bad"]


@dataclass(frozen=True)
class Tile:
    """A headline figure."""

    label: str
    value: str
    unit: str = ""
    note: str = ""
    tone: Tone = "plain"


class Page:
    """A report that opens without a network. Each method adds a block below the last.

    Args:
        title: The page's heading.
        facts: Short phrases that stand under the heading, such as the airframe and the seed.
    """

    def __init__(self, title: str, facts: Iterable[str] = ()) -> None:
        self._title = title
        self._facts = list(facts)
        self._blocks: list[str] = []
        self._sections: list[str] = []
        self._charts: list[Chart] = []

    def banner(self, heading: str, text: str, tone: Tone = "plain") -> None:
        """Adds a notice that begins with a bold `heading`. `tone` chooses its colour."""
        words = f"<strong>{escape(heading)}</strong> {escape(text)}"
        self._blocks.append(f'<p class="banner {tone}">{words}</p>')

    def tiles(self, tiles: Iterable[Tile]) -> None:
        """Adds a row of headline figures."""
        cells = "".join(
            f'<div class="{tile.tone}"><dt>{escape(tile.label)}</dt><dd><b>{escape(tile.value)}</b>'
            f" {escape(tile.unit)}<small>{escape(tile.note)}</small></dd></div>"
            for tile in tiles
        )
        self._blocks.append(f'<dl class="tiles">{cells}</dl>')

    def section(self, heading: str, text: str = "") -> None:
        """Adds a heading, which the page's navigation links to, and any `text` below it."""
        self._blocks.append(f'<h2 id="section-{len(self._sections)}">{escape(heading)}</h2>')
        self._sections.append(heading)
        if text:
            self.text(text)

    def text(self, text: str) -> None:
        """Adds a paragraph."""
        self._blocks.append(f"<p>{escape(text)}</p>")

    def charts(self, *charts: Chart) -> None:
        """Adds charts side by side. A Plotly figure fits too, as `json.loads(figure.to_json())`."""
        self._charts += charts
        cells = "".join(
            f'<div class="chart" style="height:{int(chart["layout"].get("height", 450))}px"></div>'
            for chart in charts
        )
        self._blocks.append(f'<div class="charts">{cells}</div>')

    def table(
        self, columns: Sequence[str], rows: Iterable[Sequence[object]], folded_under: str = ""
    ) -> None:
        """Adds a table. With `folded_under`, it is hidden until that text is clicked."""

        def row(tag: str, cells: Sequence[object]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(str(c))}</{tag}>" for c in cells) + "</tr>"

        body = row("th", columns) + "".join(row("td", cells) for cells in rows)
        block = f'<div class="table"><table>{body}</table></div>'
        if folded_under:
            block = f"<details><summary>{escape(folded_under)}</summary>{block}</details>"
        self._blocks.append(block)

    def html(self) -> str:
        """The whole page, with Plotly embedded."""
        template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
        links = (
            f'<a href="#section-{index}">{escape(heading)}</a>'
            for index, heading in enumerate(self._sections)
        )
        return Template(template).substitute(
            title=escape(self._title),
            facts="".join(f"<li>{escape(fact)}</li>" for fact in self._facts),
            links="".join(links),
            blocks="\n".join(self._blocks),
            version=version("tercel"),
            charts=json.dumps(self._charts, allow_nan=False).replace("<", "\\u003c"),
            plotly=files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8"),
        )

    def write(self, path: str | PathLike[str]) -> None:
        """Writes the page.

        Args:
            path: A new HTML file.

        Raises:
            InputError: The file exists.
            WriteError: The disk is full.
        """
        write_file(Path(path), self.html())
