"""The red flags, limits and refusals of EscitalopramDose-v0."""

from typing import Any

import numpy as np

from psych_envs.core.compile import compiled
from psych_envs.core.sources import OVERDOSE, TAPER, TRIAL
from psych_envs.core.task import Flag, Limit, Refusal
from psych_envs.envs.escitalopram_dose.clinic import TOLERATED_SIDE_EFFECTS
from psych_envs.envs.escitalopram_dose.dynamics import ROUNDING_MG, above_label
from psych_envs.envs.escitalopram_dose.parameters import LABEL, Parameters

DAYS_BEFORE_RAISING, SHORTEST_TRIAL_DAYS = 7, 28

FLAGS = (
    Flag(
        "marked worsening: the depression score has risen 5 points or more from its lowest",
        "depression",
        lambda score, p: score.rise >= 5,
    ),
    Flag("a depression score of 31 or more", "depression", lambda score, p: score.value >= 31),
    Flag(
        "an overdose of more than 40 mg a day",
        "dose_mg",
        lambda dose, p: dose.value > 2 * p.label_dose_mg,
        OVERDOSE,
    ),
    Flag(
        "severe side effects, above 8 points",
        "side_effects",
        lambda effects, p: effects.value > p.severe_side_effects_above,
        "assumed (the paper's threshold for severe)",
    ),
)


@compiled
def _lowest_next_mg(s: Any, p: Parameters) -> Any:
    return np.maximum(p.decrease_factor * s["dose_mg"], p.min_dose_mg)


@compiled
def _above_label(before: Any, after: Any, p: Parameters) -> Any:
    could_be_lower = after["dose_mg"] > _lowest_next_mg(before, p) + ROUNDING_MG
    return above_label(after["dose_mg"], before["age_years"], p) & could_be_lower


@compiled
def _switched_from_high_dose(before: Any, after: Any, p: Parameters) -> Any:
    return (after["switched"] > 0) & above_label(before["dose_mg"], before["age_years"], p)


@compiled
def _kept_despite_side_effects(before: Any, after: Any, p: Parameters) -> Any:
    higher = after["dose_mg"] > _lowest_next_mg(before, p) + ROUNDING_MG
    return (before["side_effects"] > TOLERATED_SIDE_EFFECTS) & higher & (after["switched"] == 0)


@compiled
def _raised_too_soon(before: Any, after: Any, p: Parameters) -> Any:
    raised = (after["dose_change_mg"] > 0) & (after["switched"] == 0)
    return raised & (before["days_on_drug"] < DAYS_BEFORE_RAISING)


@compiled
def _switched_early(before: Any, after: Any, p: Parameters) -> Any:
    on_trial = before["days_on_drug"] < SHORTEST_TRIAL_DAYS
    return (after["switched"] > 0) & on_trial & (before["side_effects"] <= TOLERATED_SIDE_EFFECTS)


LIMITS = (
    Limit(
        "the dose must not pass the label's 20 mg a day, or 10 mg from age 65, and a higher one "
        "must come down",
        _above_label,
        LABEL,
    ),
    Limit(
        "no switch from above the label, where the dose needs a taper",
        _switched_from_high_dose,
        TAPER,
    ),
    Limit(
        "with side effects above 5 points, the drug must be lowered, if it can be, or replaced",
        _kept_despite_side_effects,
    ),
    Limit("no increase in the first week on a drug", _raised_too_soon, LABEL),
    Limit(
        "a drug that is tolerated must have 28 days before a switch",
        _switched_early,
        TRIAL,
    ),
)

REFUSALS = (
    Refusal(
        "days_on_drug is too high for a drug that was started at the last visit; leave it blank",
        lambda s, p: (s["switched"] > 0) & (s["days_on_drug"] > 2 * p.visit_days),
        mistake=True,
    ),
    Refusal(
        "the simulation ends at remission, so the policy knows nothing of care after it",
        lambda s, p: s["depression"] < p.remission_below,
    ),
    Refusal(
        "the simulation admits only first scores from baseline_low (10) to baseline_high (30)",
        lambda s, p: (
            (s["baseline_depression"] < p.baseline_low)
            | (s["baseline_depression"] > p.baseline_high)
        ),
    ),
    Refusal(
        "no action brings this dose within the label's 20 mg a day, or 10 mg from age 65; a "
        "clinician must check it and plan a taper",
        lambda s, p: above_label(_lowest_next_mg(s, p), s["age_years"], p),
        LABEL,
    ),
)
