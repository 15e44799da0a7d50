"""Reading a CSV file of patients' records, and writing one."""

import csv
import io
import itertools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from psych_envs.core.errors import InputError, unknown
from psych_envs.core.fields import Array
from psych_envs.core.text import DISCLAIMER, spreadsheet_text
from psych_envs.records import cells
from psych_envs.records.columns import DATE, PATIENT, UNNAMED, Column, Visits, unless_faulty
from psych_envs.records.headers import NOTICE, Headers
from psych_envs.records.ids import checked_id, id_key

MAX_BYTES = 500_000_000
HEADER_WITHIN = 50
"""How many lines of titles and notes may stand above the header."""


def read_visits(
    path: Path,
    columns: Mapping[str, Column],
    date_order: str | None = None,
    encoding: str = "utf-8-sig",
) -> Visits:
    """The records in a file.

    Args:
        path: Text with commas, semicolons, tabs or bars between the cells.
        columns: From `columns_of`.
        date_order: "dmy" or "mdy", for dates such as 01/02/2026.
        encoding: The file's.

    Raises:
        PartlyReadError: Names the first fault, with its row and column, and holds all the rest.
    """
    if date_order not in (None, *cells.DATE_ORDERS):
        raise unknown("date order", date_order, cells.DATE_ORDERS)
    sheet = _Sheet(path, encoding, Headers(columns))
    numeric = [name for name in sheet.raw if name not in (PATIENT, DATE)]
    figures = [cell for name in numeric for cell in sheet.distinct[name].values()]
    mark = cells.decimal_mark(figures, sheet.delimiter)
    order = date_order or cells.date_order(sheet.distinct.get(DATE, {}).values())
    patients, owners, spellings = sheet.patients()
    values = {n: sheet.values(c, mark, order) for n, c in columns.items() if n in sheet.raw}
    doubtful = sheet.doubtful | np.isin(owners, list(spellings))
    visits = Visits(patients, owners, values, sheet.rows, sheet.ignored, spellings, doubtful)
    return unless_faulty(visits, sheet.faults)


