"""The constants of EscitalopramDose-v0."""

from psych_envs.core.fields import Array, parameter

LABEL = "published (US prescribing information)"


class Parameters:
    """Each can be overridden in `gym.make`."""

    horizon: int = parameter(10, "Most visits", "visits", 1, 1000, "published")
    visit_days: float = parameter(14.0, "Time between visits", "days", 1, 365, "assumed")
    min_dose_mg: float = parameter(5.0, "Lowest dose", "mg", 0.1, 500, "published")
    max_dose_mg: float = parameter(
        200.0, "Highest dose", "mg", lambda p: p.min_dose_mg + 1, 1000, "published"
    )
    first_dose_mg: float = parameter(
        10.0, "Dose at the first visit, held to the limits", "mg", 0.1, 1000, "published"
    )
    switch_dose_mg: float = parameter(
        20.0, "Dose after a switch, held to the limits", "mg", 0.1, 1000, "published"
    )
    decrease_factor: float = parameter(2 / 3, "Decrease multiplies by", "", 0.01, 1, "published")
    increase_factor: float = parameter(1.5, "Increase multiplies by", "", 1, 10, "published")

    early_efficacy: float = parameter(0.08, "Base efficacy before onset", "", 0, 1, "published")
    late_efficacy: float = parameter(0.18, "Base efficacy from onset", "", 0, 1, "published")
    onset_days: float = parameter(14.0, "Time on a drug until onset", "days", 0, 365, "published")
    saturation_mg: float = parameter(
        60.0, "Scale of the tanh dose-response curve", "mg", 1, 1000, "published"
    )
    switch_penalty: float = parameter(
        0.4, "Efficacy lost just after a switch", "share", 0, 1, "published"
    )
    efficacy_factor: float = parameter(
        5.0,
        "The score falls by this times efficacy times the score",
        "",
        0,
        100,
        "calibrated to the paper's Table 1",
    )
    depression_noise_sd: float = parameter(
        0.6, "SD of a visit's change in score", "points", 0, 35, "published"
    )
    exposure_factors: Array = parameter(
        (1.25, 1.1, 1.0, 0.9), "Exposure, poor to ultrarapid metaboliser", "", 0.1, 10, "published"
    )
    side_effect_carryover: float = parameter(
        0.7, "Side effects that last to the next visit", "share", 0, 1, "assumed"
    )
    side_effect_per_mg: float = parameter(
        0.15, "Side effects for each mg of exposure", "points/mg", 0, 10, "assumed"
    )
    side_effect_recovery: float = parameter(
        0.95, "Further recovery between visits", "points", 0, 10, "assumed"
    )
    side_effect_noise_sd: float = parameter(
        0.1, "SD of a visit's change in side effects", "points", 0, 10, "assumed"
    )

    metabolism_shares: Array = parameter(
        (0.05, 0.25, 0.55, 0.15), "Patients, poor to ultrarapid", "weights", 0, 100, "assumed"
    )
    baseline_low: float = parameter(10.0, "Lowest first score", "points", 0, 35, "assumed")
    baseline_high: float = parameter(
        30.0, "Highest first score", "points", "baseline_low", 35, "assumed"
    )
    moderate_from: float = parameter(
        17.0, "First score that counts as moderate", "points", 0, 35, "assumed"
    )
    severe_from: float = parameter(
        24.0, "First score that counts as severe", "points", "moderate_from", 35, "assumed"
    )
    bmi_mean: float = parameter(25.0, "Mean body mass index", "kg/m²", 15, 40, "assumed")
    bmi_sd: float = parameter(4.0, "SD of the body mass index", "kg/m²", 0, 25, "assumed")

    remission_below: float = parameter(
        7.0, "Score under which to stop", "points", 0, 35, "published"
    )
    severe_side_effects_above: float = parameter(
        8.0, "Side effects above this are severe", "points", 0, 10, "published"
    )
    symptom_weight: float = parameter(0.8, "Reward for a point's fall", "", 0, 1000, "published")
    side_effect_weight: float = parameter(
        0.6, "Cost of a point's rise in side effects", "", 0, 1000, "published"
    )
    severe_penalty: float = parameter(3.0, "Cost of severe side effects", "", 0, 1000, "published")
    remission_bonus: float = parameter(10.0, "Reward for remission", "", 0, 1000, "published")

    label_dose_mg: float = parameter(20.0, "Highest labelled dose", "mg", 1, 1000, LABEL)
    elderly_dose_mg: float = parameter(10.0, "Labelled dose for the elderly", "mg", 1, 1000, LABEL)
    elderly_from_years: float = parameter(65.0, "Elderly from", "years", 18, 120, "assumed")
