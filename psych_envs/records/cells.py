"""Reading the cells of a patient file as people write them, and refusing to guess."""

import datetime
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

from psych_envs.core.errors import InputError, unknown

BLANKS = frozenset({"", "na", "n/a", "nan", "null", "#n/a", "-", "–", "—", ".", "?"})
ANSWERS = {"no": 0.0, "n": 0.0, "false": 0.0, "yes": 1.0, "y": 1.0, "true": 1.0}
DATE_ORDERS = ("dmy", "mdy")

_USUAL = re.compile(r"-?[0-9]{1,15}(\.[0-9]{1,2}|\.[0-9]{4,})?")
_PLAIN = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]+)?")
_EITHER = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,])[0-9]{3}")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}([., '’])[0-9]{3}(\1[0-9]{3})*((?!\1)[.,][0-9]+)?")
_OPENING = re.compile(r"[<>≤≥=~ ]*([0-9]*[.,]?[0-9]+|[^\W0-9]+)")
_TIME = re.compile(r"(t|,?\s+)[0-9]{1,2}:[0-9]{2}(:[0-9.]+)?\s*([ap]m)?\s*(z|utc|[+-][0-9:]+)?$")
_YEAR_FIRST = re.compile(r"([0-9]{4})[-/. ]+([0-9]{1,2})[-/. ]+([0-9]{1,2})\.?")
_YEAR_LAST = re.compile(r"([0-9]{1,2})[-/. ]+([0-9]{1,2})[-/. ]+([0-9]{4}|[0-9]{2})\.?")
_SPELLED = [
    f"{weekday}{layout}".replace("%B", month)
    for weekday in ("", "%a ", "%A ")
    for layout in ("%d %B %Y", "%B %d %Y", "%Y %B %d", "%d %B %y")
    for month in ("%B", "%b")
]


def tidy(cell: str) -> str:
    """A cell without padding, invisible characters, or a spreadsheet's marks for text."""
    if not cell.isascii():
        cell = "".join(c for c in cell if unicodedata.category(c) != "Cf")
        cell = unicodedata.normalize("NFC", cell)
    cell = cell.strip()
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell.removeprefix("'")


def key(name: str) -> str:
    """A name without its case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def _figure(cell: str, units: Sequence[str]) -> str:
    text = unicodedata.normalize("NFKC", cell).lower().replace("−", "-")
    names = (unicodedata.normalize("NFKC", unit).lower() for unit in units if unit[:1].isalpha())
    return min((text, *map(text.removesuffix, names)), key=len).strip()


def opening(cell: str) -> str:
    """The number or word that a cell starts with, as in ">4.0", "2.1 H" or "yes, tremor"."""
    found = _OPENING.match(cell)
    return found[1] if found else ""


def decimal_mark(cells: Sequence[str], delimiter: str) -> str | None:
    """The decimal mark that a file's numbers prove, or None if they leave it open."""
    marks = {
        mark
        for mark in ".,"
        if any(mark in c and _PLAIN.fullmatch(c) and not _EITHER.fullmatch(c) for c in cells)
    }
    if not marks and delimiter == ",":  # A comma cannot be both delimiter and decimal mark.
        return "."
    return marks.pop() if len(marks) == 1 else None


def read_number(cell: str, units: Sequence[str], mark: str | None) -> float:
    """A number, with or without one of its unit's names and thousands separators."""
    if _USUAL.fullmatch(cell):  # Nearly every cell of a long file; the rest costs four times more.
        return float(cell)
    text = _figure(cell, units)
    if either := _EITHER.fullmatch(text):
        if mark is None:
            as_decimal, as_whole = text + "0", text.replace(either[1], "")
            raise InputError(f"{cell!r} is ambiguous; write {as_decimal} or {as_whole}")
        text = text if either[1] == mark else text.replace(either[1], "")
    elif grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    if not _PLAIN.fullmatch(text) or not math.isfinite(value := float(text.replace(",", "."))):
        in_unit = f" of {units[0]}" if units[0][:1].isalpha() else ""
        raise InputError(f"{cell!r} is not a number{in_unit}")
    return value


def read_choice(cell: str, choices: Sequence[str]) -> float:
    """The index of a name in any case, or that index written as a number."""
    keys = [key(choice) for choice in choices]
    exact = [choice.casefold() for choice in choices]  # "-150 mg" and "+150 mg" share a key.
    if cell.casefold() in exact:
        return exact.index(cell.casefold())
    if re.fullmatch(r"[0-9]{1,6}([.,]0+)?", cell):
        if (index := float(cell.replace(",", "."))) < len(choices):
            return index
    elif keys.count(key(cell)) == 1:
        return keys.index(key(cell))
    raise unknown("value", cell, choices)


def _day(cell: str) -> str:
    return _TIME.sub("", unicodedata.normalize("NFKC", cell).lower())


def date_order(cells: Iterable[str]) -> str | None:
    """Whether a column's dates prove day or month first; None if they prove neither, or both."""
    orders = set()
    for cell in cells:
        if (parts := _YEAR_LAST.fullmatch(_day(cell))) and len(parts[3]) == 4:
            orders |= {order for i, order in enumerate(DATE_ORDERS, 1) if int(parts[i]) > 12}
    return orders.pop() if len(orders) == 1 else None


def read_date(cell: str, order: str | None) -> float:
    """A date as its ordinal; a time of day is dropped."""
    text = _day(cell)
    if parts := _YEAR_FIRST.fullmatch(text) or re.fullmatch(r"([12]\d{3})(\d\d)(\d\d)", text):
        year, month, day = map(int, parts.groups())
    elif parts := _YEAR_LAST.fullmatch(text):
        day, month, year = map(int, parts.groups())
        if order is None and (day != month or year < 100):
            raise InputError(
                f"the date {cell!r} is ambiguous; write dates as YYYY-MM-DD, or give "
                "--date-order dmy or mdy"
            )
        day, month = (month, day) if order == "mdy" else (day, month)
        year += 2000 * (year < 100)
    else:
        return _spelled_date(cell, text)
    try:
        return datetime.date(year, month, day).toordinal()
    except ValueError as error:
        raise InputError(f"{cell!r} is not a date: {error}") from error


def _spelled_date(cell: str, text: str) -> float:
    words = re.sub(r"(?<=[0-9])(st|nd|rd|th)\b|(?<=\bsep)t\b|\bof\b", "", text)
    words = " ".join(re.findall(r"[0-9]+|[^\W0-9]+", words))
    # Only whole layouts will do: a lenient parser reads "5-6 March 2024" as a day in 2005.
    for layout in _SPELLED:
        try:
            return datetime.datetime.strptime(words, layout).toordinal()
        except ValueError:
            continue
    raise InputError(f"{cell!r} is not a date; write dates as YYYY-MM-DD")
