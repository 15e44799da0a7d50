"""A benchmark's scores and learning curves."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from psych_envs.report.leaderboard_tables import ranked
from psych_envs.report.standings import Entry, Standings
from psych_envs.report.style import GREY, PALETTE, panels

_BASELINE_LINES = {"oracle": "-", "guideline": "--", "constant": ":"}


def agent_colours(data: Standings) -> dict[str, str]:
    """A colour for each trained agent, the same in every figure."""
    names = dict.fromkeys(row["agent"] for row in data["rows"] if row["seeds"])
    return dict(zip(names, cycle(colour for colour in PALETTE if colour != GREY), strict=False))


def environment_figure(data: Standings, env: str, curves: pd.DataFrame) -> Figure:
    """Each policy's held-out return, beside this environment's learning `curves`."""
    # Random actions can lie so far below that no other difference would show.
    rows = [row for row in ranked(data, env) if row["agent"] != "random"]
    colours = agent_colours(data)
    figure, axes = panels(1, 2 if len(curves) else 1, row_height=max(3.0, 0.3 * len(rows) + 1))
    for height, row in enumerate(reversed(rows)):
        estimate, colour = row["return"], colours.get(row["agent"], GREY)
        axes[0].plot(estimate["mean"], height, "o", color=colour)
        if estimate["low"] is not None:
            axes[0].hlines(height, estimate["low"], estimate["high"], color=colour, linewidth=2)
    axes[0].set_yticks(range(len(rows)), [row["agent"] for row in reversed(rows)])
    axes[0].set(title="Mean and 95% interval", xlabel="Return on held-out patients (reward units)")
    if len(curves):
        _learning_curves(axes[1], curves, rows, colours)
    return figure


def _learning_curves(
    axes: Axes, curves: pd.DataFrame, rows: list[Entry], colours: dict[str, str]
) -> None:
    for name, runs in curves.groupby("agent", sort=False):
        points = runs.groupby(runs.groupby("seed").cumcount())
        steps, returns = points["steps"].mean(), points["validation_return"]
        axes.plot(steps, returns.mean(), color=colours[str(name)], label=str(name), marker=".")
        axes.fill_between(steps, returns.min(), returns.max(), color=colours[str(name)], alpha=0.15)
    for row in rows:
        if style := _BASELINE_LINES.get(row["agent"]):
            axes.axhline(row["return"]["mean"], color=GREY, linestyle=style, label=row["agent"])
    if np.ptp(np.log10(curves["steps"])) > 1.5:
        axes.set_xscale("log")
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.set(xlabel="Training steps", ylabel="Validation return (reward units)")
    axes.set_title("Learning curves")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
