"""The page of `psych-envs benchmark`."""

import re
from dataclasses import replace

from psych_envs.report import leaderboard_tables as tables
from psych_envs.report.leaderboard_figures import environment_figure
from psych_envs.report.page import Page, Plot, Section
from psych_envs.report.results import Results

READING = (
    "Every policy meets the same held-out patients with the same luck, so differences are paired. "
    "The score is 0 for the best constant action and 1 for the oracle, which knows the model and "
    "the hidden traits. Brackets are 95% bootstrap intervals over patients and training seeds; "
    "with one seed they say nothing of the spread between seeds, and where nothing varies there "
    "is none."
)


def environment_section(results: Results, env: str) -> Section:
    """One environment's standings, figure and outcomes."""
    data, curves = results.data, results.tables["curves"]
    curves, caption = curves[curves["env"] == env], "Held-out return."
    if len(curves):
        caption = (
            "Left: held-out return. Right: the greedy policy on validation patients as training "
            "went (mean and range over seeds), with the baselines' held-out returns for scale."
        )
    plot = Plot(re.sub(r"[^\w-]", "_", env), environment_figure(data, env, curves), caption)
    standings = replace(tables.standings_table(data, env), title="")
    realism = [tables.realism_table(data, env)] if data["levels"] else []
    return Section(env, [standings, plot, tables.outcomes_table(data, env), *realism])


def page(results: Results) -> Page:
    """The overall ranking, then each environment."""
    data = results.data
    sections = [environment_section(results, env) for env in data["outcomes"]]
    if data["overall"]["envs"]:
        sections.insert(0, Section("Overall", [tables.overall_table(data)]))
    if data["failures"]:
        sections.insert(0, Section("Incomplete", [tables.failures_table(data)]))
    size = f"{data['patients']:,} patients an environment; training seeds {data['seeds']}. "
    return Page(data["title"], " ".join([size + READING, *tables.provenance(data)]), sections)
