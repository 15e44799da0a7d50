"""Figures of what a policy relies on: importance beside attention, and a map of its actions."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from psych_envs.explain.findings import Findings
from psych_envs.explain.overall import Axis, Importance
from psych_envs.report.page import Plot
from psych_envs.report.style import BLUE, DIVERGING, GREY, ORANGE, PALETTE, letter, panels

BARS = 15


def importance_plot(found: Findings) -> Plot:
    """Importance, a panel for each continuous dimension, with attention alongside."""
    rows, continuous = found["importance"][:BARS], found["continuous"]
    attends = rows[0]["attention"] is not None
    count = (len(found["actions"]) if continuous else 1) + attends
    width, height = min(5.5 + 2.5 * count, 11), 1.1 + 0.27 * len(rows)
    figure, axes = panels(1, count, width, height, sharey=True)
    places = range(len(rows))
    if continuous:
        for panel, action in zip(axes, found["actions"], strict=False):
            panel.barh(places, [row["changes"][action] for row in rows], color=BLUE)
            panel.set(xlabel="Mean change", xlim=(0, _largest_change(rows)))
            panel.set_title(action.replace("_", " ").capitalize())
    else:
        axes[0].barh(places, [row["importance"] for row in rows], color=BLUE)
        axes[0].set(xlabel="Decisions that change when the field is shuffled", xlim=(0, None))
        axes[0].set_title("Permutation importance")
        axes[0].xaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    if attends:
        axes[-1].barh(places, [row["attention"] or 0.0 for row in rows], color=ORANGE)
        axes[-1].axvline(1 / len(found["importance"]), color=GREY, linestyle="--", linewidth=1)
        axes[-1].set_xlabel("Mean weight (dashed: even weights)")
        axes[-1].set_title("Attention")
    axes[0].set_yticks(places, [row["label"] for row in rows])
    axes[0].invert_yaxis()
    for panel in axes:
        panel.grid(False, axis="y")
    if count > 1:
        letter(axes)
    caption = f"The {len(rows)} fields that the policy relies on most, across simulated visits."
    return Plot("importance", figure, caption)


def _largest_change(rows: list[Importance]) -> float:
    return float(1.05 * max(max(row["changes"].values()) for row in rows)) or 1.0


def map_plot(found: Findings) -> Plot:
    """The action over two fields, a panel for each continuous dimension."""
    assert found["map"]
    grid, names = found["map"], found["actions"]
    x, y, actions = grid["x"], grid["y"], np.array(grid["actions"])
    mesh: dict[str, Any] = {"shading": "nearest", "rasterized": True}
    if found["continuous"]:
        figure, axes = panels(1, len(names), sharey=True)
        for j, (panel, name) in enumerate(zip(axes, names, strict=True)):
            image = panel.pcolormesh(
                x["values"], y["values"], actions[..., j], cmap=DIVERGING, vmin=-1, vmax=1, **mesh
            )
            panel.set_title(name.replace("_", " ").capitalize())
        figure.colorbar(image, ax=axes, label="Action")
        letter(axes)
    else:
        figure, axes = panels(width=8.5, row_height=4.2)
        present, shades = np.unique(actions, return_inverse=True)
        colours: Any = PALETTE if len(present) <= len(PALETTE) else colormaps["tab20"](range(20))
        palette = ListedColormap(colours)
        mesh |= {"vmin": -0.5, "vmax": palette.N - 0.5}
        shades = shades.reshape(actions.shape)
        axes[0].pcolormesh(x["values"], y["values"], shades, cmap=palette, **mesh)
        handles = [Patch(color=palette(i), label=names[a]) for i, a in enumerate(present)]
        figure.legend(handles=handles, loc="outside right upper")
    for panel in axes:
        _mark(panel, x, y)
    axes[0].set_ylabel(y["label"])
    caption = (
        "The policy's choice as two fields vary and the others stay as at this visit (the dot). "
        "Some of these combinations may never occur."
    )
    return Plot("map", figure, caption)


def _mark(panel: Axes, x: Axis, y: Axis) -> None:
    panel.plot(x["here"], y["here"], "o", color="white", markeredgecolor="black", clip_on=False)
    panel.set_xlabel(x["label"])
    panel.grid(False)
    for axis, side in ((panel.xaxis, x), (panel.yaxis, y)):
        if side["choices"]:
            axis.set_ticks(side["values"], [side["choices"][int(v)] for v in side["values"]])
        elif all(value % 1 == 0 for value in side["values"]):
            axis.set_major_locator(MaxNLocator(integer=True))
