"""What every paper's reproduction shows: the frame of its page, and curves over seeds."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from psych_envs.report.page import Page, Section
from psych_envs.report.style import BLUE
from psych_envs.studies.documents import Reproduced
from psych_envs.studies.tables import agreement_tables, policy_tables, verdict


def reproduction_page(data: Reproduced, title: str, source: str, sections: list[Section]) -> Page:
    """The page: the verdict, the comparisons and the policies, then the paper's own `sections`."""
    opening = [
        Section("Published and ours", agreement_tables(data)),
        Section("Against baselines", policy_tables(data)),
    ]
    return Page(title, f"{source} {verdict(data)}", [*opening, *sections])


def seed_band(axes: Axes, table: pd.DataFrame, x: str, y: str, **line: Any) -> None:
    """Draw the mean of `y` over the rows that share an `x`, shaded from least to greatest."""
    spread = table.dropna(subset=y).groupby(x)[y].agg(["mean", "min", "max"])
    axes.fill_between(spread.index, spread["min"], spread["max"], color=BLUE, alpha=0.18, lw=0)
    axes.plot(spread.index, spread["mean"], color=BLUE, **line)


def moving_average(table: pd.DataFrame, column: str, window: int) -> pd.Series:
    """Each seed's trailing mean of `column`; NaN until the window is full."""
    return table.groupby("seed")[column].transform(lambda values: values.rolling(window).mean())
