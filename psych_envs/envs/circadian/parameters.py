"""The constants of Circadian-v0.

Our copy of the paper lacks its equations and tables, so only what its prose gives is published.
"""

from functools import partial

from psych_envs.core.fields import Array, option, parameter

SINGLE, HETEROGENEOUS = range(2)

_gain = partial(parameter, unit="", low=0, high=10, source="assumed")
_weight = partial(_gain, high=1000)


class Parameters:
    """Each can be overridden in `gym.make`."""

    horizon: int = parameter(30, "Length of treatment", "days", 1, 1000, "published")
    population: int = option(
        ("single", "heterogeneous"),
        "The paper's one patient without noise, or varied patients with daily noise",
        "published (the second is the paper's proposed next step)",
    )
    max_sleep_shift: float = parameter(
        0.5, "Largest change of sleep in a day", "hours", 0, 6, "assumed"
    )

    first_quality: float = parameter(0.5, "First sleep quality", "0-1", 0, 1, "published")
    first_hours: float = parameter(7.0, "First sleep duration", "hours", 4, 10, "published")
    first_mood: float = parameter(0.5, "First mood stability", "0-1", 0, 1, "published")
    first_alignment: float = parameter(0.5, "First circadian alignment", "0-1", 0, 1, "published")
    first_stress: float = parameter(0.3, "First stress", "0-1", 0, 1, "published")

    quality_per_shift: float = parameter(
        0.1, "Share of sleep quality lost to a full shift", "", 0, 1, "published"
    )
    quality_per_light: float = _gain(0.2, "Sleep quality from full light", source="published")
    quality_light_offset: float = _gain(0.1, "Taken off the effect of light", source="published")
    quality_recovery: float = _gain(0.05, "Daily recovery of sleep quality")
    quality_per_stress: float = _gain(0.1, "Sleep quality lost to full stress")
    hours_per_shift: float = parameter(
        0.5, "Change of sleep from a full shift", "hours", 0.01, 6, "assumed"
    )
    mood_per_quality: float = _gain(0.2, "Mood from sleep quality above 0.5")
    mood_per_sleep_gap: float = _gain(
        0.5, "Mood lost to the relative gap from the sleep need", source="published"
    )
    mood_per_alignment: float = _gain(0.1, "Mood from alignment above 0.5")
    mood_per_adherence: float = _gain(0.1, "Mood from full adherence")
    mood_per_stress: float = _gain(0.2, "Mood lost to full stress")
    alignment_per_light: float = _gain(0.1, "Alignment from full light")
    alignment_per_adherence: float = _gain(0.05, "Alignment from full adherence")
    alignment_per_shift: float = _gain(0.1, "Alignment lost to a full shift")
    stress_per_shift: float = _gain(0.1, "Stress from a full shift")
    stress_per_activity: float = _gain(0.1, "Stress from activity above the easy level")
    easy_activity: float = parameter(0.5, "Most activity without stress", "", -1, 1, "assumed")
    stress_per_adherence: float = _gain(0.1, "Stress relieved by full adherence")

    mean_sleep_need_hours: float = parameter(7.0, "Mean sleep need", "hours", 4, 10, "published")
    hours_sd: float = parameter(
        0.75, "Heterogeneous: SD of sleep need and of first sleep", "hours", 0, 6, "assumed"
    )
    sensitivity_sd: float = parameter(
        0.25, "Heterogeneous: SD of the three sensitivities, around 1", "", 0, 2, "assumed"
    )
    baseline_sd: float = parameter(
        0.12, "Heterogeneous: SD of the other first values", "0-1", 0, 1, "assumed"
    )
    daily_noise_sd: float = parameter(
        0.03, "Heterogeneous: SD of daily noise in quality, mood and stress", "0-1", 0, 1, "assumed"
    )

    mood_weight: float = _weight(2.0, "Reward for mood above its floor", source="published")
    mood_floor: float = parameter(0.3, "Mood that earns nothing", "0-1", 0, 1, "published")
    alignment_weight: float = _weight(1.0, "Reward for full alignment")
    stress_weight: float = _weight(0.5, "Cost of full stress", source="published")
    quality_weight: float = _weight(1.0, "Reward for good sleep quality, and cost of poor")
    good_quality: Array = parameter((0.6, 0.9), "Rewarded sleep quality", "0-1", 0, 1, "published")
    poor_quality_below: float = parameter(0.3, "Penalised sleep quality", "0-1", 0, 1, "published")
    hours_weight: float = _weight(0.5, "Reward for good sleep duration, and cost of unsafe")
    good_hours: Array = parameter((7.0, 8.0), "Rewarded sleep", "hours", 4, 10, "published")
    safe_hours: Array = parameter(
        (6.0, 9.0), "Sleep outside this is penalised", "hours", 4, 10, "published"
    )
