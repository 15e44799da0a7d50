"""The one look of every figure. Draw through `panels`; pyplot's global state is never used."""

from string import ascii_lowercase
from typing import Any

from matplotlib import cycler  # type: ignore[attr-defined]
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, YELLOW, GREY = "#CC79A7", "#56B4E9", "#F0E442", "#666666"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY, YELLOW)
SEQUENTIAL, DIVERGING = "viridis", "RdBu_r"

RC: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "grid.color": "#E8E8E8",
    "font.size": 9.5,
    "image.cmap": SEQUENTIAL,
    "legend.fontsize": 8.5,
    "legend.framealpha": 0.85,
    "legend.edgecolor": "none",
    "savefig.dpi": 130,
    "svg.hashsalt": "psych_envs",
    "text.parse_math": False,  # A dollar sign in a user's name for a policy stays text.
}


def panels(
    rows: int = 1, columns: int = 1, width: float = 11.0, row_height: float = 3.2, **options: Any
) -> tuple[Figure, list[Axes]]:
    """A figure and its axes, row by row. `options` go to `Figure.subplots`."""
    figure = Figure(figsize=(width, rows * row_height), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **options).flat)


def letter(axes: list[Axes]) -> None:
    """Put (a), (b), ... before the panels' titles."""
    for mark, panel in zip(ascii_lowercase, axes, strict=False):
        panel.set_title(f"({mark}) {panel.get_title(loc='left')}")
