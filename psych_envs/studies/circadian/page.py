"""The page of `psych-envs reproduce Circadian-v0`."""

from psych_envs.core.text import Table, estimate_text, figure_text
from psych_envs.report.page import Page, Section
from psych_envs.report.results import Results
from psych_envs.studies.circadian import figures
from psych_envs.studies.reproduction_page import reproduction_page

SOURCE = (
    "After a paper on PPO for sleep and circadian care in bipolar disorder. Our copy lacks its "
    "title, equations and tables, so the published figures are those of its prose, and most "
    "coefficients are assumed. They were set with that prose in view, so agreement on how fast "
    "the patient recovers is not independent evidence."
)


def _assumed_settings(results: Results) -> str:
    launch = results.data["agent"]
    chosen = {"n_envs": launch["n_envs"]} | launch["agent"]
    keys = ("learning_rate", "n_envs", "n_steps", "batch_size", "n_epochs")
    settings = ", ".join(f"{key} = {chosen[key]}" for key in keys if key in chosen)
    return f"The paper's table of PPO settings is missing from our copy. Assumed here: {settings}."


def _before_and_after(results: Results) -> Table:
    data = results.data
    first = results.tables["trials"].query("step == 0")
    policies = [data["policies"][name] for name in ("Paper's agent", "Random", "Best constant")]
    rows = [
        [
            label,
            figure_text(first[name].mean()),
            data["published_final"][name],
            *(estimate_text(policy[f"final_{name}"]) for policy in policies),
        ]
        for name, label in data["fields"].items()
    ]
    header = ["", "Before", "After, published", "After, ours", "Random", "Best constant"]
    return Table("Before and after a trial (the paper's Table 4)", header, rows)


def _sensitivity(results: Results) -> Table:
    rows = [
        [
            variant["name"],
            f"{variant['stable']} of {variant['seeds']}",
            *(estimate_text(variant[key]) for key in ("final_sleep_hours", "adherence", "return")),
        ]
        for variant in results.data["sensitivity"]
    ]
    header = ["", "Stable from day 5", "Final sleep (hours)", "Mean adherence (-1 to 1)", "Return"]
    note = (
        "Stable: mood and alignment at 0.95 or more, and stress under 0.05. Intervals are over "
        "seeds. Every return is under the paper's weights."
    )
    return Table("", header, rows, note)


def page(results: Results) -> Page:
    """The comparisons, figures 1 to 3, the before-and-after table and the ±20% weights."""
    sections = [
        Section("Training", [_assumed_settings(results), figures.training(results)]),
        Section("Trials", [figures.trials(results), _before_and_after(results)]),
        Section("Structure", [figures.structure(results)]),
        Section("Reward weights", [_sensitivity(results)]),
    ]
    return reproduction_page(results.data, "Reproducing the circadian paper", SOURCE, sections)
