"""A published figure beside ours: the rows of `reproduce` and `validate`."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

from psych_envs.core.text import Table, estimate_text, figure_text


class Row(TypedDict):
    """One comparison.

    Attributes:
        name: What is compared, with its unit.
        published: The source's figure.
        ours: The simulated one.
        low: Our 95% interval; None where there can be none.
        high: Its other end.
        fitted: Whether a constant was fitted to the published figure.
        agrees: Whether `ours` lies from `agree_low` to `agree_high`.
        agree_low: The least value that counts as agreement.
        agree_high: The greatest.
        claim: Printed in place of `published`, where the source gives only words.
        share: Print the figures as percentages.
        note: The source, the origin of the band, or why they differ.
    """

    name: str
    published: float
    ours: float
    low: float | None
    high: float | None
    fitted: bool
    agrees: bool
    agree_low: float
    agree_high: float
    claim: NotRequired[str]
    share: NotRequired[bool]
    note: NotRequired[str]


def comparison_table(title: str, rows: Sequence[Row], note: str = "") -> Table:
    """The rows as text."""
    header = ["", "Published", "Ours (95% interval)", "Agrees within", "Fitted", "Agrees", "Note"]
    cells = [
        [
            row["name"],
            row.get("claim") or figure_text(row["published"], share),
            estimate_text({"mean": row["ours"], "low": row["low"], "high": row["high"]}, share),
            f"{figure_text(row['agree_low'], share)} to {figure_text(row['agree_high'], share)}",
            "yes" if row["fitted"] else "no",
            "yes" if row["agrees"] else "NO",
            row.get("note", ""),
        ]
        for row in rows
        for share in [row.get("share", False)]
    ]
    return Table(title, header, cells, note)
