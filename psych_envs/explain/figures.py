"""An explanation's figures: LIME's bars, importance beside attention, and a map of actions."""

import math
import textwrap
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from psych_envs.explain.findings import Findings
from psych_envs.explain.local import Explanation
from psych_envs.explain.overall import Axis
from psych_envs.report.page import Plot
from psych_envs.report.style import (
    BLUE,
    DIVERGING,
    GREEN,
    GREY,
    ORANGE,
    PALETTE,
    RED,
    letter,
    panels,
)

LIME_BARS, IMPORTANCE_BARS = 10, 15


def lime_plot(explanation: Explanation, name: str = "lime") -> Plot:
    """Signed contributions, largest on top, from what `lime_explanation` returned."""
    parts = explanation["contributions"][:LIME_BARS]
    sizes = [part["contribution"] for part in parts]
    figure, (axes,) = panels(width=8.5, row_height=1.3 + 0.34 * len(parts))
    bars = axes.barh(
        range(len(parts)),
        sizes,
        color=[GREEN if size > 0 else RED for size in sizes],
        alpha=1.0 if explanation["trusted"] else 0.45,
    )
    reach = max(map(abs, sizes)) or 1.0
    digits = max(2 - math.floor(math.log10(reach)), 0)
    margin = 0.22 * (max(*sizes, 0) - min(*sizes, 0)) or 1.0
    axes.bar_label(bars, [f"{size:+z.{digits}f}" for size in sizes], padding=3)
    axes.set_yticks(range(len(parts)), [textwrap.fill(part["text"], 52) for part in parts])
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_xlim(min(*sizes, 0) - margin, max(*sizes, 0) + margin)
    axes.invert_yaxis()
    axes.grid(False, axis="y")
    axes.set_xlabel(textwrap.fill(f"Contribution to {explanation['target']}", 62))
    fit = "no variation" if explanation["fit"] is None else f"R² = {explanation['fit']:.2f}"
    doubt = "" if explanation["trusted"] else ", not to be trusted"
    axes.set_title(textwrap.fill(f"{explanation['action']} ({fit}{doubt})", 56))
    caption = (
        f"LIME for “{explanation['action']}”. Each bar is what the field's distance from its "
        f"typical value adds (green) or takes away (red). {explanation['verdict']}"
    )
    return Plot(name, figure, caption)


def importance_plot(found: Findings) -> Plot:
    """Importance, a panel for each continuous dimension, with attention alongside."""
    rows, continuous = found["importance"][:IMPORTANCE_BARS], found["continuous"]
    attends = rows[0]["attention"] is not None
    count = (len(found["actions"]) if continuous else 1) + attends
    width, height = min(5.5 + 2.5 * count, 11), 1.1 + 0.27 * len(rows)
    figure, axes = panels(1, count, width, height, sharey=True)
    places = range(len(rows))
    if continuous:
        reach = 1.05 * max(max(row["changes"].values()) for row in rows) or 1.0
        for panel, action in zip(axes, found["actions"], strict=False):
            panel.barh(places, [row["changes"][action] for row in rows], color=BLUE)
            panel.set(xlabel="Mean change", xlim=(0, reach))
            panel.set_title(action.replace("_", " ").capitalize())
    else:
        axes[0].barh(places, [row["importance"] for row in rows], color=BLUE)
        axes[0].set(xlabel="Decisions that change when the field is shuffled", xlim=(0, None))
        axes[0].set_title("Permutation importance")
        axes[0].xaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    if attends:
        axes[-1].barh(places, [row["attention"] or 0.0 for row in rows], color=ORANGE)
        axes[-1].axvline(1 / len(found["importance"]), color=GREY, linestyle="--", linewidth=1)
        axes[-1].set(title="Attention", xlabel="Mean weight (dashed: even weights)")
    axes[0].set_yticks(places, [row["label"] for row in rows])
    axes[0].invert_yaxis()
    for panel in axes:
        panel.grid(False, axis="y")
    if count > 1:
        letter(axes)
    caption = f"The {len(rows)} fields that the policy relies on most, across simulated visits."
    return Plot("importance", figure, caption)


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
