"""Finding red flags in records as they stand, however faulty they are."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from psych_envs.core.errors import InputError
from psych_envs.core.fields import Array
from psych_envs.core.task import Flag, Reading
from psych_envs.data.patient_columns import DATE, STEP, Visits
from psych_envs.explain.charts import SAME, Charts
from psych_envs.explain.history import late_dates
from psych_envs.explain.recommendation import Recommendation, urgent_line

EXPLAINED = 10
"""For how many flagged patients an error gives the reasons. It names them all."""


class Alert(NamedTuple):
    """A flag that a record raises, with the words for it."""

    record: int
    flag: Flag
    text: str


def alerts(keeper: Charts, visits: Visits, in_order: bool = False) -> Iterator[Alert]:
    """For each flag and patient, the last record that raises it and has not been cleared.

    A record is cleared only by one that is certainly later, and that gives the same field a valid
    value which does not raise the flag. A doubtful record neither clears nor is cleared. Rises and
    falls follow the records' times or, with `in_order`, their order as given.
    """
    owners, size = visits.owners, len(visits.owners)
    blank = np.full(size, np.nan)
    dates, steps = (visits.values.get(name, blank) for name in (DATE, STEP))
    # Where a patient's times are incomplete, the order of their records is the best guide left.
    untimed = np.full(len(visits.patients), in_order)
    for name in {DATE, STEP} & set(visits.values):
        untimed[owners[np.isnan(visits.values[name])]] = True
    order = np.lexsort((*np.where(untimed[owners], 0, [steps, dates]), owners))
    sure = np.ones(size, bool) if visits.doubtful is None else ~visits.doubtful
    fields = {flag.reads for flag in keeper.task.flags}
    found = {reads: _reading(keeper, visits, order, reads) for reads in fields}
    for flag in keeper.task.flags:
        records, reading, valid = found[flag.reads]
        raised = np.asarray(flag.raised(reading, keeper.config.parameters), bool)
        if not raised.any():
            continue
        clocks = np.array([dates, steps, _places_in_doubt(keeper, owners, dates, steps, order)])
        clearing = records[valid & ~raised & sure[records]]
        cleared_at = np.full((len(clocks), len(visits.patients)), np.nan)
        for clock, times in zip(cleared_at, clocks, strict=True):
            np.fmax.at(clock, owners[clearing], times[clearing])
        gaps = cleared_at[:, owners[records]] - clocks[:, records]
        cleared = (gaps[:2] > 0).any(axis=0) & ~(gaps <= 0).any(axis=0) & sure[records]
        standing = np.flatnonzero(raised & ~cleared)
        for i in dict(zip(owners[records[standing]].tolist(), standing, strict=True)).values():
            facts = _facts(keeper, visits, records[i], flag, reading.value[i])
            yield Alert(int(records[i]), flag, f"{flag.doc} ({facts})")


def _places_in_doubt(
    keeper: Charts, owners: Array, dates: Array, steps: Array, order: Array
) -> Array:
    """Each record's place in the file if its patient's visits are unevenly spaced, or else NaN.

    A mistyped year can make the latest visit look like the oldest, so such a patient's flag is
    cleared only from further down the file.
    """
    days, strides = np.diff(dates[order]), np.diff(steps[order])
    uneven = (late_dates(keeper, days) & ~np.isnan(days)) | (abs(strides - 1) > 0)
    doubted = owners[order][1:][uneven & (np.diff(owners[order]) == 0)]
    return np.where(np.isin(owners, doubted), np.arange(len(owners)), np.nan)


def _reading(
    keeper: Charts, visits: Visits, order: Array, reads: str
) -> tuple[Array, Reading, Array]:
    """The records that state a field, in `order`; what they say; and whether it is valid."""
    columns = [keeper.columns[name] for name in keeper.task.layout.spread([reads])]
    low, high, blank = columns[0].low, columns[0].high, np.full(len(order), np.nan)
    entries = np.array([visits.values.get(column.name, blank) for column in columns])
    records = order[~np.isnan(entries).all(axis=0)[order]]
    entries = entries[:, records]
    valid = ((entries >= low - SAME) & (entries <= high + SAME)).all(axis=0)
    value = np.nanmean(entries, axis=0) if len(columns) > 1 else entries[0]
    # Complex numbers are ordered by their real part first, so the running maximum of these starts
    # afresh with each patient.
    owners, held = visits.owners[records], 1j * np.clip(value, low, high)
    highest = np.maximum.accumulate(owners + held).imag
    lowest = -np.maximum.accumulate(owners - held).imag
    # Without rounding, a rise from 0.5 to 0.7 would fall short of 0.2.
    rounded = np.clip([value, value - lowest, highest - value], -1e100, 1e100).round(9)
    return records, Reading(*rounded), np.asarray(valid)


def _facts(keeper: Charts, visits: Visits, record: int, flag: Flag, value: float) -> str:
    column = keeper.columns.get(flag.reads)
    text = column.text(value) if column and column.low <= value <= column.high else f"{value:z.3g}"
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
