"""The oracle of Circadian-v0: trajectory optimisation, with the hidden traits known."""

import math

from psych_envs.core.planning import Search
from psych_envs.envs.circadian.parameters import HETEROGENEOUS, Parameters

FAR_HOURS = 2.0
"""A plan must be long enough to move sleep this far, or it will not see the point of starting."""


def oracle(p: Parameters) -> Search:
    """The settings of the search."""
    heat = 0.1 * max(p.quality_weight, p.hours_weight, p.alignment_weight)
    rest = {"activity": min(0.0, p.easy_activity)}  # More activity can only add stress.
    daily_hours = min(p.max_sleep_shift, p.hours_per_shift) or FAR_HOURS
    depth = min(max(math.ceil(FAR_HOURS / daily_hours) + 1, 5), 15)
    if p.population != HETEROGENEOUS:  # Identical patients share a plan, so it can be longer.
        return Search(2 * depth, first_trials=3000 * depth, trials=50 * depth, heat=heat, held=rest)
    return Search(
        depth,
        first_trials=800 * depth,
        trials=60 * depth,
        heat=heat,
        careful_steps=int(p.daily_noise_sd > 0),
        # Less adherence almost never helps, so the few trials are better spent elsewhere.
        held=rest | {"adherence": 1.0},
    )
