"""The orders in which a patient's visits may have happened, given that a time may be mistyped."""

from collections.abc import Iterator

import numpy as np

from psych_envs.core.fields import Array
from psych_envs.records.charts import Charts
from psych_envs.records.columns import DATE, STEP, Visits
from psych_envs.records.history import YEAR_DAYS, late_dates

MISDATED = (
    "one date breaks the order of the rows by over half a year, so its year may be mistyped; "
    "correct it, or sort the rows by date"
)


def clocks_of(visits: Visits) -> Array:
    """Each record's date, and its step."""
    return np.array([visits.column(DATE), visits.column(STEP)])


def _untimed(visits: Visits) -> Array:
    """Which patients have a record without a time."""
    blanks = [np.isnan(visits.values[name]) for name in (DATE, STEP) if name in visits.values]
    return np.bincount(visits.owners, sum(blanks, np.zeros(len(visits.owners)))) > 0


def by_time(visits: Visits) -> Array:
    """The records by patient and time, or as given for a patient whose times are incomplete."""
    times = np.where(_untimed(visits)[visits.owners], 0, clocks_of(visits)[::-1])
    return np.lexsort((*times, visits.owners))


def _count(visits: Visits, order: Array, pairs: Array) -> Array:
    """By patient, the sum of a figure for each two of their records that adjoin in `order`."""
    owners = visits.owners[order]
    return np.bincount(owners[1:], pairs * (np.diff(owners) == 0), len(visits.patients))


def _directions(visits: Visits) -> tuple[Array, Array, Array]:
    """How each patient's rows run, if a jump of over half a year is taken for a mistyped year.

    Returns:
        By how many the steps forward in time outnumber those back; whether the rows would all run
        forward, and whether all backward, but for one such jump; and whether as stated they turn.
    """
    order, (dates, steps) = np.argsort(visits.owners, kind="stable"), clocks_of(visits)
    jumps = mended_jumps = np.diff((dates if DATE in visits.values else steps)[order])
    if DATE in visits.values:
        mended_jumps = jumps - YEAR_DAYS * np.rint(jumps / YEAR_DAYS)
    stated, mended = (
        np.array([_count(visits, order, x < 0), _count(visits, order, x > 0)])
        for x in (jumps, mended_jumps)
    )
    return mended[1] - mended[0], (stated == 1) & (mended == 0), stated.min(axis=0) > 0


def misdated(keeper: Charts, visits: Visits) -> Array:
    """The patients whose rows show a mistyped year, where no calendar or step would catch it."""
    _, mistyped, turning = _directions(visits)
    unchecked = keeper.step_days is None and STEP not in visits.values
    return np.flatnonzero(mistyped.any(axis=0) & turning & unchecked)


def by_place(keeper: Charts, visits: Visits) -> Iterator[Array]:
    """The records of patients whose times are in doubt, down the file or up it as their rows run.

    Shuffled rows alone raise no doubt, if the visits are evenly spaced.
    """
    order, (lead, mistyped, _) = by_time(visits), _directions(visits)
    days, strides = np.diff(clocks_of(visits)[:, order])
    uneven = (late_dates(keeper, days) & ~np.isnan(days)) | (abs(strides - 1) > 0)
    doubted = _untimed(visits) | (_count(visits, order, uneven) > 0)
    # Most files run oldest first, so it takes more than one step back to rule that out.
    read = mistyped | (doubted & np.array([lead >= -1, lead <= 0]))
    for way, patients in zip((1, -1), read, strict=True):
        records = np.flatnonzero(patients[visits.owners])[::way]
        if len(records):
            yield records[np.argsort(visits.owners[records], kind="stable")]
