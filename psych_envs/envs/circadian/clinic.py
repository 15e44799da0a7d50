"""The clinician's side of Circadian: prescribing, the chart and the guideline rule."""

from psych_envs.core.compile import clip, compiled
from psych_envs.core.fields import Array
from psych_envs.envs.circadian.parameters import Parameters
from psych_envs.envs.circadian.state import Patient

ADVISED_HOURS, GENTLE_SHIFT = 7.5, 0.2
"""Usual care moves sleep toward the first, by no more of a full shift than the second."""


@compiled
def prescribe(s: Patient, p: Parameters, action: Array) -> None:
    """Set the day's regimen, holding the change of sleep to `max_sleep_shift`."""
    largest = p.max_sleep_shift / p.hours_per_shift
    s.requested_shift = action[0]
    s.sleep_shift = clip(action[0], -largest, largest)
    s.light, s.activity, s.adherence = action[1], action[2], action[3]


@compiled
def chart(s: Patient, p: Parameters) -> None:
    """Note the last changes in sleep quality and mood, which hint at the hidden traits."""
    if s.step > 0:
        s.quality_change = s.sleep_quality - s.charted_quality
        s.mood_change = s.mood - s.charted_mood
    s.charted_quality, s.charted_mood = s.sleep_quality, s.mood


@compiled
def guideline(s: Patient, p: Parameters) -> tuple[float, float, float, float]:
    """Sleep moved gently toward 7.5 hours, full light, moderate activity and full adherence."""
    gentle = min(GENTLE_SHIFT, p.max_sleep_shift / p.hours_per_shift)
    return clip((ADVISED_HOURS - s.sleep_hours) / p.hours_per_shift, -gentle, gentle), 1.0, 0.0, 1.0
