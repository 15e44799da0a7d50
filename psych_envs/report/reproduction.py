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


def agreement_tables(data: Data) -> list[Table]:
    """Each published figure beside ours and two policies that learn nothing; then the notes."""
    plain = comparison_table("", data["rows"])
    notes = dict.fromkeys(row["note"] for row in data["rows"] if row["note"])
    marks = {note: f"[{mark}]" for mark, note in enumerate(notes, 1)}
    header = [*plain.header[:3], "Random", "Best constant", *plain.header[3:-2], "Agrees [note]"]
    rows = []
    for cells, row in zip(plain.rows, data["rows"], strict=True):
        baselines = [figure_text(row[key], row["share"]) for key in ("random", "constant")]
        agrees = f"{cells[-2]} {marks.get(row['note'], '')}".strip()
        rows.append([*cells[:3], *baselines, *cells[3:-2], agrees])
    numbered = [[mark, note] for note, mark in marks.items()]
    return [Table("", header, rows), Table("", ["Note", ""], numbered, data["rule"])]


def policy_tables(data: Data) -> list[Table]:
    """The return and clinical outcomes: of the agent, then of the paper's own baselines."""
    policies, unlearned = data["policies"], ["Random", "Best constant"]
    first = ["Paper's agent", *unlearned, "Guideline rule"]
    theirs = [name for name in policies if name not in first]

    def table(title: str, names: list[str], note: str = "") -> Table:
        rows = [
            [measure["label"], *(estimate_text(policies[n][key], measure["share"]) for n in names)]
            for key, measure in data["measures"].items()
        ]
        return Table(title, ["", *names], rows, note)

    note = (
        f"Means with 95% intervals on the same {data['patients']:,} held-out patients. The agent's "
        "intervals are over its seeds and the others' over patients; there is none where every "
        "episode is the same."
    )
    scripted = [table("Scripted policies from the paper", theirs + unlearned)] if theirs else []
    return [table("The agent beside our baselines", first, note), *scripted]


def reproduction_page(data: Data, title: str, source: str, sections: list[Section]) -> Page:
    """The page: the verdict, the comparisons and the policies, then the paper's own `sections`."""
    opening = [
        Section("Published and ours", [*agreement_tables(data)]),
        Section("Against baselines", [*policy_tables(data)]),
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