class _Sheet:
    """A file's cells by column. It notes each fault and reads on, for the sake of the red flags."""

    def __init__(self, path: Path, encoding: str, headers: Headers) -> None:
        self.path = path
        self.faults: list[str] = []
        lines = io.StringIO(self._text(encoding)).readlines()
        start, self.delimiter = self._find_header(lines, headers)
        first, *rest = self._split(lines[start:], start)
        body = {n: r for n, r in enumerate(rest, start + 2) if r != first and "".join(r).strip()}
        if not body:
            raise InputError((*self.faults, f"{path} has a header but no visits")[0])
        self.rows, self.header = np.array(list(body)), [cells.tidy(name) for name in first]
        self.doubtful = self._too_long(body)
        self.places, self.ignored = self._places(headers), headers.ignored(self.header)
        found = list(itertools.zip_longest(self.header, *body.values(), fillvalue=""))
        self.raw = {name: found[place][1:] for name, place in self.places.items()}
        self.distinct = {
            name: {cell: cells.tidy(cell) for cell in dict.fromkeys(column)}
            for name, column in self.raw.items()
        }

    def _text(self, encoding: str) -> str:
        path = self.path
        if not path.exists() or path.is_dir():
            raise InputError(f"no file {path}; --template writes an example")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES:,} bytes; split it by patient")
        try:
            text = path.read_text(encoding=encoding)
        except LookupError as error:
            raise InputError(str(error)) from error
        except UnicodeError:
            self.faults.append(
                f"{path} is not {encoding.removesuffix('-sig')} text; save it as CSV UTF-8, or "
                "give --encoding (such as cp1252 or utf-16)"
            )
            text = path.read_text(encoding="utf-8", errors="backslashreplace")
        return text.removeprefix("\ufeff")

    def _find_header(self, lines: list[str], headers: Headers) -> tuple[int, str]:
        for start, line in enumerate(lines[:HEADER_WITHIN]):
            for delimiter in ",;\t|":
                known = set(map(headers.name, line.split(delimiter))) - {None}
                if PATIENT in known and len(known) > 1:
                    return start, delimiter
        self.faults.append(
            f"{self.path} has no header row with {PATIENT!r} and the other columns; --template "
            "writes an example"
        )
        raise InputError(self.faults[0])

    def _split(self, lines: list[str], start: int) -> list[list[str]]:
        rows: list[list[str]] = []
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        read = 0
        try:
            for row in reader:
                rows.append(row)
                read = reader.line_num
        except csv.Error as error:
            last = start + len(rows)
            self.faults.append(f"{self.path}, after row {last}: broken quotes ({error})")
            rows += [line.replace('"', "").split(self.delimiter) for line in lines[read:]]
        return rows

    def _too_long(self, body: dict[int, list[str]]) -> Array:
        width = max((place for place, name in enumerate(self.header, 1) if name), default=0)
        long = np.array([bool("".join(row[width:]).strip()) for row in body.values()])
        if long.any():
            self.faults.append(
                f"{self.path}, row {self.rows[long][0]}, column {width + 1}: more cells than the "
                f"header has names; put quotes round any cell that holds {self.delimiter!r}"
            )
        return long

    def _places(self, headers: Headers) -> dict[str, int]:
        places = headers.places(self.header)
        for name, (first, *others) in places.items():
            if others:
                both = f"columns {first + 1} and {others[0] + 1}"
                self.faults.append(f"{self.path}: {both} both hold {name}")
        if PATIENT not in places:
            raise InputError((*self.faults, f"{self.path} has no column {PATIENT!r}")[0])
        if lacking := headers.lacking(places):
            self.faults.append(
                f"{self.path} lacks columns that this run's environment needs: "
                f"{', '.join(lacking)}. Are they named otherwise or in another unit, or is the run "
                "from another environment? See --template"
            )
        return {name: found[0] for name, found in places.items()}

    def _fault(self, name: str, cell: str, error: InputError) -> None:
        if not self.faults:  # Only the first is reported, and finding a row takes a search.
            row, title = self.rows[self.raw[name].index(cell)], self.header[self.places[name]]
            self.faults.append(f"{self.path}, row {row}, column {title!r}: {error}")

    def patients(self) -> tuple[list[str], Array, dict[int, list[str]]]:
        """The ids, each record's place among them, and the spellings of those with several."""
        ids = {}
        for cell, tidy in self.distinct[PATIENT].items():
            try:
                ids[cell] = checked_id(tidy)
            except InputError as error:
                self._fault(PATIENT, cell, error)
        names = [
            ids.get(cell) or f"{UNNAMED} in row {row}"
            for cell, row in zip(self.raw[PATIENT], self.rows.tolist(), strict=True)
        ]
        groups: dict[str, list[str]] = {}
        for name in dict.fromkeys(names):
            groups.setdefault(id_key(name), []).append(name)
        numbers = {name: i for i, group in enumerate(groups.values()) for name in group}
        several = {i: group for i, group in enumerate(groups.values()) if len(group) > 1}
        owners = np.array([numbers[name] for name in names])
        return [group[0] for group in groups.values()], owners, several

    def values(self, column: Column, mark: str | None, order: str | None) -> Array:
        """One column's numbers, with NaN for a blank."""
        known, guessed, raw = {}, {}, self.raw[column.name]
        for cell, tidy in self.distinct[column.name].items():
            try:
                known[cell] = column.read(tidy, mark, order)
            except InputError as error:
                self._fault(column.name, cell, error)
                known[cell] = guessed[cell] = column.guess(tidy, mark)
        values = np.array([known[cell] for cell in raw], float)
        if guessed:
            self.doubtful |= np.array([cell in guessed for cell in raw]) & ~np.isnan(values)
        return values


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Rows that start with an id, kept as text for spreadsheets; the first holds the disclaimer."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow([*header, NOTICE])
    for number, (patient, *rest) in enumerate(rows):
        writer.writerow([spreadsheet_text(patient), *rest, "" if number else DISCLAIMER])
    return out.getvalue()
