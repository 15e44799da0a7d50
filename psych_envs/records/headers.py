"""Which column each header of a patient file stands for."""

from collections.abc import Mapping

from psych_envs.records import cells
from psych_envs.records.columns import DATE, PATIENT, STEP, Column

NOTICE = "notice"
_OTHER_NAMES = {"patientid": PATIENT, "id": PATIENT, "visitdate": DATE}


def _key(title: str) -> str:
    # A unit that is only a sign must not vanish with the punctuation.
    return cells.key(title.replace("%", "percent").replace("％", "percent"))


class Headers:
    """Knows a column by its name or a label, with one of its units or with none."""

    def __init__(self, columns: Mapping[str, Column]) -> None:
        self._columns = columns
        self._exact: dict[str, str] = dict(_OTHER_NAMES)
        self._bare: dict[str, str] = {}
        for name, column in columns.items():
            shortened = _key(name).removesuffix(_key(column.field.unit))
            for stem in (shortened, name, column.field.doc, *column.labels):
                self._bare.setdefault(_key(stem), name)
                self._exact |= {_key(stem + unit): name for unit in column.units if unit}
        self._exact |= {_key(column.field.label): name for name, column in columns.items()}
        self._exact |= {_key(name): name for name in (PATIENT, *columns)}

    def name(self, title: str) -> str | None:
        """The column that a header could stand for."""
        return self._exact.get(key := _key(title)) or self._bare.get(key)

    def places(self, header: list[str]) -> dict[str, list[int]]:
        """Where each column is. Beside `dose_mg`, a mere `Dose` is some other column."""
        exact = {self._exact.get(_key(title)) for title in header}
        places: dict[str, list[int]] = {}
        for place, title in enumerate(header):
            name = self.name(title)
            if name and (_key(title) in self._exact or name not in exact):
                places.setdefault(name, []).append(place)
        return places

    def lacking(self, places: Mapping[str, list[int]]) -> list[str]:
        """The columns that a file needs and does not have."""
        needed = [name for name, c in self._columns.items() if c.kind not in ("clock", "action")]
        clock = [] if DATE in places or STEP in places else [f"{DATE} (or {STEP})"]
        return clock + [name for name in needed if name not in places]

    def ignored(self, header: list[str]) -> tuple[str, ...]:
        """The headers that stand for no column."""
        used = {place for found in self.places(header).values() for place in found}
        others = (title for place, title in enumerate(header) if place not in used)
        return tuple(title for title in others if _key(title) not in (NOTICE, ""))
