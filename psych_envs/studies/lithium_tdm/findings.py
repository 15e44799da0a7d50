"""The published figures for LithiumTDM.

The figures, their bands and the choice of those to set aside were all fixed before the fit.
"""

from psych_envs.stats.agreement import Band, within_factor, within_margin
from psych_envs.studies.validation import Finding

ODDS_FACTOR = 1.5
"""For odds ratios read without an interval. Severus's risk ratios, from more patients, span a
factor of 1.24 to 1.37 each way, and an odds ratio's interval is wider than a risk ratio's."""

_USUAL_RISE = Band(0.325, 0.25, 0.40, "published range")


def _odds(outcome: str, level: float, value: float, source: str) -> Finding:
    name = f"{outcome} at {level} mmol/L, odds ratio"
    return Finding(name, within_factor(value, ODDS_FACTOR), source)


FITTED = {
    "level_900": Finding(
        "Mean level at 900 mg, mmol/L", within_margin(0.75, 0.12), "Jermain 1991, computed"
    ),
    "ace_inhibitor": Finding(
        "Rise in level with an ACE inhibitor", within_margin(0.361, 0.10), "Finley 1996", share=True
    ),
    "thiazide": Finding("Rise in level with a thiazide", _USUAL_RISE, "cafermed.com", share=True),
    "nsaid": Finding("Rise in level with an NSAID", _USUAL_RISE, "cafermed.com", share=True),
    "any_0.6": _odds("Recurrence", 0.6, 0.50, "Hsu 2022"),
    "any_1.2": _odds("Recurrence", 1.2, 0.15, "Hsu 2022"),
    "depression_0.6": _odds("Depression", 0.6, 0.83, "Hsu 2022"),
    "depression_1.2": _odds("Depression", 1.2, 0.39, "Hsu 2022"),
    "mania_0.6": _odds("Mania", 0.6, 0.44, "Hsu 2022"),
    "mania_1.2": _odds("Mania", 1.2, 0.30, "Hsu 2022"),
    "usual_depression": Finding(
        "First recurrence depressive, usual care",
        within_margin(0.347, 0.05),
        "Perlis 2006",
        share=True,
    ),
    "usual_mania": Finding(
        "First recurrence manic, usual care", within_margin(0.138, 0.05), "Perlis 2006", share=True
    ),
    "episode_weeks": Finding("Median episode, weeks", within_margin(13, 2), "Solomon 2010"),
    "dropout_ratio": Finding(
        "Dropout against placebo, risk ratio", Band(1.33, 1.07, 1.65), "Severus 2014"
    ),
    "intoxication": Finding(
        "Moderate or severe intoxication in a year",
        within_factor(0.01, 2),
        "Duhart and Self",
        share=True,
    ),
}

SET_ASIDE = {
    "half_life": Finding(
        "Median half-life, hours", within_margin(24, 6), "J Am Soc Nephrol review"
    ),
    "clearance_variation": Finding(
        "Variation of clearance between patients",
        Band(0.42, 0.336, 0.561, "interval from the sample size"),  # Chi-squared, 31 patients.
        "Int Clin Psychopharmacol 2020",
        share=True,
    ),
    "any_0.4": _odds("Recurrence", 0.4, 0.42, "Hsu 2021"),
    "any_0.8": _odds("Recurrence", 0.8, 0.27, "Hsu 2021"),
    "any_ratio": Finding(
        "Recurrence against placebo, risk ratio", Band(0.66, 0.53, 0.82), "Severus 2014"
    ),
    "mania_ratio": Finding(
        "Mania against placebo, risk ratio", Band(0.52, 0.38, 0.71), "Severus 2014"
    ),
    "depression_ratio": Finding(
        "Depression against placebo, risk ratio", Band(0.78, 0.59, 1.03), "Severus 2014"
    ),
    "early_depression": Finding(
        "Depressed again by week 21.4, usual care",
        within_margin(0.25, 0.05),
        "Perlis 2006",
        share=True,
    ),
}
