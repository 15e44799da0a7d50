"""The words and tables of `psych-envs validate`, alike in the terminal and on its page."""

from collections.abc import Mapping, Sequence
from typing import Any

from psych_envs.core.text import Table
from psych_envs.evaluation.comparison import Row, comparison_table


def _agreeing(rows: Sequence[Row]) -> str:
    return f"{sum(row['agrees'] for row in rows)} of {len(rows)}"


def headline(data: Mapping[str, Any]) -> str:
    """How many figures agree, in all and among those that no fit has seen."""
    rows = data["rows"]
    aside = [row for row in rows if not row["fitted"]]
    share = sum(row["agrees"] for row in rows) / len(rows)
    opening = f"{_agreeing(rows)} figures agree ({share:.0%})"
    if len(aside) == len(rows):
        return f"{opening}; none was used in a fit."
    return f"{opening}, and {_agreeing(aside)} among those set aside from the fit."


def validation_table(data: Mapping[str, Any]) -> Table:
    """Each published figure beside ours."""
    note = f"{data['method']} Each arm has {data['patients']:,} test patients, seed {data['seed']}."
    return comparison_table(f"Virtual trials of {data['env']}", data["rows"], note)
