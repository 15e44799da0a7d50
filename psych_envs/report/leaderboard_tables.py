"""A benchmark's standings as tables, for the terminal, the page and the docs."""

from collections import Counter

from psych_envs.core.text import Table, estimate_text, figure_text, settings_text
from psych_envs.report.standings import AtLevel, Entry, Standings
from psych_envs.stats.intervals import Estimate


def _text(estimate: Estimate | None) -> str:
    return estimate_text(estimate) if estimate else ""


def _lead(agent: str, at: AtLevel) -> str:
    return "" if agent == "guideline" else _text(at["less_guideline"])


def ranked(data: Standings, env: str) -> list[Entry]:
    """One environment's rows, best first."""
    rows = (row for row in data["rows"] if row["env"] == env)
    return sorted(rows, key=lambda row: -row["return"]["mean"])


def standings_table(data: Standings, env: str) -> Table:
    """Return, score and paired differences."""
    header = [
        "Policy",
        "Return",
        "Score",
        "Regret",
        "Difference from guideline",
        "Worst 10%",
        "Training (s)",
    ]
    rows = [
        [
            row["agent"],
            _text(row["return"]),
            _text(row["score"]),
            "" if row["agent"] == "oracle" else _text(row["regret"]),
            _lead(row["agent"], row),
            figure_text(row["worst_tenth_return"]),
            "" if row["training_seconds"] is None else f"{row['training_seconds']:.0f}",
        ]
        for row in ranked(data, env)
    ]
    overrides = [
        f"{row['agent']} was trained with {settings_text(row['trained_with'])}, and tested as "
        "everyone else was."
        for row in ranked(data, env)
        if row.get("trained_with")
    ]
    return Table(env, header, rows, " ".join(overrides))


def provenance(data: Standings) -> list[str]:
    """What a reader must know of how the numbers came about, if anything."""
    lines = []
    if keywords := data.get("environment"):
        lines.append(f"Every policy was tested with {settings_text(keywords)}.")
    if reused := data.get("reused"):
        lines.append(f"Reused from an earlier run: {_jobs_text(reused)}.")
    if replaced := data.get("replaced"):
        lines.append(
            f"Run again because their code or input files had changed: {_jobs_text(replaced)}. "
            "Their earlier results are under replaced/."
        )
    return lines


def _jobs_text(labels: list[str]) -> str:
    """Each policy's name with its number of jobs; the JSON lists every job."""
    counts = Counter(label.rpartition(" on ")[0] for label in labels)
    return ", ".join(f"{name} ({n} job{'s' * (n > 1)})" for name, n in counts.items())


def outcomes_table(data: Standings, env: str) -> Table:
    """Clinical outcomes, harms and each subgroup's return: means over patients and seeds."""
    policies = ranked(data, env)
    rows = [
        [
            ("Harm: " if about["harm"] else "") + about["label"],
            *(figure_text(policy["outcomes"][name], about["share"]) for policy in policies),
        ]
        for name, about in data["outcomes"][env].items()
    ]
    rows += [
        [f"Return, {group}", *(figure_text(policy["subgroups"][group]) for policy in policies)]
        for group in policies[0]["subgroups"]
    ]
    return Table("Outcomes", ["", *(policy["agent"] for policy in policies)], rows)


def realism_table(data: Standings, env: str) -> Table:
    """How each policy's return holds up at the realism levels."""
    header = ["Policy", "Return"]
    for level in data["levels"]:
        header += [f"{level}: return", f"{level}: difference from guideline"]
    rows = [
        [row["agent"], figure_text(row["return"]["mean"])]
        + [
            cell
            for at in row["levels"].values()
            for cell in (_text(at["return"]), _lead(row["agent"], at))
        ]
        for row in ranked(data, env)
        if row["levels"]
    ]
    return Table("Under realism, without retraining", header, rows)


def overall_table(data: Standings) -> Table:
    """Interquartile mean scores and the chances of improvement."""
    overall = data["overall"]
    means = overall["interquartile_mean"]
    names = sorted(means, key=lambda name: -means[name]["mean"])
    rows = [
        [name, _text(means[name])]
        + [_text(overall["chance_of_improvement"][name].get(other)) for other in names]
        for name in names
    ]
    header = ["Policy", "Interquartile mean score", *(f"P(beats {name})" for name in names)]
    note = f"Over the environments in which all of them ran: {', '.join(overall['envs'])}."
    return Table("Overall", header, rows, note)


def failures_table(data: Standings) -> Table:
    """The jobs that failed."""
    note = "They are left out above. Tracebacks are under jobs/; the same command tries them again."
    return Table("Failed jobs", ["Job", "Cause"], list(data["failures"].items()), note)
