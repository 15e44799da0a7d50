"""The oracle of MoodStabilizer-v0: backward induction over dose and mood, optimal dose known."""

import numpy as np

from psych_envs.core.fields import Array
from psych_envs.core.planning import Grid
from psych_envs.envs.mood_stabilizer.parameters import Parameters

MAX_DOSES = 41


def _doses(p: Parameters) -> Array:
    """Whole steps from the first dose and from either limit; evenly spaced if those are many."""
    low, high, step = p.min_dose_mg, p.max_dose_mg, p.dose_step_mg
    starts = (low, high, max(p.first_dose_mg, low))
    ladders = [np.arange(low + (start - low) % step, high, step) for start in starts]
    doses = np.unique(np.concatenate([[low, high], *ladders]).round(10))
    return doses if len(doses) <= MAX_DOSES else np.linspace(low, high, MAX_DOSES)


def _moods(p: Parameters) -> Array:
    """Dense in the therapeutic range, with a knot just outside it, where the bonuses stop."""
    inside = np.linspace(0, p.range_half_width, 5)
    outside = p.range_half_width + np.cumsum([1e-6, *1.25 * 1.08 ** np.arange(27)])
    distances = np.concatenate([inside, outside])
    return np.clip(p.target_mood + np.concatenate([-distances, distances]), 0, 100)


def oracle(p: Parameters) -> Grid:
    """The grid of states to plan over."""
    return Grid(
        traits=("depression", "anxiety", "responsiveness", "sensitivity", "optimal_dose_mg"),
        continuous={"mood": _moods(p)},
        discrete={"dose_mg": _doses(p)},
        draws=12,
    )
