"""What every paper's reproduction shows: its numbers beside ours, and policies side by side."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from psych_envs.core.text import Table, estimate_text, figure_text
from psych_envs.evaluation.comparison import comparison_table
from psych_envs.report.page import Page, Section
from psych_envs.report.style import BLUE

Data = Mapping[str, Any]


def verdict(data: Data) -> str:
    """How many of the published figures agree, and on what footing."""
    agreeing = [row for row in data["rows"] if row["agrees"]]
    fitted = sum(row["fitted"] for row in agreeing)
    text = (
        f"{len(agreeing)} of {len(data['rows'])} published figures agree, over "
        f"{len(data['seeds'])} training seeds."
    )
    if fitted:
        text += f" Constants were fitted to {fitted} of those that agree."
    if data["quick"]:
        text += " This was a quick run, too small to count as a reproduction."
    return text


def agreement_table(data: Data) -> Table:
    """Each published figure beside ours, and beside two policies that learn nothing."""
    plain = comparison_table("", data["rows"], data["rule"])

    def widened(cells: Any, added: list[str]) -> list[str]:
        return [*cells[:3], *added, *cells[3:]]

    rows = [
        widened(cells, [figure_text(row[key], row["share"]) for key in ("random", "constant")])
        for cells, row in zip(plain.rows, data["rows"], strict=True)
    ]
    return Table("", widened(plain.header, ["Random", "Best constant"]), rows, plain.note)


def policy_table(data: Data) -> Table:
    """The return and clinical outcomes of the agent and of every baseline."""
    policies = data["policies"]
    rows = [
        [measure["label"], *(estimate_text(p[name], measure["share"]) for p in policies.values())]
        for name, measure in data["measures"].items()
    ]
    note = (
        f"Means with 95% intervals on the same {data['patients']:,} held-out patients. The agent's "
        "intervals are over its seeds and the others' over patients; there is none where every "
        "episode is the same."
    )
    return Table("Policies side by side", ["", *policies], rows, note)


def reproduction_page(data: Data, title: str, source: str, sections: list[Section]) -> Page:
    """The page: the verdict, the comparisons and the policies, then the paper's own `sections`."""
    opening = [
        Section("Published and ours", [agreement_table(data)]),
        Section("Against baselines", [policy_table(data)]),
    ]
    return Page(title, f"{source} {verdict(data)}", [*opening, *sections])


def seed_band(
    axes: Axes,
    table: pd.DataFrame,
    x: str,
    y: str,
    colour: str = BLUE,
    label: str = "",
    **line: Any,
) -> None:
    """Draw the mean of `y` over the rows that share an `x`, shaded from least to greatest."""
    spread = table.dropna(subset=y).groupby(x)[y].agg(["mean", "min", "max"])
    axes.fill_between(spread.index, spread["min"], spread["max"], color=colour, alpha=0.18, lw=0)
    axes.plot(spread.index, spread["mean"], color=colour, label=label, **line)


def moving_average(table: pd.DataFrame, column: str, window: int) -> pd.Series:
    """Each seed's trailing mean of `column`; NaN until the window is full."""
    return table.groupby("seed")[column].transform(lambda values: values.rolling(window).mean())
