"""Reading a CSV file of patients' records, and writing one."""

import csv
import functools
import io
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from psych_envs.core.errors import InputError, unknown
from psych_envs.core.text import DISCLAIMER, spreadsheet_text
from psych_envs.data import patient_cells as cells
from psych_envs.data.patient_columns import DATE, PATIENT, STEP, Column, Visits, checked_id

NOTICE = "notice"
MAX_BYTES = 500_000_000
HEADER_WITHIN = 50
"""How many lines of titles and notes may stand above the header."""

_OTHER_NAMES = {"patientid": PATIENT, "id": PATIENT, "visitdate": DATE}


def read_visits(
    path: Path,
    columns: Mapping[str, Column],
    date_order: str | None = None,
    encoding: str = "utf-8-sig",
) -> Visits:
    """The records in a file. A cell that cannot be read raises an error with its row and column.

    Args:
        path: Text with commas, semicolons, tabs or bars between the cells.
        columns: From `columns_of`.
        date_order: "dmy" or "mdy", for dates such as 01/02/2026.
        encoding: The file's.
    """
    if date_order not in (None, *cells.DATE_ORDERS):
        raise unknown("date order", date_order, cells.DATE_ORDERS)
    names = _names(columns)
    delimiter, header, body = _table(path, _text(path, encoding), names)
    places = _places(path, header, names, columns)
    rows = np.array(list(body))
    found = list(itertools.zip_longest(header, *body.values(), fillvalue=""))
    raw = {name: found[place][1:] for name, place in places.items()}
    distinct = {name: {cell: cells.tidy(cell) for cell in dict.fromkeys(raw[name])} for name in raw}

    numeric = [name for name in raw if name not in (PATIENT, DATE)]
    mark = cells.decimal_mark([c for name in numeric for c in distinct[name].values()], delimiter)
    order = date_order or cells.date_order(distinct.get(DATE, {}).values())

    def parsed(name: str, read: Callable[[str], Any]) -> list[Any]:
        known = {}
        for cell, tidy in distinct[name].items():
            try:
                known[cell] = read(tidy)
            except InputError as error:
                where = f"row {rows[raw[name].index(cell)]}, column {header[places[name]]!r}"
                raise InputError(f"{path}, {where}: {error}") from None
        return [known[cell] for cell in raw[name]]

    ids: dict[str, int] = {}
    owners = parsed(PATIENT, lambda cell: ids.setdefault(checked_id(cell), len(ids)))
    values = {
        name: np.array(parsed(name, functools.partial(column.read, mark=mark, order=order)), float)
        for name, column in columns.items()
        if name in raw
    }
    ignored = tuple(name for name in header if cells.key(name) not in (*names, NOTICE, ""))
    return Visits(list(ids), np.array(owners), values, rows, ignored)


def _text(path: Path, encoding: str) -> str:
    if not path.exists() or path.is_dir():
        raise InputError(f"no file {path}; --template writes an example")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES:,} bytes; split it by patient")
    try:
        return path.read_text(encoding=encoding).removeprefix("\ufeff")
    except LookupError as error:
        raise InputError(str(error)) from error
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding.removesuffix('-sig')} text; save it as CSV UTF-8, or give "
            "--encoding (such as cp1252 or utf-16)"
        ) from error


def _names(columns: Mapping[str, Column]) -> dict[str, str]:
    """The column behind each accepted header: its name, or else its clinical label."""
    labels = {cells.key(column.field.label): name for name, column in columns.items()}
    return _OTHER_NAMES | labels | {cells.key(name): name for name in (PATIENT, *columns)}


def _table(
    path: Path, text: str, names: Mapping[str, str]
) -> tuple[str, list[str], dict[int, list[str]]]:
    """The delimiter, the header, and the records by their row number in a spreadsheet."""
    lines = io.StringIO(text).readlines()
    start, delimiter = _find_header(path, lines, names)
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    body: dict[int, list[str]] = {}
    number = start + 1
    try:
        first = next(reader)
        width = max(place for place, name in enumerate(first, 1) if name.strip())
        for number, row in enumerate(reader, start + 2):
            if len(row) > width and "".join(row[width:]).strip():
                raise InputError(
                    f"{path}, row {number}, column {width + 1}: more cells than the header has "
                    f"names; put quotes round any cell that holds {delimiter!r}"
                )
            if row != first and "".join(row).strip():
                body[number] = row
    except csv.Error as error:
        raise InputError(f"{path}, after row {number}: broken quotes ({error})") from error
    if not body:
        raise InputError(f"{path} has a header but no visits")
    return delimiter, [cells.tidy(name) for name in first], body


def _find_header(path: Path, lines: list[str], names: Mapping[str, str]) -> tuple[int, str]:
    for start, line in enumerate(lines[:HEADER_WITHIN]):
        for delimiter in ",;\t|":
            known = {names.get(cells.key(cell)) for cell in line.split(delimiter)} - {None}
            if PATIENT in known and len(known) > 1:
                return start, delimiter
    raise InputError(
        f"{path} has no header row with {PATIENT!r} and the other columns; --template writes an "
        "example"
    )


def _places(
    path: Path, header: list[str], names: Mapping[str, str], columns: Mapping[str, Column]
) -> dict[str, int]:
    places: dict[str, int] = {}
    for place, title in enumerate(header):
        name = names.get(cells.key(title))
        if name in places:
            raise InputError(f"{path}: columns {places[name] + 1} and {place + 1} both hold {name}")
        if name:
            places[name] = place
    lacking = [
        n for n, c in columns.items() if c.kind not in ("clock", "action") and n not in places
    ]
    if DATE not in places and STEP not in places:
        lacking.insert(0, f"{DATE} (or {STEP})")
    if lacking:
        raise InputError(
            f"{path} lacks columns that this run's environment needs: {', '.join(lacking)}. Are "
            "they named otherwise, or is the run from another environment? See --template"
        )
    return places


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Rows that start with an id, kept as text for spreadsheets; the first holds the disclaimer."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow([*header, NOTICE])
    for number, (patient, *rest) in enumerate(rows):
        writer.writerow([spreadsheet_text(patient), *rest, "" if number else DISCLAIMER])
    return out.getvalue()
