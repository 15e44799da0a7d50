"""The page of `psych-envs reproduce MoodStabilizer-v0`."""

import pandas as pd

from psych_envs.core.text import Table, estimate_text
from psych_envs.report.page import Page, Section
from psych_envs.report.results import Results
from psych_envs.stats.intervals import mean_interval
from psych_envs.studies.mood_stabilizer import figures
from psych_envs.studies.reproduction_page import reproduction_page

_MEASURES = {
    "mood_change": "Mood change (points)",
    "time_in_range": "Time in range",
    "poor": "Poor",
    "return": "Return",
    "mean_dose_mg": "Mean dose (mg)",
    "dose_sd_mg": "SD of a patient's doses (mg)",
}
_SHARES = ("time_in_range", "poor", *figures.CATEGORY_RANGES)


def _over_seeds(title: str, table: pd.DataFrame, labels: dict[str, str]) -> Table:
    keys = [key for key in labels if key in table]
    rows = [
        [
            str(group).capitalize(),
            f"{seeds['patients'].iloc[0]:,}",
            *(estimate_text(mean_interval(seeds[key].to_numpy()), key in _SHARES) for key in keys),
        ]
        for group, seeds in table.groupby("group", sort=False)
    ]
    header = ["", "Patients", *(labels[key] for key in keys)]
    return Table(title, header, rows, "Held-out patients; 95% intervals over training seeds.")


def page(results: Results) -> Page:
    """The comparisons, the paper's three figures and its further analyses."""
    data, tables = results.data, results.tables
    target = tuple(data["range"])
    categories = {name: f"{name} ({span})" for name, span in figures.CATEGORY_RANGES.items()}
    training = (
        f"Of the decisions for held-out patients, {data['unseen_share']:.0%} fall in states that "
        "training never reached, where all actions tie and one is taken at random. Elsewhere the "
        "table favours whichever action was tried first, since rewards are mostly positive. So the "
        "figures are close to those of random dosing, and the gain in mood includes patients who "
        "overshoot the range."
    )
    sensitivity = (
        "The paper reports only directions, and not how far it moved the weights. Here the cost of "
        "side effects, or both bonuses for mood in range, are halved or doubled."
    )
    curves = figures.training(tables["episodes"], target, data["end_episodes"])
    performance = _over_seeds("Performance, by time in range", tables["categories"], categories)
    subgroups = _over_seeds("Subgroups by severity", tables["subgroups"], _MEASURES)
    population = figures.population(tables["population"], target)
    weights = _over_seeds("", tables["weights"], _MEASURES)
    sections = [
        Section("Training", [training, curves]),
        Section("Four patients", [figures.cases(tables["cases"], target)]),
        Section("The population", [population, performance, subgroups]),
        Section("Sensitivity to the reward's weights", [sensitivity, weights]),
    ]
    source = "After de Filippis and Al Foysal, doi 10.4236/oalib.1114925."
    return reproduction_page(data, "Mood stabilizer dosing, reproduced", source, sections)
