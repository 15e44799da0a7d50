"""The page of `psych-envs reproduce EscitalopramDose-v0`."""

from psych_envs.core.text import Table, estimate_text
from psych_envs.explain.figures import lime_plot
from psych_envs.report.page import Page, Plot, Section
from psych_envs.report.results import Results
from psych_envs.studies.escitalopram_dose import figures
from psych_envs.studies.reproduction_page import reproduction_page

SOURCE = (
    "After de Filippis and Al Foysal, “Reinforcement Learning for Antidepressant Dose Adjustment: "
    "An Explainable Agent Approach”, doi 10.4236/oalib.1114449."
)


def _course_table(results: Results, key: str) -> Table:
    courses, names = results.tables["courses"], results.tables["actions"].columns
    rows = [
        [
            f"{visit.step:.0f}",
            f"{visit.depression:.2f}",
            f"{visit.side_effects:.2f}",
            names[int(visit.action)],
            f"{visit.reward:+.2f}",
            f"{visit.dose_mg:.1f}",
        ]
        for visit in courses[courses["course"] == key].dropna(subset="action").itertuples()
    ]
    header = ["Step", "Depression score", "Side effects", "Action", "Reward", "Dose after (mg)"]
    return Table(figures.course_titles(results)[key], header, rows)


def _ablation_table(results: Results) -> Table:
    rows = [
        [
            variant["name"],
            estimate_text(variant["return"]),
            estimate_text(variant["own_return"]),
            f"{variant['prefers_decrease']} of {variant['seeds']}",
        ]
        for variant in results.data["ablations"]
    ]
    header = ["", "Return, standard environment", "Return, own environment", "Decrease leads"]
    note = (
        "Held-out returns with 95% intervals over seeds. The last column counts the seeds whose "
        "commonest action is Decrease, in patients with a first score of 14 and a BMI of 32."
    )
    return Table("", header, rows, note)


def _lime(results: Results) -> str | Plot:
    if "lime" not in results.data:
        return f"Figure 5 and its two rows need the lime extra: {results.data['lime_missing']}"
    plot = lime_plot(results.data["lime"], "figure5")
    who = f"Figure 5. The first visit of one patient, seed {results.data['seeds'][0]}."
    return Plot(plot.name, plot.figure, f"{who} {plot.caption}")


def page(results: Results) -> Page:
    """The comparisons, figures 1 to 5, Table 1 and the ablations."""
    tables = [_course_table(results, key) for key in figures.course_titles(results)]
    sections = [
        Section("Training", [figures.training(results)]),
        Section("The learned policy", [figures.actions(results), figures.attention(results)]),
        Section("One patient", [figures.courses(results), *tables]),
        Section("One decision", [_lime(results)]),
        Section("Ablations", [_ablation_table(results)]),
    ]
    commonest = results.tables["actions"].idxmax(axis=1)
    lead = (
        f"{SOURCE} Its agent nearly always decreases the dose; that is the commonest action for "
        f"{(commonest == 'Decrease').sum()} of our {len(commonest)} agents."
    )
    return reproduction_page(results.data, "Reproducing the escitalopram paper", lead, sections)
