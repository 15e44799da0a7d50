"""The clinician's side of EscitalopramDose: prescribing, the chart and the guideline rule."""

from psych_envs.core.compile import clip, compiled
from psych_envs.envs.escitalopram_dose.dynamics import above_label
from psych_envs.envs.escitalopram_dose.parameters import Parameters
from psych_envs.envs.escitalopram_dose.state import MAX_DAYS, Patient

DECREASE, MAINTAIN, INCREASE, SWITCH = range(4)

STILL_ILL_SCORE = 14.0
"""A score at the second visit from which usual care raises the dose."""

TOLERATED_SIDE_EFFECTS = 5.0
"""Above this, usual care lowers the dose."""


@compiled
def prescribe(s: Patient, p: Parameters, action: int) -> None:
    """Set the dose until the next visit, and count the days on the drug up to that visit."""
    factor = p.decrease_factor * (action == DECREASE) + p.increase_factor * (action == INCREASE)
    factor += action == MAINTAIN
    s.switched = action == SWITCH
    wanted_mg = factor * s.dose_mg + s.switched * p.switch_dose_mg
    dose_mg = clip(wanted_mg, p.min_dose_mg, p.max_dose_mg)
    s.dose_change_mg = dose_mg - s.dose_mg
    s.dose_mg = dose_mg
    s.switches += s.switched
    days = 0.0 if action == SWITCH else s.days_on_drug
    s.past_onset = days >= p.onset_days
    s.days_on_drug = min(days + p.visit_days, MAX_DAYS)


@compiled
def chart(s: Patient, p: Parameters) -> None:
    """Note the first score, its severity class and the last change."""
    if s.step == 0:
        s.baseline_depression = s.charted_depression = s.depression
        s.severity = int(s.depression >= p.moderate_from) + int(s.depression >= p.severe_from)
    s.depression_change = s.depression - s.charted_depression
    s.charted_depression = s.depression


@compiled
def guideline(s: Patient, p: Parameters) -> int:
    """Keep the dose; raise it once, within the label, if still ill; lower it if not tolerated."""
    if s.side_effects > TOLERATED_SIDE_EFFECTS:
        return DECREASE
    still_ill = s.step == 1 and s.depression >= STILL_ILL_SCORE
    if still_ill and not above_label(p.increase_factor * s.dose_mg, s.age_years, p):
        return INCREASE
    return MAINTAIN
