"""A self-contained HTML page, with its figures also exported as PNG and SVG."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from psych_envs.core.files import whole_or_absent
from psych_envs.core.text import DISCLAIMER, Table
from psych_envs.report.results import Results
from psych_envs.report.style import RC


@dataclass(frozen=True)
class Plot:
    """A figure, exported as `figures/<name>.png` and `.svg`."""

    name: str
    figure: Figure
    caption: str


@dataclass(frozen=True)
class Section:
    """A heading over paragraphs, tables and plots. All text is escaped."""

    heading: str
    blocks: Sequence[str | Table | Plot]


@dataclass(frozen=True)
class Page:
    """A title, an opening paragraph and sections."""

    title: str
    lead: str
    sections: list[Section]


def write_page(folder: Path, compose: Callable[[Results], Page], results: Results) -> Path:
    """Write the page that `compose` makes of `results` as `folder/report.html`."""
    with matplotlib.rc_context(RC):
        page = compose(results)
        plots = [b for section in page.sections for b in section.blocks if isinstance(b, Plot)]
        images = {plot.name: _export(plot, folder / "figures") for plot in plots}
    loader = jinja2.PackageLoader("psych_envs.report", ".")
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("page.html")
    path = folder / "report.html"
    with whole_or_absent(path) as partial:
        html = template.render(page=page, images=images, disclaimer=DISCLAIMER)
        partial.write_text(html, encoding="utf-8")
    return path


def _export(plot: Plot, folder: Path) -> str:
    formats: dict[str, Any] = {"png": {}, "svg": {"Date": None}}
    for suffix, metadata in formats.items():
        with whole_or_absent(folder / f"{plot.name}.{suffix}") as partial:
            plot.figure.savefig(partial, format=suffix, metadata=metadata)
        plot.figure.set_layout_engine("none")  # The first format has already computed the layout.
    return base64.b64encode((folder / f"{plot.name}.png").read_bytes()).decode()
