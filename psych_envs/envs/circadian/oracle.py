"""The oracle of Circadian-v0: trajectory optimisation, with the hidden traits known."""

from psych_envs.core.planning import Search
from psych_envs.envs.circadian.parameters import HETEROGENEOUS, Parameters


def oracle(p: Parameters) -> Search:
    """How to plan."""
    heat = 0.1 * max(p.quality_weight, p.hours_weight, p.alignment_weight)
    held = {"activity": min(0.0, p.easy_activity)}  # Activity can only add stress.
    if p.population == HETEROGENEOUS:
        return Search(8, 8000, 150, heat=heat, careful_steps=1, held=held)
    return Search(30, 200_000, 2000, heat=heat, held=held)
