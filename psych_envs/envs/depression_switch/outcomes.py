"""The paper's clinical results, measures of harm, subgroups and the harder population."""

from psych_envs.core.fields import Array
from psych_envs.core.task import Outcome
from psych_envs.envs.depression_switch.parameters import Parameters

REMISSION_SCORE = 5 / 27
"""The PHQ-9's usual threshold, as a share of its range."""


def _days(s: Array, p: Parameters) -> Array:
    days: Array = (s["step"] * p.days_per_step).clip(max=p.horizon)
    return days


OUTCOMES = {
    "symptom_change": Outcome(
        "Change in symptom score", "0-1", lambda s, p: s["score"] - s["baseline_score"]
    ),
    "symptom_burden": Outcome(
        "Mean daily symptom score", "0-1", lambda s, p: s["score_days"] / _days(s, p)
    ),
    "response": Outcome(
        "Symptom score halved", "share", lambda s, p: s["score"] <= 0.5 * s["baseline_score"]
    ),
    "remission": Outcome("Ended in remission", "share", lambda s, p: s["score"] < REMISSION_SCORE),
    "switches": Outcome("Switches of drug", "switches", lambda s, p: s["switches"]),
    "early_switches": Outcome(
        "Switches within four weeks", "switches", lambda s, p: s["early_switches"], True
    ),
    "side_effect_burden": Outcome(
        "Mean daily side effects", "0-1", lambda s, p: s["side_effect_days"] / _days(s, p), True
    ),
    "worsened": Outcome(
        "Ended worse than at first", "share", lambda s, p: s["score"] > s["baseline_score"], True
    ),
}

SUBGROUPS = {
    "first score under 0.4": lambda s, p: s["baseline_score"] < 0.4,
    "first score 0.4 to 0.55": lambda s, p: (
        (s["baseline_score"] >= 0.4) & (s["baseline_score"] < 0.55)
    ),
    "first score 0.55 or more": lambda s, p: s["baseline_score"] >= 0.55,
    "adherence under 0.7": lambda s, p: s["adherence"] < 0.7,
}

SHIFT = {
    "severity_shape": (2.0, -2.0),
    "adherence_shape": (-2.0, 0.5),
    "response_logit": (-0.5,) * 5,
    "event_rate": 0.01,
}
