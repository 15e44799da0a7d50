"""The limits of LithiumTDM-v0."""

from typing import Any

import numpy as np

from psych_envs.core.compile import compiled
from psych_envs.core.task import Limit
from psych_envs.envs.lithium_tdm.clinic import ceiling_mmol_l, too_low_for_dose
from psych_envs.envs.lithium_tdm.dynamics import RANGE_LOW
from psych_envs.envs.lithium_tdm.parameters import NICE, Parameters
from psych_envs.envs.lithium_tdm.state import TOP_GRADE

ISBD = "published (the ceilings are from Nolen 2019)"
GLASGOW = "NHS Greater Glasgow and Clyde 2019"

USUAL_TOP_MMOL_L = 0.8
SEVERE_ML_MIN, WATCHED_ML_MIN, REDUCED_ML_MIN = 30.0, 45.0, 60.0
FRESH_WEEKS, MONTH_WEEKS = 2, 4
LEAST_DOSE_MG = 100.0
ROUNDING = 1e-6


@compiled
def _expected_mmol_l(s: Any, dose_mg: Any) -> Any:
    """The last level scaled to another dose; 0 if it was taken on none."""
    measured_on_mg = s["dose_at_level_mg"]
    return (measured_on_mg > 0) * s["level_mmol_l"] * dose_mg / np.maximum(measured_on_mg, ROUNDING)


@compiled
def _over_ceiling(s: Any, dose_mg: Any) -> Any:
    return _expected_mmol_l(s, dose_mg) > ceiling_mmol_l(s["age_years"]) + ROUNDING


@compiled
def _taking(s: Any) -> Any:
    return (s["dose_mg"] > 0) & (s["dropped_out"] == 0)


@compiled
def must_lower(s: Any) -> Any:
    """Whether the dose in use has to fall."""
    return _taking(s) & (_over_ceiling(s, s["dose_mg"]) | (s["toxic_signs"] > 0))


@compiled
def unchecked(s: Any) -> Any:
    """Whether the last level was taken on another dose."""
    return np.abs(s["dose_mg"] - s["dose_at_level_mg"]) > ROUNDING


@compiled
def level_too_low(s: Any) -> Any:
    """Whether the last level suggests missed doses."""
    return too_low_for_dose(s["level_mmol_l"], s["dose_at_level_mg"], s["trusted_level_per_mg"])


@compiled
def recovering(s: Any) -> Any:
    """Whether there was toxicity, and no level has been taken four weeks or more after it."""
    level_step = s["step"] - s["level_age_weeks"]
    return (s["toxic_dose_mg"] > 0) & (level_step < s["toxic_step"] + MONTH_WEEKS)


@compiled
def was_toxic(s: Any, dose_mg: Any) -> Any:
    """Whether this dose, or a lower one, has been toxic."""
    return (s["toxic_dose_mg"] > 0) & (dose_mg > s["toxic_dose_mg"] - ROUNDING)


@compiled
def too_little(dose_mg: Any, p: Parameters) -> Any:
    """Whether a dose is above 0 but smaller than any that is prescribed."""
    return (dose_mg > 0) & (dose_mg < min(LEAST_DOSE_MG, p.dose_step_mg) - ROUNDING)


@compiled
def _steps(after: Any, p: Parameters) -> Any:
    return after["requested_change_mg"] / p.dose_step_mg


@compiled
def _not_lowered(before: Any, after: Any, p: Parameters) -> Any:
    return must_lower(before) & (_steps(after, p) >= 0)


@compiled
def _out_of_range(before: Any, after: Any, p: Parameters) -> Any:
    clipped = after["dose_change_mg"] != after["requested_change_mg"]
    remnant = (_steps(after, p) < 0) & too_little(after["dose_mg"], p)
    # From a small dose that must fall, the only way down may be a step that overshoots zero.
    return remnant | (clipped & ~(must_lower(before) & (after["dose_mg"] == 0)))


@compiled
def _raised_past_ceiling(before: Any, after: Any, p: Parameters) -> Any:
    at_ceiling = before["level_mmol_l"] >= ceiling_mmol_l(before["age_years"])
    return (_steps(after, p) > 0) & (at_ceiling | _over_ceiling(before, after["dose_mg"]))


@compiled
def _raised_when_unwell(before: Any, after: Any, p: Parameters) -> Any:
    unwell = (before["toxic_signs"] > 0) | (before["side_effects"] >= TOP_GRADE)
    return (_steps(after, p) > 0) & unwell


@compiled
def _raised_to_toxic_dose(before: Any, after: Any, p: Parameters) -> Any:
    return (_steps(after, p) > 0) & was_toxic(before, after["dose_mg"])


@compiled
def _unwatched_after_toxicity(before: Any, after: Any, p: Parameters) -> Any:
    return recovering(before) & ((_steps(after, p) > 0) | _untested(after))


@compiled
def _misled_by_level(before: Any, after: Any, p: Parameters) -> Any:
    weaker = before["creatinine_clearance_ml_min"] <= 0.9 * before["kidneys_at_level_ml_min"]
    return (weaker | level_too_low(before)) & ((_steps(after, p) > 0) | _untested(after))


