"""From patients' records in any order to their charts, or the reason why there is none."""

import datetime
import math
from dataclasses import dataclass

import numpy as np

from psych_envs.core.fields import Array
from psych_envs.records.charts import SAME, Charts, Problems, Values
from psych_envs.records.columns import DATE, STEP, Column, Visits

NAMED = 5
"""How many missing steps a message lists in full."""

YEAR_DAYS = 365.25


@dataclass(frozen=True)
class Histories:
    """Where each patient's records leave off.

    Attributes:
        charts: One flat state record a patient.
        latest: Each patient's last record.
        problems: By patient, why the records cannot be used.
        course: The observation at each record, by patient and then time, if those are kept.
        lengths: How many records each patient has.
        days_since_age: The time since the age was last stated.
        days_behind: How far the policy's clock, which counts steps, lags the calendar.
        repeated: For each test, whether the last record repeats the result before it.
    """

    charts: Array
    latest: Values
    problems: Problems
    course: Array | None
    lengths: Array
    days_since_age: Array
    days_behind: Array
    repeated: Values


def replay(
    keeper: Charts, visits: Visits, earlier: Histories | None = None, with_course: bool = False
) -> Histories:
    """Enter each patient's records in order of time.

    Args:
        keeper: The environment's charts.
        visits: The records.
        earlier: Where the records left off, if they are all of one patient.
        with_course: Keep every observation, for a policy that may remember them.
    """
    clocks = [name for name in (DATE, STEP) if name in visits.values]
    order = np.lexsort((*(visits.values[name] for name in reversed(clocks)), visits.owners))
    values = {name: visits.column(name)[order] for name in keeper.columns}
    owners, size = visits.owners[order], len(visits.patients)
    counts = np.bincount(owners, minlength=size)
    starts = counts.cumsum() - counts
    done = int(earlier.charts[0, keeper.place[STEP]]) + 1 if earlier else 0
    steps = np.arange(len(order)) - starts[owners] + done
    problems: Problems = {}

    def refuse(record: int, why: str) -> None:
        where = "" if visits.rows is None else f"row {visits.rows[order[record]]}: "
        problems.setdefault(int(owners[record]), where + why)

    def firsts(bad: Array) -> Array:
        records = np.flatnonzero(bad)
        return records[np.unique(owners[records], return_index=True)[1]]

    for column in keeper.columns.values():
        given = values[column.name]
        needed = column.name in clocks or _needed(keeper, column, steps)
        for record in firsts(np.isnan(given) & needed):
            refuse(record, f"{column.name} is missing")
        for record in firsts((given < column.low - SAME) | (given > column.high + SAME)):
            refuse(record, outside(column.name, given[record], column.low, column.high))
    step_days = keeper.step_days or 0.0
    days = step_days * (steps > 0)
    for name in clocks:
        now = values[name]
        last = np.r_[earlier.latest[name] if earlier else np.nan, now[:-1]]
        if name == DATE:
            days = np.where((steps > 0) & ~np.isnan(now - last), now - last, days)
        late = late_dates(keeper, now - last) & (steps > 0) if name == DATE else now != steps
        for record in firsts(late & ~np.isnan(now)):
            if name == DATE:
                refuse(record, _date_problem(keeper, last[record], now[record]))
            else:
                refuse(record, _step_problem(int(steps[record]), int(now[record])))
    for record in firsts(steps >= keeper.config.steps):
        refuse(record, f"the policy was trained on the first {keeper.config.steps} visits only")

    charts = earlier.charts.copy() if earlier else np.zeros((size, len(keeper.place)))
    width = len(keeper.config.observed)
    course = np.zeros((len(order), width), np.float32) if with_course else None
    aged = earlier.days_since_age.copy() if earlier else np.zeros(size)
    age, tests = keeper.task.records.age, keeper.task.records.tests
    repeated = {name: np.zeros(size, bool) for name in tests}
    usable = np.ones(size, bool)
    usable[list(problems)] = False
    for visit in range(int(counts[usable].max(initial=0))):
        patients = np.flatnonzero(usable & (counts > visit))
        records = starts[patients] + visit
        theirs = {name: given[records] for name, given in values.items()}
        if not len(patients):
            break
        for name in tests:
            repeated[name][patients] = theirs[name] == charts[patients, keeper.place[name]]
        if age:
            aged[patients] = (aged[patients] + days[records]) * np.isnan(theirs[age])
        first = visit + done == 0
        entered, found = keeper.open(theirs) if first else keeper.advance(charts[patients], theirs)
        charts[patients] = entered
        if course is not None:
            course[records] = keeper.observe(entered, theirs)
        for i, why in (keeper.refused(entered, mistakes=True) | found).items():
            refuse(records[i], why)
            usable[patients[i]] = False

    latest = {name: given[starts + counts - 1] for name, given in values.items()}
    behind = np.bincount(owners, (days - step_days) * (steps > 0), size) * (step_days > 0)
    if earlier:
        behind += earlier.days_behind
        if course is not None and earlier.course is not None:
            course = np.vstack([earlier.course, course])
    return Histories(charts, latest, problems, course, counts + done, aged, behind, repeated)


def outside(name: str, value: float, low: float, high: float, what: str = "valid") -> str:
    """Says that a value lies outside a range."""
    return f"{name} is {value:z.5g}, outside the {what} range of {low:z.4g} to {high:z.4g}"


def _needed(keeper: Charts, column: Column, steps: Array) -> Array | bool:
    """At which records the column may not be blank."""
    # A policy that observes what is missing was trained to do without it.
    if column.kind == "opening" or (column.kind == "measured" and keeper.config.observe_mask):
        return np.asarray(steps == 0)
    if column.kind == "test" and keeper.task.records.opens_with_tests:
        return np.asarray(steps == 0)
    if column.kind == "action" and keeper.task.continuous:
        return steps > 0
    return column.kind in ("measured", "treatment")


def late_dates(keeper: Charts, gaps: Array) -> Array:
    """Which gaps are not one step long, give or take a third of a step."""
    days = keeper.step_days
    return np.asarray(~(gaps > 0) if days is None else ~(abs(gaps - days) <= max(days / 3, 0.5)))


def _date_problem(keeper: Charts, last: float, now: float) -> str:
    def day(ordinal: float) -> str:
        return datetime.date.fromordinal(round(ordinal)).isoformat()

    if math.isnan(last):
        return "the previous visit has no date"
    if now <= last:
        return f"two records for {day(now)}" if now == last else f"{day(now)} is before {day(last)}"
    days = keeper.step_days or 1
    rule = "one record " + ("a day" if days == 1 else f"every {days:g} days")
    missing = range(1, round((now - last) / days))
    if not missing:
        return f"{day(now)} is {now - last:g} days after {day(last)}; the policy needs {rule}"
    dates = _listed([day(last + days * k) for k in (*missing[:NAMED], missing[-1])], len(missing))
    return f"no record for {dates}; the policy needs {rule}"


def _step_problem(due: int, now: int) -> str:
    if now < due:
        return f"step {now} is on record already"
    named = [str(step) for step in (*range(due, min(now, due + NAMED)), now - 1)]
    return f"no record for step {_listed(named, now - due)}; steps count from 0"


def _listed(ends: list[str], size: int) -> str:
    """From the first few of `size` things and the last: all of them, or their span."""
    return ", ".join(ends[:-1]) if size <= NAMED else f"{ends[0]} to {ends[-1]} ({size:,} missing)"
