"""Lithium in one compartment, taken each evening and sampled twelve hours later."""

import math

from psych_envs.core.compile import compiled
from psych_envs.core.maths import exp, pick
from psych_envs.envs.lithium_tdm.parameters import Parameters
from psych_envs.envs.lithium_tdm.state import Patient

MMOL_PER_MG = 2 / 73.89
"""Lithium carbonate has two lithium ions and a molar mass of 73.89 g."""


@compiled
def expected_clearance_l_h(s: Patient, p: Parameters) -> float:
    """The median clearance at this kidney function and weight."""
    kidney = math.pow(s.creatinine_clearance_ml_min / 100, p.kidney_exponent)
    return p.clearance_l_h * kidney * math.pow(s.weight_kg / 75, p.weight_exponent)


@compiled
def retention(s: Patient, p: Parameters, clearance_share: float) -> float:
    """The share of lithium left after 12 hours, at this share of the usual clearance."""
    return exp(-12 * s.clearance_l_h * clearance_share / (p.volume_l_kg * s.weight_kg))


@compiled
def interaction_share(s: Patient, p: Parameters) -> float:
    """The share of the usual clearance that the interacting drug leaves."""
    if s.interacting_drug == 0:
        return 1.0
    return float(1 / (1 + s.interaction_factor * pick(p.interaction_rise, s.interacting_drug - 1)))


@compiled
def steady_level(rise: float, kept: float) -> float:
    """The 12-hour level once daily doses, each adding `rise`, have settled."""
    return rise * kept / (1 - kept * kept)


@compiled
def implied_clearance_l_h(s: Patient, p: Parameters, rise: float, level: float) -> float:
    """The usual clearance at which daily doses, each adding `rise`, settle at `level`."""
    kept = 2 * level / (rise + math.sqrt(rise * rise + 4 * level * level))
    return -math.log(kept) * p.volume_l_kg * s.weight_kg / (12 * interaction_share(s, p))


@compiled
def take_week(s: Patient, rise: float, kept: float, luck: float) -> float:
    """Move the true level through seven doses, and return the mean of their 12-hour levels.

    Args:
        s: The patient.
        rise: What one dose adds to the level, in mmol/L.
        kept: The share left after 12 hours.
        luck: A uniform draw. Its first seven digits in base 128 decide the seven evenings, which
            costs far less than seven draws.
    """
    digits, taken_below = int(luck * 2.0**49), 128 * (1 - s.missed_share) - 0.5
    level, total, kept_a_day, added = s.true_level_mmol_l, 0.0, kept * kept, rise * kept
    for day in range(7):
        taken = ((digits >> (42 - 7 * day)) & 127) < taken_below
        level = level * kept_a_day + added * taken
        total += level
    # After months off lithium the level would reach subnormal numbers, which are very slow.
    s.true_level_mmol_l = level if level > 1e-12 else 0.0
    return total * (1 / 7)
