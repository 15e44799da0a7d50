"""The paper's clinical results, and measures of harm."""

from psych_envs.core.task import Outcome

OUTCOMES = {
    "final_mood": Outcome("Final mood stability", "0-1", lambda s, p: s["mood"]),
    "final_sleep_quality": Outcome("Final sleep quality", "0-1", lambda s, p: s["sleep_quality"]),
    "final_sleep_hours": Outcome("Final sleep duration", "hours", lambda s, p: s["sleep_hours"]),
    "final_alignment": Outcome("Final circadian alignment", "0-1", lambda s, p: s["alignment"]),
    "final_stress": Outcome("Final stress", "0-1", lambda s, p: s["stress"]),
    "stable_days": Outcome(
        "Days with mood and alignment at 0.95 or more and stress under 0.05",
        "days",
        lambda s, p: s["stable_days"],
    ),
    "unsafe_sleep_days": Outcome(
        "Days with too little or too much sleep", "days", lambda s, p: s["unsafe_sleep_days"], True
    ),
    "unstable_mood_days": Outcome(
        "Days with mood stability under its floor",
        "days",
        lambda s, p: s["unstable_mood_days"],
        True,
    ),
    "abrupt_shift_days": Outcome(
        "Days with sleep moved over 20 minutes", "days", lambda s, p: s["abrupt_shift_days"], True
    ),
}

SUBGROUPS = {
    "sleep need under 6.5 h": lambda s, p: s["sleep_need_hours"] < 6.5,
    "sleep need over 7.5 h": lambda s, p: s["sleep_need_hours"] > 7.5,
    "weak response to medication": lambda s, p: s["drug_response"] < 0.8,
    "weak response to light": lambda s, p: s["light_sensitivity"] < 0.8,
}

SHIFT = {
    "first_mood": -0.1,
    "first_alignment": -0.1,
    "first_stress": 0.1,
    "mean_sleep_need_hours": 0.5,
}
"""A worse start, and more need of sleep."""
