"""The constants of EscitalopramPKPD-v0."""

from psych_envs.core.fields import Array, parameter

LABEL = "published (US label)"
LIU = "published (Liu 2022)"
LEVELS = "calibrated to routine levels by age (KONBEST)"
GENOTYPES = "calibrated to levels by genotype (Jukic 2018)"
PLACEBO = "calibrated to pooled placebo arms (Cipriani 2018) and the DIA trial"
SPREAD = "calibrated to the spread of ratings in the DIA trial"
DOSES = "calibrated to risk ratios by dose (Furukawa 2019)"
LATE = "calibrated to late response (Henssler 2018)"
RELAPSE = "calibrated to continuation trials (Geddes 2003)"


class Parameters:
    """Each can be overridden in `gym.make`."""

    horizon: int = parameter(26, "Length of follow-up", "weeks", 1, 1000, "assumed")

    screened_hamd_mean: float = parameter(
        22.0, "Mean HAMD-17 of those screened", "points", 8, 40, "assumed"
    )
    screened_hamd_sd: float = parameter(4.5, "Its SD", "points", 0.1, 15, "assumed")
    entry_hamd: int = parameter(
        18, "Least HAMD-17 that admits a patient", "points", 1, "screened_hamd_mean", "assumed"
    )
    age_mean_years: float = parameter(43.0, "Mean age", "years", 18, 90, "assumed")
    age_sd_years: float = parameter(14.0, "SD of age", "years", 0, 50, "assumed")
    phenotype_shares: Array = parameter(
        (0.018, 0.257, 0.406, 0.277, 0.043),
        "Poor, intermediate, normal, rapid and ultrarapid CYP2C19 metabolisers",
        "",
        0,
        1,
        "published (Campos 2022)",
    )
    genotyped_share: float = parameter(0.3, "Patients whose genotype is known", "", 0, 1, "assumed")
    adherence_shape: Array = parameter(
        (4.0, 0.5), "Beta of the chance of taking a day's dose", "", 0.1, 100, "assumed"
    )
    missed_per_side_effect: float = parameter(
        0.3, "Fall in that chance at the worst side effects", "", 0, 1, "assumed"
    )

    clearance_l_h: float = parameter(
        30.7, "Oral clearance of a normal metaboliser aged 25", "L/h", 2, 200, LEVELS
    )
    clearance_fall_per_year: float = parameter(
        0.01, "Fall in log clearance with age", "1/year", 0, 0.05, LEVELS
    )
    clearance_log_sd: float = parameter(
        0.4, "SD of log clearance", "", 0, 2, "assumed (Liu 2022 has 0.3 and Feng 2011 0.5)"
    )
    cyp2c19_share: float = parameter(
        0.697, "Share of normal clearance that is by CYP2C19", "", 0, 1, GENOTYPES
    )
    increased_allele_activity: float = parameter(
        1.3, "Activity of the *17 allele against *1", "", 1, 5, GENOTYPES
    )
    volume_l: float = parameter(
        1200.0, "Apparent volume", "L", 500, 5000, "calibrated to a half-life of 27 to 32 h"
    )
    absorption_per_h: float = parameter(0.6, "Absorption rate", "1/h", 0.5, 5, LIU)
    assay_error: float = parameter(0.17, "SD of a measured level", "share of it", 0, 1, LIU)

    half_occupancy_ng_ml: float = parameter(
        3.0,
        "Level that occupies half the serotonin transporters",
        "ng/mL",
        0.01,
        100,
        "assumed (so that 10 mg occupies about 80%, as in Meyer 2004 for other SSRIs)",
    )
    least_occupancy: float = parameter(
        0.655, "Occupancy at which benefit starts", "", 0, 0.9, DOSES
    )
    full_occupancy: float = parameter(
        0.8,
        "Occupancy at which benefit is full",
        "",
        lambda p: p.least_occupancy + 0.01,
        1,
        "assumed (the plateau of Sorensen 2022)",
    )
    responsiveness_mean: float = parameter(
        0.155, "Mean share of symptoms that a drug removes, before clipping", "", -1, 1, DOSES
    )
    responsiveness_sd: float = parameter(0.35, "Its SD", "", 0, 2, "assumed")
    onset_rate: float = parameter(0.154, "Approach to the drug's effect", "1/week", 0, 1, LATE)
    drug_correlation: float = parameter(
        0.3, "Correlation of the two drugs' benefit, and of their harm", "", -1, 1, "assumed"
    )

    placebo_mean: float = parameter(
        0.449, "Mean share of symptoms that lift on placebo, before clipping", "", -1, 1, PLACEBO
    )
    placebo_sd: float = parameter(0.32, "Its SD", "", 0, 2, PLACEBO)
    placebo_rate: float = parameter(
        0.256, "Approach to the placebo effect", "1/week", 0, 1, PLACEBO
    )
    swing_sd: float = parameter(
        2.6, "SD of a week's true swing in symptoms, at 20 points", "points", 0, 10, SPREAD
    )
    swing_persistence: float = parameter(
        0.7, "Share of a swing left a week later", "", 0, 0.99, "assumed"
    )
    rating_sd: float = parameter(2.0, "SD of a rating, at 20 points", "points", 0, 10, "assumed")
    relapse_rate: float = parameter(
        0.0067, "Chance that an untreated responder relapses", "1/week", 0, 1, RELAPSE
    )
    relapse_protection: float = parameter(
        0.535, "Share of that chance that full treatment removes", "", 0, 1, RELAPSE
    )
    relapse_end_rate: float = parameter(
        0.05, "Chance that a relapse ends", "1/week", 0, 1, "assumed"
    )

    side_effects_per_ng_ml: float = parameter(
        0.015, "Side effects of escitalopram, before tolerance", "mL/ng", 0, 1, "assumed"
    )
    second_line_side_effects: float = parameter(
        0.3, "Side effects of the second-line drug, before tolerance", "0-1", 0, 1, "assumed"
    )
    sensitivity_log_sd: float = parameter(0.7, "SD of log sensitivity", "", 0, 2, "assumed")
    tolerance_share: float = parameter(0.5, "Share of side effects that fade", "", 0, 1, "assumed")
    tolerance_rate: float = parameter(0.3, "Approach to that tolerance", "1/week", 0, 1, "assumed")
    report_sd: float = parameter(0.05, "SD of reported side effects", "0-1", 0, 1, "assumed")

    adverse_dropout_rate: float = parameter(
        0.0083, "Leaving over adverse events that no drug caused", "1/week", 0, 1, PLACEBO
    )
    side_effect_dropout_rate: float = parameter(
        0.0165, "Leaving over the worst side effects", "1/week", 0, 1, DOSES
    )
    inefficacy_dropout_rate: float = parameter(
        0.128, "Leaving when no better at all", "1/week", 0, 1, DOSES
    )
    other_dropout_rate: float = parameter(
        0.0062, "Leaving for other reasons", "1/week", 0, 1, PLACEBO
    )
    patience_weeks: float = parameter(
        4.0, "Time until lack of benefit counts in full", "weeks", 1, 100, "assumed"
    )
    settling_weeks: float = parameter(
        8.0, "Time in care that halves every chance of leaving", "weeks", 1, 1000, "assumed"
    )

    elderly_years: float = parameter(
        65.0, "Age from which the limit is lower", "years", 18, 90, LABEL
    )
    elderly_limit_mg: float = parameter(10.0, "Highest dose from that age", "mg", 5, 20, LABEL)

    well_weight: float = parameter(1.0, "Reward for a week in remission", "", 0, 1000, "assumed")
    side_effect_weight: float = parameter(
        0.5, "Cost of a week of the worst side effects", "", 0, 1000, "assumed"
    )
    toxicity_weight: float = parameter(
        0.2, "Cost of a week above the dose limit for age", "", 0, 1000, "assumed"
    )
    level_cost: float = parameter(0.05, "Cost of a blood level", "", 0, 1000, "assumed")
    switch_cost: float = parameter(
        0.25, "Cost of starting the second-line drug", "", 0, 1000, "assumed"
    )
