"""Clinical results, measures of harm, subgroups and the harder population."""

from psych_envs.core.fields import Array
from psych_envs.core.task import Outcome
from psych_envs.envs.escitalopram_pkpd.clinic import RESPONSE, SEVERE_SIDE_EFFECTS
from psych_envs.envs.escitalopram_pkpd.dynamics import REMISSION_HAMD
from psych_envs.envs.escitalopram_pkpd.state import NORMAL


def _stayed_and(s: Array, condition: Array) -> Array:
    both: Array = condition & (s["dropped_out"] == 0)
    return both


OUTCOMES = {
    "hamd_change": Outcome(
        "HAMD-17 change at the last visit", "points", lambda s, p: s["hamd"] - s["baseline_hamd"]
    ),
    "response": Outcome(
        "Finished with HAMD-17 halved",
        "share",
        lambda s, p: _stayed_and(s, s["hamd"] <= RESPONSE * s["baseline_hamd"]),
    ),
    "remission": Outcome(
        "Finished with HAMD-17 of 7 or less",
        "share",
        lambda s, p: _stayed_and(s, s["hamd"] <= REMISSION_HAMD),
    ),
    "weeks_well": Outcome("Depression-free time in care", "weeks", lambda s, p: s["weeks_well"]),
    "relapse": Outcome("Relapsed", "share", lambda s, p: s["relapsed"]),
    "dropout": Outcome("Left care", "share", lambda s, p: s["dropped_out"]),
    "switched": Outcome("Tried the second-line drug", "share", lambda s, p: s["switches"] > 0),
    "levels": Outcome("Blood levels", "tests", lambda s, p: s["levels"]),
    "adverse_dropout": Outcome(
        "Left care over adverse effects", "share", lambda s, p: s["adverse_dropout"], True
    ),
    "weeks_above_limit": Outcome(
        "Time above the dose limit for age", "weeks", lambda s, p: s["weeks_above_limit"], True
    ),
    "severe_side_effects": Outcome(
        "Side effects passed 0.5",
        "share",
        lambda s, p: s["worst_side_effects"] > SEVERE_SIDE_EFFECTS,
        True,
    ),
}

SUBGROUPS = {
    "under the age limit": lambda s, p: s["age_years"] < p.elderly_years,
    "elderly": lambda s, p: s["age_years"] >= p.elderly_years,
    "poor or intermediate metaboliser": lambda s, p: s["phenotype"] + 1 < NORMAL,
    "rapid or ultrarapid metaboliser": lambda s, p: s["phenotype"] + 1 > NORMAL,
    "HAMD-17 of 25 or more": lambda s, p: s["hamd"] >= 25,
}

SHIFT = {
    "age_mean_years": 8.0,
    "screened_hamd_mean": 2.0,
    "placebo_mean": -0.08,
    "adherence_shape": (0.0, 0.5),
}
