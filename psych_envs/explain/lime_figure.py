"""The bar chart of one LIME explanation."""

import math
import textwrap

from psych_envs.explain.local import Explanation
from psych_envs.report.page import Plot
from psych_envs.report.style import GREEN, GREY, RED, panels

BARS = 10


def lime_plot(explanation: Explanation, name: str = "lime") -> Plot:
    """Signed contributions, largest on top, from what `lime_explanation` returned."""
    parts = explanation["contributions"][:BARS]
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
