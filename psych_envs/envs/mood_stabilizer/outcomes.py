"""The paper's clinical results, and measures of harm."""

from psych_envs.core.fields import Array
from psych_envs.core.task import Outcome
from psych_envs.envs.mood_stabilizer.dynamics import DOSE_TOLERANCE, in_range

SEVERE_SIDE_EFFECTS = 0.5


def _time_in_range(s: Array) -> Array:
    share: Array = s["steps_in_range"] / s["step"]
    return share


OUTCOMES = {
    "mood_change": Outcome("Mood change", "points", lambda s, p: s["mood"] - s["baseline_mood"]),
    "mean_mood": Outcome("Mean mood", "points", lambda s, p: s["mood_sum"] / s["step"]),
    "improved": Outcome("Mood rose", "share", lambda s, p: s["mood"] > s["baseline_mood"]),
    "time_in_range": Outcome("Time in range", "share of steps", lambda s, p: _time_in_range(s)),
    "half_in_range": Outcome(
        "In range half the time or more", "share", lambda s, p: _time_in_range(s) >= 0.5
    ),
    "ended_in_range": Outcome("Ended in range", "share", lambda s, p: in_range(s["mood"], p)),
    "dose_within_20_percent": Outcome(
        "Last dose within 20% of the optimum",
        "share",
        lambda s, p: abs(s["dose_mg"] / s["optimal_dose_mg"] - 1) <= DOSE_TOLERANCE,
    ),
    "poor": Outcome(
        "In range under 30% of the time", "share", lambda s, p: _time_in_range(s) < 0.3
    ),
    "overdose_steps": Outcome(
        "Steps over 20% above the optimal dose", "steps", lambda s, p: s["overdose_steps"], True
    ),
    "severe_side_effects": Outcome(
        "Side effects passed 0.5",
        "share",
        lambda s, p: s["worst_side_effects"] > SEVERE_SIDE_EFFECTS,
        True,
    ),
}

SUBGROUPS = {
    "depression under 0.3": lambda s, p: s["depression"] < 0.3,
    "depression 0.3 to 0.6": lambda s, p: (s["depression"] >= 0.3) & (s["depression"] < 0.6),
    "depression 0.6 or more": lambda s, p: s["depression"] >= 0.6,
}
