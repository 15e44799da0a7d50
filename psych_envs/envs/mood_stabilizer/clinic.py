"""The clinician's side of MoodStabilizer: prescribing, the chart and the guideline rule."""

from psych_envs.core.compile import clip, compiled
from psych_envs.envs.mood_stabilizer.dynamics import in_range
from psych_envs.envs.mood_stabilizer.parameters import Parameters
from psych_envs.envs.mood_stabilizer.state import Patient

KEEP = 2
"""The action that leaves the dose alone; each step away from it is one `dose_step_mg`."""


@compiled
def prescribe(s: Patient, p: Parameters, action: int) -> None:
    """Change the dose, within its limits."""
    s.requested_change_mg = (action - KEEP) * p.dose_step_mg
    s.dose_change_mg = clip(
        s.requested_change_mg, p.min_dose_mg - s.dose_mg, p.max_dose_mg - s.dose_mg
    )
    s.dose_mg = clip(s.dose_mg + s.requested_change_mg, p.min_dose_mg, p.max_dose_mg)


@compiled
def chart(s: Patient, p: Parameters) -> None:
    """Note the first mood and its last two changes."""
    if s.step == 0:
        s.baseline_mood = s.charted_mood = s.mood
    s.earlier_mood_change = s.mood_change
    s.mood_change = s.mood - s.charted_mood
    s.charted_mood = s.mood


@compiled
def guideline(s: Patient, p: Parameters) -> int:
    """One step up when mood is below the range, one step down when above."""
    if in_range(s.mood, p):
        return KEEP
    return KEEP + 1 if s.mood < p.target_mood else KEEP - 1