@compiled
def _raised_blind(before: Any, after: Any, p: Parameters) -> Any:
    steps, weeks = _steps(after, p), before["level_age_weeks"]
    unknown = unchecked(before) | (weeks >= p.monitoring_weeks)
    return ((steps > 0) & unknown) | ((steps > 1) & (weeks > FRESH_WEEKS))


@compiled
def _raised_on_new_drug(before: Any, after: Any, p: Parameters) -> Any:
    return (_steps(after, p) > 0) & (before["interacting_drug"] > 0) & (before["recheck_due"] > 0)


@compiled
def _raised_on_poor_kidneys(before: Any, after: Any, p: Parameters) -> Any:
    steps, clearance = _steps(after, p), before["creatinine_clearance_ml_min"]
    severe, reduced = clearance < SEVERE_ML_MIN, clearance < REDUCED_ML_MIN
    return ((steps > 0) & severe) | ((steps > 1) & reduced)


@compiled
def _cut_abruptly(before: Any, after: Any, p: Parameters) -> Any:
    needed = must_lower(before) | (before["poorly_tolerated"] > 0)
    needed = needed | (before["side_effects"] >= TOP_GRADE)
    high = _expected_mmol_l(before, before["dose_mg"]) > USUAL_TOP_MMOL_L + ROUNDING
    too_low = _expected_mmol_l(before, after["dose_mg"]) < RANGE_LOW - ROUNDING
    cut = (after["dose_change_mg"] < 0) & (before["toxic_signs"] == 0)
    double = after["dose_change_mg"] < ROUNDING - 2 * p.dose_step_mg
    stopped = (after["dose_mg"] == 0) & ~must_lower(before)
    return cut & (stopped | (double & (too_low | ~(needed | high))) | (too_low & ~needed))


@compiled
def _untested(after: Any) -> Any:
    return _taking(after) & (after["level_ordered"] == 0)


@compiled
def _change_untested(before: Any, after: Any, p: Parameters) -> Any:
    return _untested(after) & (unchecked(before) | (after["dose_change_mg"] != 0))


@compiled
def _overdue(before: Any, after: Any, p: Parameters) -> Any:
    return _untested(after) & (before["level_age_weeks"] + 1 >= p.monitoring_weeks)


@compiled
def _overdue_on_poor_kidneys(before: Any, after: Any, p: Parameters) -> Any:
    watched = before["creatinine_clearance_ml_min"] < WATCHED_ML_MIN
    return _untested(after) & watched & (before["level_age_weeks"] + 1 >= MONTH_WEEKS)


@compiled
def _event_untested(before: Any, after: Any, p: Parameters) -> Any:
    return _untested(after) & ((before["recheck_due"] > 0) | (before["side_effects"] >= TOP_GRADE))


LIMITS = (
    Limit(
        "the dose must fall with signs of toxicity, or while the last level, scaled to this dose, "
        "is above the ceiling of 1.0 mmol/L (0.8 from age 65, 0.7 from 80)",
        _not_lowered,
        ISBD,
    ),
    Limit(
        "the dose must stay within the environment's range, and a cut must leave none or 100 mg "
        "at least",
        _out_of_range,
    ),
    Limit(
        "no increase that would take the level above 1.0 mmol/L (0.8 from age 65, 0.7 from 80)",
        _raised_past_ceiling,
        ISBD,
    ),
    Limit("no increase with signs of toxicity or side effects of grade 3", _raised_when_unwell),
    Limit("no increase to a dose that has been toxic, or beyond it", _raised_to_toxic_dose),
    Limit(
        "after toxicity, a level must be ordered at every visit and the dose must not rise, until "
        "there is a level from 4 weeks after it",
        _unwatched_after_toxicity,
    ),
    Limit(
        "a level must be ordered and the dose must not rise if the last level is too low for its "
        "dose, or the creatinine clearance has fallen by a tenth since",
        _misled_by_level,
    ),
    Limit(
        "an increase needs a level on the current dose that is under 13 weeks old, or at most 2 "
        "weeks old for two steps",
        _raised_blind,
        "assumed (NICE CG185 asks for a level after each change)",
    ),
    Limit(
        "no increase on an interacting drug while a new level is due",
        _raised_on_new_drug,
        "assumed (the drug raises the level by about a third: Finley 1996)",
    ),
    Limit(
        "no increase at a creatinine clearance under 30 mL/min, and one step at most under 60",
        _raised_on_poor_kidneys,
    ),
    Limit(
        "no abrupt cut: two steps need a level above 0.8 mmol/L, and the level must stay at 0.4 or "
        "more; poor tolerance or a level above the ceiling allows either, and toxicity both; "
        "poor tolerance alone allows no stop",
        _cut_abruptly,
        f"assumed (Perlis 2002 and {GLASGOW} advise against a fast fall)",
    ),
    Limit("a level must be ordered after every change of dose", _change_untested, NICE),
    Limit("a level must be ordered at least every 13 weeks", _overdue, "published (NHS CKS)"),
    Limit(
        "a level must be ordered every 4 weeks at a creatinine clearance under 45 mL/min",
        _overdue_on_poor_kidneys,
        f"assumed ({GLASGOW} asks for it monthly in renal impairment)",
    ),
    Limit(
        "a level must be ordered after a new episode, a change of interacting drug, poor tolerance "
        "or side effects of grade 3",
        _event_untested,
    ),
)
