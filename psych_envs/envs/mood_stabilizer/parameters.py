"""The constants of MoodStabilizer-v0."""

from psych_envs.core.fields import Array, parameter

FITTED = "calibrated to the paper's eight results"


class Parameters:
    """Each can be overridden in `gym.make`."""

    horizon: int = parameter(8, "Length of the titration", "steps", 1, 1000, "published")
    min_dose_mg: float = parameter(
        50.0, "Lowest dose", "mg", 1, 2000, "published (section 4.1; section 3 says 200)"
    )
    max_dose_mg: float = parameter(
        300.0,
        "Highest dose",
        "mg",
        lambda p: p.min_dose_mg + 1,
        5000,
        "published (section 4.1; section 3 says 600)",
    )
    first_dose_mg: float = parameter(
        50.0,
        "Dose at the first visit, raised to the lowest dose",
        "mg",
        1,
        "max_dose_mg",
        "assumed",
    )
    dose_step_mg: float = parameter(25.0, "Smallest change of dose", "mg", 1, 500, "published")

    peak_effect: float = parameter(0.385, "Effect at the optimal dose, alpha", "", 0, 1, FITTED)
    response_spread: float = parameter(
        0.407, "Width of the dose-response curve", "share of the optimal dose", 0.01, 10, FITTED
    )
    burden_weight: float = parameter(0.09, "Pull of the illness, lambda", "", 0, 1, FITTED)
    mood_noise_sd: float = parameter(0.02, "SD of a step's mood change", "", 0, 1, "assumed")
    side_effect_per_mg: float = parameter(
        0.01, "Side effects for each mg above the optimal dose", "1/mg", 1e-6, 1, "assumed"
    )
    side_effect_spread: float = parameter(
        0.5, "Half-width of the random factor on side effects", "", 0, 1, "assumed"
    )

    depression_shape: Array = parameter((2.0, 3.0), "Beta of depression", "", 0.1, 100, "assumed")
    anxiety_shape: Array = parameter((2.0, 3.0), "Beta of anxiety", "", 0.1, 100, "assumed")
    responsiveness_shape: Array = parameter(
        (3.0, 2.0), "Beta of responsiveness", "", 0.1, 100, "assumed"
    )
    sensitivity_shape: Array = parameter((2.0, 4.0), "Beta of sensitivity", "", 0.1, 100, "assumed")
    age_mean_years: float = parameter(42.0, "Mean age", "years", 18, 80, "assumed")
    age_sd_years: float = parameter(12.0, "SD of age", "years", 0, 50, "assumed")
    optimal_dose_range_mg: Array = parameter(
        (50.0, 300.0), "Where optimal doses are truncated", "mg", 1, 5000, "published"
    )
    optimal_dose_mean_mg: float = parameter(
        175.0,
        "Mean optimal dose",
        "mg",
        lambda p: p.optimal_dose_range_mg[0],
        lambda p: p.optimal_dose_range_mg[1],
        "published",
    )
    optimal_dose_sd_mg: float = parameter(
        40.0, "SD of the optimal dose", "mg", 0, 1000, "published"
    )
    baseline_intercept: float = parameter(
        60.0, "First mood without illness", "points", 0, 100, "assumed"
    )
    baseline_per_depression: float = parameter(
        25.0, "Fall in first mood with full depression", "points", 0, 100, "assumed"
    )
    baseline_per_anxiety: float = parameter(
        15.0, "Fall in first mood with full anxiety", "points", 0, 100, "assumed"
    )
    baseline_sd: float = parameter(5.0, "SD of the first mood", "points", 0, 100, "assumed")
    baseline_low: float = parameter(30.0, "Lowest first mood", "points", 0, 100, "published")
    baseline_high: float = parameter(
        60.0, "Highest first mood", "points", "baseline_low", 100, "published"
    )

    target_mood: float = parameter(50.0, "Ideal mood", "points", 0, 100, "published")
    range_half_width: float = parameter(
        5.0, "Therapeutic range on each side of the ideal", "points", 0, 50, "published"
    )
    mood_weight: float = parameter(10.0, "Reward at the ideal mood", "", 0, 1000, "published")
    target_bonus: float = parameter(5.0, "Reward for mood in range", "", 0, 1000, "published")
    side_effect_weight: float = parameter(8.0, "Cost of side effects", "", 0, 1000, "published")
    change_weight: float = parameter(0.2, "Cost of a 50 mg change", "", 0, 1000, "published")
    consistency_bonus: float = parameter(2.0, "Reward for staying in range", "", 0, 1000, "assumed")
