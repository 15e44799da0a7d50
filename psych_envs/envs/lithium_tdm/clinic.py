"""The clinician's side of LithiumTDM-v0: prescribing, the chart and the guideline rule."""

import math
from typing import Any

from psych_envs.core.compile import clip, compiled
from psych_envs.envs.lithium_tdm.dynamics import OLDER_FROM_YEARS
from psych_envs.envs.lithium_tdm.parameters import Parameters
from psych_envs.envs.lithium_tdm.state import (
    DEPRESSED,
    LEVELS_AVERAGED,
    MANIC,
    TOP_EPISODES,
    TOP_LEVEL_PER_GRAM,
    WELL,
    Patient,
)

_CHANGES = (
    "Lower the dose two steps",
    "Lower the dose one step",
    "Keep the dose",
    "Raise the dose one step",
    "Raise the dose two steps",
)

ACTIONS = (*_CHANGES, *(f"{change} and order a level" for change in _CHANGES))

KEEP = 2
"""The action that leaves the dose alone; each step away from it is one `dose_step_mg`."""

WITH_LEVEL = len(_CHANGES)
"""Added to an action, orders a level for the next visit."""

RANGE_WIDTH = 0.2
"""Each of the guidelines' target ranges is this wide, in mmol/L, and they adjoin."""

POORLY_TOLERATED_GRADE = 1.5
TOXIC_MMOL_L, LEAST_MMOL_L = 1.5, 0.05


@compiled
def prescribe(s: Patient, p: Parameters, action: int) -> None:
    """Change the dose within its limits, and note whether a level is ordered."""
    ordered = action >= WITH_LEVEL
    s.level_ordered = ordered
    s.requested_change_mg = (action - WITH_LEVEL * ordered - KEEP) * p.dose_step_mg
    s.dose_change_mg = clip(s.requested_change_mg, 0.0 - s.dose_mg, p.max_dose_mg - s.dose_mg)
    s.dose_mg = clip(s.dose_mg + s.requested_change_mg, 0.0, p.max_dose_mg)


@compiled
def too_low_for_dose(level: float, dose_mg: float, trusted_per_mg: float) -> Any:
    """Whether a level is next to nothing, or under half of what an earlier one predicts."""
    return (dose_mg > 0) & ((level < LEAST_MMOL_L) | (2 * level < trusted_per_mg * dose_mg))


@compiled
def _chart_level(s: Patient) -> None:
    s.level_age_weeks = s.recheck_due = 0.0
    s.dose_at_level_mg, s.kidneys_at_level_ml_min = s.dose_mg, s.creatinine_clearance_ml_min
    if s.dose_mg > 0:
        s.levels_averaged = min(s.levels_averaged + 1, LEVELS_AVERAGED)
        per_gram = min(1000 * s.level_mmol_l / s.dose_mg, TOP_LEVEL_PER_GRAM)
        s.level_per_gram += (per_gram - s.level_per_gram) / s.levels_averaged
        too_low = too_low_for_dose(s.level_mmol_l, s.dose_mg, s.trusted_level_per_mg)
        if s.level_mmol_l < TOXIC_MMOL_L and not too_low:
            s.trusted_level_per_mg = 0.001 * per_gram


@compiled
def _chart_toxicity(s: Patient) -> None:
    s.toxic_step = s.step
    # If lithium has just been withheld, the dose before that is to blame.
    dose_mg = s.dose_mg or -s.dose_change_mg
    if dose_mg > 0:
        s.toxic_dose_mg = min(s.toxic_dose_mg or dose_mg, dose_mg)


@compiled
def chart(s: Patient, p: Parameters) -> None:
    """Note a new level, toxicity, new episodes, tolerability, and whatever calls for a level."""
    if s.level_ordered or s.step == 0:
        _chart_level(s)
    else:
        s.level_age_weeks = min(s.level_age_weeks + 1, p.horizon)
    if (s.toxic_signs > 0) | ((s.level_mmol_l >= TOXIC_MMOL_L) & (s.level_age_weeks == 0)):
        _chart_toxicity(s)
    if s.mood != s.charted_mood and s.mood != WELL:
        s.depressions_seen = min(s.depressions_seen + (s.mood == DEPRESSED), TOP_EPISODES)
        s.manias_seen = min(s.manias_seen + (s.mood == MANIC), TOP_EPISODES)
        s.recheck_due = 1.0
    s.mean_side_effects += 0.25 * (s.side_effects - s.mean_side_effects)
    if s.mean_side_effects > POORLY_TOLERATED_GRADE and not s.poorly_tolerated:
        s.poorly_tolerated = s.recheck_due = 1.0
    if s.interacting_drug != s.charted_drug:
        s.recheck_due = 1.0
    s.charted_mood, s.charted_drug = s.mood, s.interacting_drug


@compiled
def ceiling_mmol_l(age_years: float) -> float:
    """The highest level that the ISBD/IGSLI task force advises: 1.0, 0.8 from 65, 0.7 from 80."""
    return (10 - 2 * (age_years >= OLDER_FROM_YEARS) - (age_years >= 80)) / 10


@compiled
def target_mmol_l(s: Patient, p: Parameters) -> float:
    """The middle of this patient's range: one up after a recurrence, one down if not tolerated."""
    ranges_up = (s.depressions_seen + s.manias_seen > 0) - s.poorly_tolerated
    ranges_up = max(ranges_up - (s.age_years >= OLDER_FROM_YEARS), -1.0)
    highest = ceiling_mmol_l(s.age_years) - RANGE_WIDTH / 2
    return min(p.target_mmol_l + RANGE_WIDTH * ranges_up, highest)


@compiled
def _steps_to_target(s: Patient, p: Parameters) -> int:
    """Dose steps that bring a new level nearest the target, level being in proportion to dose."""
    target = target_mmol_l(s, p)
    if abs(s.level_mmol_l - target) <= RANGE_WIDTH / 2 + 1e-9:  # Both ends are in the range.
        return 0
    if s.dose_mg == 0:
        return int(s.level_mmol_l < target)
    wanted_mg = s.dose_mg * target / max(s.level_mmol_l, 0.01)
    steps = math.floor(clip((wanted_mg - s.dose_mg) / p.dose_step_mg + 0.5, -2.0, 2.0))
    return -1 if steps == 0 and s.level_mmol_l > ceiling_mmol_l(s.age_years) else steps


@compiled
def guideline(s: Patient, p: Parameters) -> int:
    """Titrate to the range, with a level a week after each change and every three months."""
    if s.dropped_out:
        return KEEP
    steps = 0
    if s.toxic_signs:
        steps = -2
    elif s.level_age_weeks == 0:
        steps = _steps_to_target(s, p)
    steps = max(steps, -math.floor(s.dose_mg / p.dose_step_mg))
    steps = min(steps, math.floor((p.max_dose_mg - s.dose_mg) / p.dose_step_mg))
    routine = s.level_age_weeks + 1 >= p.monitoring_weeks
    due = steps != 0 or routine or s.recheck_due > 0 or s.toxic_signs > 0
    return KEEP + steps + WITH_LEVEL * due
