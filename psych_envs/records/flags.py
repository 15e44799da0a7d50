"""Finding red flags in records as they stand, however faulty they are."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from psych_envs.core.errors import InputError
from psych_envs.core.fields import Array
from psych_envs.core.task import Flag
from psych_envs.records.charts import Charts
from psych_envs.records.columns import DATE, STEP, Visits
from psych_envs.records.orders import by_place, by_time, clocks_of
from psych_envs.records.readings import verdicts
from psych_envs.records.recommendation import Recommendation, urgent_line

EXPLAINED = 10
"""For how many flagged patients an error gives the reasons. It names them all."""


class Alert(NamedTuple):
    """A flag that a record raises, with the words for it."""

    record: int
    flag: Flag
    text: str


def alerts(keeper: Charts, visits: Visits, in_order: bool = False) -> Iterator[Alert]:
    """For each flag and patient, the last record that raises it and has not been cleared.

    Records are read in order of time or, with `in_order`, as given. Where their times are in doubt
    they are read by their places in the file too, and a flag from either reading counts.
    """
    places = np.arange(len(visits.owners))
    yield from _standing(keeper, visits, places if in_order else by_time(visits), timed=True)
    for order in () if in_order else by_place(keeper, visits):
        yield from _standing(keeper, visits, order, timed=False)


def _standing(keeper: Charts, visits: Visits, order: Array, timed: bool) -> Iterator[Alert]:
    """The alerts of one reading, in which only a certainly later record clears another.

    A doubtful record neither clears nor is cleared.
    """
    owners = visits.owners[order]
    clocks = clocks_of(visits)[:, order] if timed else np.arange(len(order))[None]
    sure = np.ones(len(order), bool) if visits.doubtful is None else ~visits.doubtful[order]
    for flag, values, raised, clearing in verdicts(keeper, visits, order):
        if not raised.any():
            continue
        cleared_at = np.full((len(clocks), len(visits.patients)), np.nan)
        for clock, times in zip(cleared_at, clocks, strict=True):
            np.fmax.at(clock, owners[clearing & sure], times[clearing & sure])
        gaps = cleared_at[:, owners] - clocks
        cleared = (gaps > 0).any(axis=0) & ~(gaps <= 0).any(axis=0) & sure
        standing = np.flatnonzero(raised & ~cleared)
        for i in dict(zip(owners[standing].tolist(), standing, strict=True)).values():
            facts = _facts(keeper, visits, order[i], flag, values[i])
            yield Alert(int(order[i]), flag, f"{flag.doc} ({facts})")


def _facts(keeper: Charts, visits: Visits, record: int, flag: Flag, value: float) -> str:
    column = keeper.columns.get(flag.reads)
    text = column.text(value) if column and column.low <= value <= column.high else f"{value:z.5g}"
    facts = f"{flag.reads} was {text}"
    for name, word in ((DATE, "on"), (STEP, "at step")):
        if name in visits.values and not np.isnan(time := visits.values[name][record]):
            facts += f" {word} {keeper.columns[name].text(time)}"
            break
    return facts if visits.rows is None else f"{facts}, row {visits.rows[record]}"


def in_words(raised: Iterable[Alert]) -> str | None:
    """One patient's alerts as the reason why they are urgent, or None if there are none."""
    return "; ".join({alert.flag: alert.text for alert in raised}.values()) or None


def urgent_by_patient(keeper: Charts, visits: Visits) -> dict[int, str]:
    """Why each flagged patient needs a clinician now, in the order of the patients."""
    raised: dict[int, list[Alert]] = {}
    for alert in alerts(keeper, visits):
        raised.setdefault(int(visits.owners[alert.record]), []).append(alert)
    return {patient: in_words(raised[patient]) or "" for patient in sorted(raised)}


def urgent_error(flagged: Mapping[str, str], cause: str) -> InputError:
    """The error for `cause`, led by the patients who need a clinician whatever went wrong."""
    patients = list(flagged)
    lines = [urgent_line(patient, flagged[patient]) for patient in patients[:EXPLAINED]]
    if others := patients[EXPLAINED:]:
        lines.append(f"URGENT too: {', '.join(others)}")
    return InputError(". ".join([*lines, f"Besides, {cause}"]) if lines else cause)


@contextlib.contextmanager
def errors_led_by(answers: Iterable[Recommendation]) -> Iterator[None]:
    """Put the flagged patients among `answers` ahead of any error that keeps them from view."""
    try:
        yield
    except InputError as error:
        flagged = {answer.patient: answer.urgent for answer in answers if answer.urgent}
        raise urgent_error(flagged, str(error)) from error
