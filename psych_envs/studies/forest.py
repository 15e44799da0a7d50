"""Forest plots of published figures beside ours: their scale, and the plot as text.

The rows have different units, so each is drawn on its own scale: 0 is the published value, and
-1 and 1 are the ends of the band that counts as agreement.
"""

import math
from collections.abc import Sequence

from psych_envs.core.text import Table
from psych_envs.stats.agreement import Row

REACH = 3
"""Anything further out than this many half-bands is drawn as an arrow at the edge."""

_CELLS = 8
"""How many characters wide half a band is."""


def position(row: Row, value: float | None) -> float | None:
    """Where a value lies on the row's scale, held to `REACH`; None if there is no value."""
    if value is None or math.isnan(value):
        return None
    offset = value - row["published"]
    end = row["agree_high"] if offset > 0 else row["agree_low"]
    # A band may end at the published value, and then any step that way is off the scale.
    scaled = offset / max(abs(end - row["published"]), 1e-12)
    return min(max(scaled, -REACH), REACH)


def marker(at: float, inside: str) -> str:
    """The mark for a position: `inside`, or an arrow if it is off the scale."""
    return "<" if at <= -REACH else ">" if at >= REACH else inside


def _line(row: Row) -> str:
    cells = dict.fromkeys(range(-REACH * _CELLS, REACH * _CELLS + 1), " ")
    low, at, high = (position(row, value) for value in (row["low"], row["ours"], row["high"]))
    if low is not None and high is not None:
        cells |= dict.fromkeys(range(round(low * _CELLS), round(high * _CELLS) + 1), "-")
    cells |= {-_CELLS: "[", 0: "|", _CELLS: "]"}
    if at is not None:
        cells[round(at * _CELLS)] = marker(at, "*" if row["agrees"] else "x")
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
