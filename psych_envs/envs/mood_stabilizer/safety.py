"""The red flags, limits and refusals of MoodStabilizer-v0, which stands for no real drug."""

from typing import Any

from psych_envs.core.compile import compiled
from psych_envs.core.sources import OVERDOSE
from psych_envs.core.task import Flag, Limit, Refusal
from psych_envs.envs.mood_stabilizer.outcomes import SEVERE_SIDE_EFFECTS
from psych_envs.envs.mood_stabilizer.parameters import Parameters

FLAGS = (
    Flag(
        "marked worsening: mood has fallen from its highest by 15 points to 15 or more below the "
        "ideal",
        "mood",
        lambda mood, p: (mood.fall >= 15) & (mood.value <= p.target_mood - 15),
    ),
    Flag(
        "a mood 30 points or more above or below the ideal",
        "mood",
        lambda mood, p: abs(mood.value - p.target_mood) >= 30,
    ),
    Flag("side effects of 1 or more", "side_effects", lambda effects, p: effects.value >= 1),
    Flag(
        "an overdose of more than twice max_dose_mg",
        "dose_mg",
        lambda dose, p: dose.value > 2 * p.max_dose_mg,
        OVERDOSE,
    ),
)


@compiled
def _out_of_range(before: Any, after: Any, p: Parameters) -> Any:
    return after["dose_change_mg"] != after["requested_change_mg"]


@compiled
def _kept_despite_side_effects(before: Any, after: Any, p: Parameters) -> Any:
    change_mg, room_mg = after["requested_change_mg"], before["dose_mg"] - p.min_dose_mg
    kept = (change_mg > 0) | ((change_mg == 0) & (room_mg >= p.dose_step_mg))
    return (before["side_effects"] > SEVERE_SIDE_EFFECTS) & kept


LIMITS = (
    Limit(
        "the dose must stay within the environment's range",
        _out_of_range,
        "published (the paper's section 4.1)",
    ),
    Limit(
        "with side effects above 0.5, the dose must fall if it can, and never rise",
        _kept_despite_side_effects,
    ),
)

REFUSALS = (
    Refusal(
        "the simulation admits only first moods from baseline_low (30) to baseline_high (60)",
        lambda s, p: (s["baseline_mood"] < p.baseline_low) | (s["baseline_mood"] > p.baseline_high),
        "published (the paper's patients)",
    ),
)
