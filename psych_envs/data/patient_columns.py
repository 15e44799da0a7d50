"""The columns of a patient's records, which follow from a task's declarations."""

import datetime
import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np

from psych_envs.core.config import Config
from psych_envs.core.errors import InputError, unknown
from psych_envs.core.fields import Array, Field
from psych_envs.data import patient_cells as cells

PATIENT, DATE, STEP, ACTION = "patient", "date", "step", "action"
NO_YES = ("no", "yes")
Kind = Literal["clock", "opening", "measured", "test", "treatment", "action"]


@dataclass(frozen=True)
class Column:
    """One column, in clinical units.

    Attributes:
        name: Its header.
        field: Its label, unit and choices.
        kind: "opening" is needed at the first visit and may be restated; "measured" and
            "treatment" at every visit; "test" is blank unless done; "action" is what was done
            after the previous visit; a "clock" places the visit in time.
        low: The least valid value.
        high: The greatest.
    """

    name: str
    field: Field
    kind: Kind
    low: float
    high: float

    @property
    def is_flag(self) -> bool:
        """Whether it holds yes or no."""
        return self.field.whole and not self.field.choices and (self.low, self.high) == (0, 1)

    def read(self, cell: str, mark: str | None = ".", order: str | None = None) -> float:
        """A tidy cell's value, or NaN for a blank; `mark` and `order` are the file's habits."""
        if cell.lower() in cells.BLANKS:
            return math.nan
        if self.name == DATE:
            return cells.read_date(cell, order)
        if self.field.choices:
            return cells.read_choice(cell, self.field.choices)
        if self.is_flag and cell.lower() in cells.ANSWERS:
            return cells.ANSWERS[cell.lower()]
        value = cells.read_number(cell, self.field.unit, mark)
        if self.field.whole and value % 1:
            raise InputError(f"{cell!r} is not a whole number")
        return value

    def written(self, value: float) -> Any:
        """A value as a person would write it: a name, yes or no, a date or a number."""
        if math.isnan(value):
            return None
        if self.name == DATE:
            return datetime.date.fromordinal(int(value)).isoformat()
        if self.field.choices:
            return self.field.choices[int(value)]
        return NO_YES[int(value)] if self.is_flag else value

    def text(self, value: float) -> str:
        """`written`, with a number cut short for reading."""
        written = self.written(value)
        return f"{written:z.5g}" if isinstance(written, float) else str(written)


def columns_of(config: Config) -> dict[str, Column]:
    """Every column but the patient's id."""
    task, records = config.task, config.task.records
    day = Field("derived", "Date of the visit")
    step = Field("derived", "Steps since the first visit", whole=True)
    found = [Column(DATE, day, "clock", 1, math.inf), Column(STEP, step, "clock", 0, math.inf)]
    for name, field in task.layout.columns.items():
        kind: Kind
        if name in records.tests:
            kind = "test"
        elif field.role == "measured":
            kind = "measured"
        elif name in task.layout.spread(records.treatment):
            kind = "treatment"
        elif not field.hidden and field.chosen:
            kind = "opening"
        else:
            continue
        found.append(Column(name, field, kind, *field.limits(config.parameters)))
    if task.continuous:
        for name in task.actions:
            field = Field("treatment", f"Previous action: {name}")
            found.append(Column(f"{ACTION}_{name}", field, "action", -1, 1))
    else:
        field = Field("treatment", "Previous action", choices=task.actions)
        found.append(Column(ACTION, field, "action", 0, len(task.actions) - 1))
    return {column.name: column for column in found}


@dataclass(frozen=True)
class Visits:
    """Records of any number of patients, in any order.

    Attributes:
        patients: The ids, in order of first appearance.
        owners: For each record, its patient's place in `patients`.
        values: For each column given, one value a record; NaN for a blank.
        rows: Each record's row in its file, if there is one.
        ignored: The headers of a file's other columns.
    """

    patients: list[str]
    owners: Array
    values: dict[str, Array]
    rows: Array | None = None
    ignored: tuple[str, ...] = ()


def checked_id(patient: object) -> str:
    """A patient's id as text that is safe to print."""
    text = str(patient)
    if not text:
        raise InputError("the patient's id is missing")
    if not text.replace("\xa0", " ").isprintable():
        raise InputError(f"a patient's id must be printable text, got {patient!r}")
    return text


def one_visit(record: Mapping[str, Any], columns: Mapping[str, Column]) -> Visits:
    """One record from Python values: numbers, names, booleans, dates, or None for a blank."""
    values = {}
    for name, value in record.items():
        if name == PATIENT:
            continue
        if name not in columns:
            raise unknown("column", name, [PATIENT, *columns])
        if isinstance(value, bool | np.bool_):
            text = "yes" if value else "no"
        elif isinstance(value, Real) and name != DATE:
            text = str(value if isinstance(value, int) else float(value))
        else:
            text = "" if value is None else cells.tidy(str(value))
        try:
            values[name] = np.array([columns[name].read(text)])
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    if DATE not in values and STEP not in values:
        raise InputError(f"a visit needs a {DATE}, or a {STEP} that counts from 0")
    return Visits([checked_id(record.get(PATIENT, PATIENT))], np.zeros(1, int), values)
