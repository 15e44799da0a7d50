"""An evaluation in words and tables."""

from collections.abc import Mapping
from typing import Any

from psych_envs.core.task import Outcome, Task
from psych_envs.core.text import Table, estimate_text, figure_text, settings_text

_HEADLINES = {
    "return": "Return",
    "score": "Score (0 best constant, 1 oracle)",
    "regret": "Regret against the oracle",
    "worst_tenth_return": "Return of the worst 10% of patients",
}


def outcome_label(outcome: Outcome) -> str:
    """Its name and unit. Shares are printed as percentages, which speak for themselves."""
    plain = is_share(outcome) or not outcome.unit
    return outcome.doc if plain else f"{outcome.doc} ({outcome.unit})"


def is_share(outcome: Outcome) -> bool:
    """Whether it reads best as a percentage."""
    return outcome.unit.startswith("share")


def summary_blocks(result: Mapping[str, Any], task: Task) -> list[str | Table]:
    """What `psych-envs evaluate` prints."""
    against = result.get("against")
    header = [
        "",
        "Mean (95% interval)",
        *([f"Less {against['policy']}, paired"] if against else []),
    ]

    def row(label: str, own: Any, difference: Any, share: bool = False) -> list[str]:
        paired = [estimate_text(difference, share) if difference else ""] if against else []
        return [label, estimate_text(own, share), *paired]

    def outcomes(safety: bool) -> list[list[str]]:
        return [
            row(
                outcome_label(outcome),
                result["outcomes"][name],
                against and against["outcomes"][name],
                is_share(outcome),
            )
            for name, outcome in task.outcomes.items()
            if outcome.safety == safety
        ]

    headlines = [
        row(label, result[key], against and against.get(key))
        for key, label in _HEADLINES.items()
        if key in result
    ]
    groups = [
        [name, f"{group['patients']:,}", estimate_text(group["return"])]
        for name, group in result["subgroups"].items()
        if group["patients"]
    ]
    settings = settings_text(result["settings"])
    opening = [
        f"{result['policy']} on {result['env']}: {result['patients']:,} patients, "
        f"seed {result['seed']}, {settings}"
        + ("" if result["deterministic"] else ", sampled actions")
    ]
    if result["cohort"] and result["cohort"] < result["patients"]:
        opening.append(
            f"These are repeated episodes of {result['cohort']:,} fixed patients, whose "
            "unstated traits were drawn once. Intervals count the patients, so a single one gets "
            "none. To draw those traits anew, list the patient many times."
        )
    if result["identical_episodes"]:
        opening.append(
            "Every episode was the same, so an interval over patients would mean nothing."
        )
    actions = [
        [name, figure_text(value, share=not task.continuous)]
        for name, value in (result["actions"] or result["mean_action"]).items()
    ]
    tables = [
        Table("", header, headlines),
        Table("Clinical outcomes", header, outcomes(safety=False)),
        Table("Safety", header, outcomes(safety=True)),
        Table("Subgroups", ["", "Patients", "Return (95% interval)"], groups),
        Table("Actions", ["", "Mean" if task.continuous else "Share of steps"], actions),
    ]
    return [*opening, *(table for table in tables if table.rows)]
