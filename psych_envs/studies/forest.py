"""Forest plots of published figures beside ours, as text and as a figure.

The rows have different units, so each is drawn on its own scale: 0 is the published value, and
-1 and 1 are the ends of the band that counts as agreement.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from psych_envs.core.text import Table
from psych_envs.stats.agreement import Row

if TYPE_CHECKING:
    from matplotlib.figure import Figure

REACH = 3
"""Anything further out than this many half-bands is drawn as an arrow at the edge."""

_CELLS = 8
"""Characters to a half-band."""


def position(row: Row, value: float | None) -> float | None:
    """Where a value lies on the row's scale, held to `REACH`; None if there is no value."""
    if value is None or math.isnan(value):
        return None
    offset = value - row["published"]
    end = row["agree_high"] if offset > 0 else row["agree_low"]
    # A band may end at the published value, and then any step that way is off the scale.
    scaled = offset / max(abs(end - row["published"]), 1e-12)
    return min(max(scaled, -REACH), REACH)


def _marker(at: float, inside: str) -> str:
    return "<" if at <= -REACH else ">" if at >= REACH else inside


def _line(row: Row) -> str:
    cells = dict.fromkeys(range(-REACH * _CELLS, REACH * _CELLS + 1), " ")
    low, at, high = (position(row, value) for value in (row["low"], row["ours"], row["high"]))
    if low is not None and high is not None:
        cells |= dict.fromkeys(range(round(low * _CELLS), round(high * _CELLS) + 1), "-")
    cells |= {-_CELLS: "[", 0: "|", _CELLS: "]"}
    if at is not None:
        cells[round(at * _CELLS)] = _marker(at, "*" if row["agrees"] else "x")
    return "".join(cells.values())


def forest_table(rows: Sequence[Row]) -> Table:
    """The forest plot in plain characters."""
    return Table(
        "Forest plot",
        ["", "lower".ljust(2 * REACH * _CELLS - 5) + "higher"],
        [[row["name"], _line(row)] for row in rows],
        "| published   [ ] agreement   * ours, agrees   x ours, does not   - our 95% interval   "
        "< > off the scale",
    )


def forest_figure(rows: Sequence[Row]) -> "Figure":
    """The forest plot, with both values written beside each row."""
    from matplotlib.lines import Line2D

    from psych_envs.core.text import figure_text
    from psych_envs.report.style import BLUE, GREY, RED, panels

    figure, (panel,) = panels(row_height=1.4 + 0.27 * len(rows))
    band = panel.axvspan(-1, 1, color=BLUE, alpha=0.08, linewidth=0, label="Counts as agreement")
    panel.axvline(0, color=GREY, linewidth=0.9)
    values = []
    for y, row in enumerate(rows):
        colour, share = BLUE if row["agrees"] else RED, row.get("share", False)
        low, at, high = (position(row, value) for value in (row["low"], row["ours"], row["high"]))
        if low is not None and high is not None:
            panel.plot([low, high], [y, y], color=colour)
        if at is not None:
            fill = "white" if row["fitted"] else colour
            panel.plot(at, y, _marker(at, "o"), color=colour, markerfacecolor=fill)
        values.append(f"{figure_text(row['ours'], share)} / {figure_text(row['published'], share)}")
    panel.set_yticks(range(len(rows)), [row["name"] for row in rows])
    panel.set_xticks([-1, 0, 1], ["Lowest\nthat agrees", "Published", "Highest\nthat agrees"])
    panel.set(xlim=(-REACH - 0.15, REACH + 0.15), ylim=(len(rows) - 0.4, -0.6))
    panel.grid(axis="x", visible=False)
    beside = panel.secondary_yaxis("right")
    beside.set_yticks(range(len(rows)), values)
    beside.set_ylabel("Ours / published")
    keys = [
        Line2D([], [], marker="o", color=colour, markerfacecolor=fill, label=label)
        for colour, fill, label, present in (
            (BLUE, "white", "Fitted", any(row["fitted"] for row in rows)),
            (BLUE, BLUE, "Set aside", any(not row["fitted"] for row in rows)),
            (RED, RED, "Does not agree", any(not row["agrees"] for row in rows)),
        )
        if present
    ]
    figure.legend(handles=[*keys, band], loc="outside upper center", ncols=4)
    return figure
