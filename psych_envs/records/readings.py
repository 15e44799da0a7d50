"""What records say to each red flag when they are taken in one order."""

import functools
from collections.abc import Iterator, Mapping

import numpy as np

from psych_envs.core.fields import Array
from psych_envs.core.task import Flag, Reading
from psych_envs.records.charts import SAME, Charts
from psych_envs.records.columns import Visits


def verdicts(
    keeper: Charts, visits: Visits, order: Array
) -> Iterator[tuple[Flag, Array, Array, Array]]:
    """Each flag, with each record's value, whether it raises the flag, and whether it may clear it.

    The records are taken in `order`, which keeps each patient's together.
    """
    owners = visits.owners[order]
    values = {name: visits.column(name)[order] for name in keeper.columns}
    read = functools.cache(functools.partial(_reading, keeper, owners, values))
    for flag in keeper.task.flags:
        with np.errstate(all="ignore"):  # A record may hold a blank, a zero or any other number.
            reading, valid = read(flag.reads, flag.span)
            raised = flag.raised(reading, keeper.config.parameters) & ~np.isnan(reading.value)
        yield flag, reading.value, raised, valid & ~raised & flag.clears(values)


def _reading(
    keeper: Charts, owners: Array, values: Mapping[str, Array], reads: str, span: int | None
) -> tuple[Reading, Array]:
    """What the records say of a field, and which give all of it a valid value."""
    names = keeper.task.layout.spread([reads])
    column, entries = keeper.columns[names[0]], np.array([values[name] for name in names])
    valid = (entries >= column.low - SAME) & (entries <= column.high + SAME)
    value, sound = (
        entries.sum(0, where=kept) / kept.sum(0) for kept in (~np.isnan(entries), valid)
    )
    highest, negated_lowest = _highest(np.array([sound, -sound]), owners, span or len(owners))
    # Without rounding, a rise from 0.5 to 0.7 would fall short of 0.2.
    rounded = np.clip([value, sound + negated_lowest, highest - sound], -1e100, 1e100).round(9)
    value, rise, fall = rounded

    def scaled(name: str, trusted: Array) -> Array:
        level, dose = (last(owners, np.where(trusted, x, np.nan)) for x in (values[name], value))
        return np.where(value > dose, level * value / dose, np.nan).round(9)

    return Reading(value, rise, fall, values, scaled), np.all(valid, axis=0)


def _highest(rows: Array, owners: Array, span: int) -> Array:
    """In each row, the greatest of each entry and the patient's `span` before it."""
    reach = 0
    while reach < span:
        shift = min(reach + 1, span - reach)
        same = owners[shift:] == owners[:-shift]
        if not same.any():
            break
        rows[:, shift:] = np.fmax(rows[:, shift:], np.where(same, rows[:, :-shift], np.nan))
        reach += shift
    return rows


def last(owners: Array, values: Array) -> Array:
    """`values`, with each NaN filled by the same patient's last number before it, if any."""
    places = np.maximum.accumulate(np.arange(len(values)) * ~np.isnan(values))
    return np.where(owners[places] == owners, values[places], np.nan)
