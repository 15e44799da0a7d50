"""The oracle of EscitalopramDose-v0: backward induction, with the metaboliser type known."""

import math

import numpy as np

from psych_envs.core.fields import Array
from psych_envs.core.planning import Grid
from psych_envs.envs.escitalopram_dose.parameters import Parameters
from psych_envs.envs.escitalopram_dose.state import MAX_SCORE, MAX_SIDE_EFFECTS

MAX_DOSES, MAX_DAYS_KNOTS = 48, 8


def _doses(p: Parameters) -> Array:
    """Every dose that the actions can reach; evenly spaced in log if those are many."""
    low, high = p.min_dose_mg, p.max_dose_mg
    doses = np.clip([p.first_dose_mg, p.switch_dose_mg], low, high)
    for _ in range(p.horizon):
        changed = np.outer(doses, [p.decrease_factor, 1, p.increase_factor]).clip(low, high).ravel()
        doses = changed[np.unique(changed.round(6), return_index=True)[1]]
        if len(doses) > MAX_DOSES:
            return np.geomspace(low, high, MAX_DOSES)
    return doses


def _days(p: Parameters) -> Array:
    """From one visit, the least after any step, to the onset, when days stop mattering."""
    visits = max(math.ceil(p.onset_days / p.visit_days), 1)
    return np.linspace(1, visits, min(visits, MAX_DAYS_KNOTS)) * p.visit_days


def oracle(p: Parameters) -> Grid:
    """The grid of states to plan over."""
    # Scores under the threshold end the episode, and values bend most just above it.
    scores = p.remission_below + (MAX_SCORE - p.remission_below) * np.linspace(0, 1, 36) ** 1.5
    return Grid(
        traits=("metabolism",),
        continuous={"depression": scores, "side_effects": np.linspace(0, MAX_SIDE_EFFECTS, 21)},
        discrete={"dose_mg": _doses(p), "days_on_drug": _days(p)},
        draws=24,
    )
