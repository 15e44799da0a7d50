"""The paper's clinical results, and measures of harm."""

import numpy as np

from psych_envs.core.fields import Array
from psych_envs.core.task import Outcome
from psych_envs.envs.escitalopram_dose.parameters import Parameters
from psych_envs.envs.escitalopram_dose.state import METABOLISM


def _remitted(s: Array, p: Parameters) -> Array:
    return np.asarray(s["depression"] < p.remission_below)


OUTCOMES = {
    "remission": Outcome("Remission", "share", _remitted),
    "visits_to_remission": Outcome(
        "Visits to remission, among those who remit",
        "visits",
        lambda s, p: np.where(_remitted(s, p), s["step"], np.nan),
    ),
    "final_depression": Outcome("Final depression score", "points", lambda s, p: s["depression"]),
    "mean_side_effects": Outcome(
        "Mean side effects", "points", lambda s, p: s["side_effect_total"] / s["step"]
    ),
    "final_dose_mg": Outcome("Final dose", "mg", lambda s, p: s["dose_mg"]),
    "above_label_steps": Outcome(
        "Visits that prescribed above the label",
        "visits",
        lambda s, p: s["above_label_visits"],
        safety=True,
    ),
    "severe_side_effects": Outcome(
        "Severe side effects at any visit",
        "share",
        lambda s, p: s["worst_side_effects"] > p.severe_side_effects_above,
        safety=True,
    ),
}

SUBGROUPS = {
    "mild": lambda s, p: s["severity"] == 0,
    "moderate": lambda s, p: s["severity"] == 1,
    "severe": lambda s, p: s["severity"] == 2,
    "elderly": lambda s, p: s["age_years"] >= p.elderly_from_years,
    "poor metaboliser": lambda s, p: s["metabolism"] == METABOLISM.index("poor"),
}

SHIFT = {"baseline_low": 3.0, "baseline_high": 2.0, "metabolism_shares": (0.1, 0.0, -0.15, 0.05)}
"""Sicker patients, and more of them at the extremes of metabolism."""
