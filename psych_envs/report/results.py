"""A results folder: `results.json` and the tables beside it. Pages are drawn from these alone."""

import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from psych_envs.core.errors import InputError
from psych_envs.core.files import read_json, whole_or_absent, write_json
from psych_envs.core.text import spreadsheet_text

FORMAT, VERSION = "results", 2
"""Version 1 did not mark its tables' text, and lacks the list of text columns."""


@dataclass(frozen=True)
class Results:
    """What a command found.

    Attributes:
        kind: The kind of results, which decides the page that draws them.
        data: What the command's `--json` prints; its type depends on the kind.
        tables: Longer data, each stored as `tables/<name>.csv.gz` without its index.
    """

    kind: str
    data: Any
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


def _text_columns(table: pd.DataFrame) -> list[str]:
    return [name for name, cells in table.items() if pd.api.types.infer_dtype(cells) == "string"]


def save_results(folder: Path, results: Results) -> None:
    """Store the tables first, so that a folder with `results.json` is always complete."""
    texts = {name: _text_columns(table) for name, table in results.tables.items()}
    for name, table in results.tables.items():
        marked = {c: table[c].map(spreadsheet_text, na_action="ignore") for c in texts[name]}
        with whole_or_absent(folder / "tables" / f"{name}.csv.gz") as partial:
            table.assign(**marked).to_csv(
                partial, index=False, compression={"method": "gzip", "compresslevel": 1}
            )
    document = {"kind": results.kind, "tables": list(texts), "text": texts, "data": results.data}
    write_json(folder / "results.json", FORMAT, VERSION, document)


def _read_table(path: Path, texts: list[str]) -> pd.DataFrame:
    table = pd.read_csv(
        path,
        dtype=dict.fromkeys(texts, str),
        keep_default_na=False,
        na_values=[""],
    )
    return table.assign(**{name: table[name].str.removeprefix("'") for name in texts})


def load_results(folder: Path) -> Results:
    """Read what `save_results` stored."""
    document = read_json(folder / "results.json", FORMAT, VERSION)
    texts = document.get("text", {})
    try:
        tables = {
            name: _read_table(folder / "tables" / f"{name}.csv.gz", texts.get(name, []))
            for name in document["tables"]
        }
        return Results(document["kind"], document["data"], tables)
    except (OSError, EOFError, KeyError, ValueError, zlib.error) as error:
        raise InputError(f"the results in {folder} are damaged: {error}") from error
