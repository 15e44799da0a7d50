"""How declared state lies in memory: a record of float64s that is also a flat row."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from psych_envs.core.errors import InputError, unknown
from psych_envs.core.fields import Array, Field, Role, as_float, declared
from psych_envs.core.parameters import checked_value


class Layout:
    """The record type of a state or noise declaration.

    Attributes:
        fields: The declared fields.
        columns: One scalar field for each float in the record; vectors are spread out.
        dtype: The named fields, overlaid by `columns`, a vector of them all. Dynamics use the
            names and the engine the vector, which is how it serves any task without knowing it.
    """

    def __init__(self, declaration: type) -> None:
        self.fields = declared(declaration)
        self.columns: dict[str, Field] = {}
        self._spread: dict[str, list[str]] = {}
        formats: Any = {}
        for name, field in self.fields.items():
            items = range(field.items) if isinstance(field.items, int) else field.items
            parts = {
                f"{name}_{item}": replace(
                    field, items=(), doc=f"{field.doc}: {item}".replace("_", " ")
                )
                for item in items
            }
            formats[name] = (("f8", (len(parts),)) if parts else "f8", 8 * len(self.columns))
            self._spread[name] = list(parts or [name])
            self.columns |= parts or {name: field}
        formats["columns"] = (("f8", (len(self.columns),)), 0)
        self.dtype: np.dtype[Any] = np.dtype(formats)
        self._index = {name: index for index, name in enumerate(self.columns)}

    def spread(self, names: Iterable[str]) -> tuple[str, ...]:
        """The column names behind field names."""
        return tuple(column for name in names for column in self._spread.get(name, [name]))

    def indices(self, names: Iterable[str]) -> Array:
        """Where fields or columns lie in the flat row."""
        return np.array([self._index[column] for column in self.spread(names)], dtype=np.int64)

    def having(self, role: Role) -> tuple[str, ...]:
        """The columns with this role."""
        return tuple(name for name, field in self.columns.items() if field.role == role)

    @property
    def choosable(self) -> tuple[str, ...]:
        """The columns that describe a patient at reset."""
        return tuple(name for name, field in self.columns.items() if field.chosen)

    def table(self, records: Array, names: Iterable[str]) -> dict[str, Array]:
        """Copies of the named columns."""
        rows = as_float(records)
        return {name: rows[:, self._index[name]].copy() for name in self.spread(names)}

    def blank(self, patients: int) -> Array:
        """Records ready for `admit`: NaN where a value is to be drawn, zero elsewhere."""
        records = np.zeros(patients, self.dtype)
        as_float(records)[:, self.indices(self.choosable)] = np.nan
        return records

    def choose(self, row: Array, patient: object, parameters: Any) -> None:
        """Validate a user's description of a patient and write it into a flat row."""
        if not isinstance(patient, Mapping):
            raise InputError(f"a patient must be a dict of traits, got {patient!r}")
        for name, value in patient.items():
            field = self.fields.get(name) or self.columns.get(name)
            if field is None or not field.chosen:
                raise unknown("patient trait", name, self.choosable)
            where = self.indices([name])
            shape = (len(where),) if field.items else ()
            row[where] = checked_value(name, value, field, parameters, shape)
