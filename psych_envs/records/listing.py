"""Recommendations as a table, CSV or JSON. Each names the flagged patients before any other."""

import json
from typing import Any

from psych_envs.core.text import DISCLAIMER, Table, figure_text
from psych_envs.records.columns import NO_YES
from psych_envs.records.files import csv_text
from psych_envs.records.recommendation import Recommendation, urgent_line
from psych_envs.records.recommender import Recommender

SHOWN = 3
"""How many of the best actions a table lists."""

_WHEN = {
    "clock": "every row (date, step or both)",
    "opening": "first row; later if it changes",
    "measured": "every row",
    "treatment": "every row: what the patient came in on",
}


def as_json(answers: list[Recommendation], explain: bool) -> str:
    """One document, with one patient a line; indenting more would take seconds on a long file."""
    flagged = [answer.patient for answer in answers if answer.urgent]
    env_id = answers[0].subject.env_id
    head = json.dumps({"urgent_patients": flagged, "notice": DISCLAIMER, "env": env_id})
    lines = ",\n".join(json.dumps(answer.document(explain), allow_nan=False) for answer in answers)
    return f'{head[:-1]}, "recommendations": [\n{lines}\n]}}\n'


def as_csv(answers: list[Recommendation], explain: bool) -> str:
    """One row a patient, with a column for the treatment and for each action's rating."""
    task = answers[0].subject.task
    sample = next((answer for answer in answers if answer.action), answers[0])
    kind = _kind(sample)
    extra = [f"{kind}: {a}" for a in task.actions] if sample.alternatives else []
    extra = [f"action_{name}" for name in task.actions] if task.continuous else extra
    header = ["patient", "urgent", "action", *sample.treatment, *extra, "refusal", "limit", "notes"]

    def row(answer: Recommendation) -> list[Any]:
        rated = {option["action"]: option[kind] for option in answer.alternatives}
        numbers = answer.choice if isinstance(answer.choice, list) else map(rated.get, task.actions)
        return [
            answer.patient,
            answer.urgent and f"URGENT: {answer.urgent}",
            answer.action,
            *map(answer.treatment.get, sample.treatment),
            *(None if x is None else round(x, 4) for x, _ in zip(numbers, extra, strict=False)),
            answer.refusal,
            answer.limit,
            "; ".join(answer.notes),
            *([" | ".join(answer.reasons)] if explain else []),
        ]

    return csv_text(header + ["reasons"] * explain, map(row, _urgent_first(answers)))


def _urgent_first(answers: list[Recommendation]) -> list[Recommendation]:
    return sorted(answers, key=lambda answer: not answer.urgent)


def urgent_lines(answers: list[Recommendation]) -> list[str]:
    """One line for each flagged patient."""
    return [urgent_line(answer.patient, answer.urgent) for answer in answers if answer.urgent]


def _kind(answer: Recommendation) -> str:
    return "probability" if "probability" in (*answer.alternatives, {})[0] else "value"


def as_table(answers: list[Recommendation], explain: bool) -> str:
    """Aligned text, with each patient's remarks and reasons beneath their row."""
    answers = _urgent_first(answers)
    kind = _kind(next((answer for answer in answers if answer.action), answers[0]))
    rows = [("Patient", "Recommendation", "Treatment then", f"Best allowed actions, by {kind}")]
    rows += [(a.patient, _verdict(a), _treatment(a), _best(a, kind)) for a in answers]
    used = [j for j in range(4) if any(row[j] for row in rows[1:])]
    widths = {j: min(max(len(row[j]) for row in rows), 64) for j in used}
    head, *body = ("  ".join(row[j].ljust(widths[j]) for j in used).rstrip() for row in rows)
    warnings = urgent_lines(answers)
    lines = [*warnings, *[""] * bool(warnings), head]
    for line, answer in zip(body, answers, strict=True):
        remarks = answer.remarks + (answer.reasons if explain else [])
        lines += [line, *(f"{'':{widths[0]}}    {remark}" for remark in remarks)]
    return "\n".join([*lines, "", DISCLAIMER, ""])


def _verdict(answer: Recommendation) -> str:
    return "URGENT: see above" if answer.urgent else answer.action or "No recommendation"


def _treatment(answer: Recommendation) -> str:
    return ", ".join(
        f"{name} {value:.4g}"
        if isinstance(value, float)
        else f"{name} {value}".removesuffix(" yes")
        for name, value in answer.treatment.items()
        if value != "no"
    )


def _best(answer: Recommendation, kind: str) -> str:
    allowed = [x for x in answer.alternatives if not x["limit"] and x[kind] is not None]
    share, size = kind == "probability", allowed[0][kind] if allowed else None
    return "; ".join(
        f"{x['action']} ({figure_text(x[kind], share, size)})" for x in allowed[:SHOWN]
    )


def guide(recommender: Recommender) -> Table:
    """What each column of a patient file holds."""
    task = recommender.subject.task
    when = _WHEN | {
        "action": "optional" if task.records.treatment else "every row but the first",
        "test": f"{'first row; later ' * task.records.opens_with_tests}only when measured",
    }
    rows = [("patient", "Any id; read as text", "", "every row")]
    for column in recommender.columns.values():
        values = ", ".join(NO_YES if column.is_flag else column.field.choices)
        span = "" if column.kind == "clock" else f"{column.low:g} to {column.high:g}"
        rows.append((column.name, column.field.label, values or span, when[column.kind]))
    return Table("", ("Column", "Meaning", "Values", "Needed"), rows)
