"""The constants of DepressionSwitch-v0.

A vector over drugs follows `DRUGS`; a matrix has a row a drug and a column a symptom.
"""

import math

from psych_envs.core.fields import Array, parameter

DRUGS = ("sertraline", "escitalopram", "fluoxetine", "venlafaxine", "bupropion")
SYMPTOMS = ("mood", "sleep", "energy", "concentration", "appetite")

FITTED = "calibrated to the paper's three symptom changes"
FROM_RETURN = "assumed (gives the paper's return from its symptom change and switches)"


class Parameters:
    """Each can be overridden in `gym.make`."""

    horizon: int = parameter(180, "Length of treatment", "days", 1, 3650, "published")
    days_per_step: int = parameter(1, "Time between visits", "days", 1, 30, "published")

    peak_relief: float = parameter(
        0.8, "Symptoms that a drug can remove, at full response", "share", 0, 1, FITTED
    )
    wear_off_days: float = parameter(
        21.0, "Time constant with which relief wears off", "days", 1, 1000, FITTED
    )
    natural_recovery: float = parameter(
        0.27, "Symptoms that pass without treatment", "share", 0, 1, FITTED
    )
    recovery_days: float = parameter(
        60.0, "Time constant of natural recovery", "days", 1, 1000, "assumed"
    )
    onset_days: Array = parameter(
        (14.0, 12.0, 18.0, 12.0, 14.0),
        "Time to half of each drug's effect",
        "days",
        0.1,
        365,
        "assumed (slowest for fluoxetine, which has the longest half-life)",
    )
    benefit: Array = parameter(
        (
            (1.1, 0.9, 1.0, 1.0, 1.0),
            (1.1, 1.05, 0.9, 0.95, 1.0),
            (1.1, 0.85, 1.1, 1.0, 0.95),
            (1.1, 0.85, 1.1, 1.05, 0.9),
            (1.0, 0.7, 1.25, 1.15, 0.9),
        ),
        "Each drug's relative effect on each symptom",
        "",
        0,
        2,
        "assumed (each drug averages 1)",
    )
    side_effects: Array = parameter(
        (
            (0.0, 0.032, 0.0, 0.0, 0.052),
            (0.0, 0.016, 0.0, 0.0, 0.030),
            (0.0, 0.032, 0.0, 0.0, 0.042),
            (0.0, 0.034, 0.0, 0.0, 0.062),
            (0.0, 0.032, 0.0, 0.0, 0.026),
        ),
        "What each drug adds to each symptom at first",
        "0-1",
        0,
        1,
        "assumed (a fifth of the insomnia and nausea rates in CANMAT 2016)",
    )
    tolerance: float = parameter(
        0.5, "Side effects that fade as the drug takes hold", "share", 0, 1, "assumed"
    )
    half_effect_dose: float = parameter(
        0.3, "Dose with half the greatest effect", "standard doses", 0.01, 10, "assumed"
    )

    event_rate: float = parameter(0.02, "Chance of a life event", "1/day", 0, 1, "assumed")
    event_low: float = parameter(0.05, "Smallest life event", "0-1", 0, 1, "assumed")
    event_high: float = parameter(0.25, "Largest life event", "0-1", "event_low", 1, "assumed")
    event_fade: float = parameter(0.1, "Fading of life events", "1/day", 0, 1, "assumed")
    symptom_speed: float = parameter(
        0.25, "Closing of the gap between a symptom and its target", "1/day", 0, 1, "assumed"
    )
    symptom_noise_sd: float = parameter(0.02, "SD of a symptom's daily noise", "", 0, 1, "assumed")

    severity_shape: Array = parameter((9.0, 11.0), "Beta of severity", "", 0.1, 100, "assumed")
    symptom_sd: float = parameter(
        0.08, "SD of each first symptom about the severity", "0-1", 0, 1, "assumed"
    )
    adherence_shape: Array = parameter(
        (8.0, 2.0), "Beta of adherence", "", 0.1, 100, "assumed (the paper names the family)"
    )
    response_logit: Array = parameter(
        (0.025, 0.019, -0.069, 0.082, -0.056),
        "Mean log odds of response to each drug",
        "",
        -10,
        10,
        "assumed (centred log odds ratios in the trials of Cipriani 2018)",
    )
    response_patient_sd: float = parameter(
        1.5, "SD of the log odds that all drugs share", "", 0, 10, "assumed"
    )
    response_class_sd: float = parameter(
        1.2, "SD of the log odds that a class shares", "", 0, 10, "assumed"
    )
    response_drug_sd: float = parameter(2.3, "SD of a drug's own log odds", "", 0, 10, "assumed")

    symptom_weight: float = parameter(
        5.0, "Reward for each unit fall in the symptom score", "", 0, 1000, FROM_RETURN
    )
    switch_cost: float = parameter(0.1, "Cost of a switch", "", 0, 1000, FROM_RETURN)


def steps(p: Parameters) -> int:
    """The steps in an episode; the last is shorter if they do not divide the horizon."""
    return math.ceil(p.horizon / p.days_per_step)
