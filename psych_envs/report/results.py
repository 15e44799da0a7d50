"""A results folder: `results.json` and the tables beside it. Pages are drawn from these alone."""

import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from psych_envs.core.errors import InputError
from psych_envs.core.files import read_json, whole_or_absent, write_json

FORMAT, VERSION = "results", 1


@dataclass(frozen=True)
class Results:
    """What a command found.

    Attributes:
        kind: The module of `psych_envs.report.pages` that draws it.
        data: Plain JSON values; what the command's `--json` prints.
        tables: Longer data, each stored as `tables/<name>.csv.gz` without its index.
    """

    kind: str
    data: dict[str, Any]
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


def save_results(folder: Path, results: Results) -> None:
    """Store the tables, and last of all the file that marks them whole."""
    for name, table in results.tables.items():
        with whole_or_absent(folder / "tables" / f"{name}.csv.gz") as partial:
            table.to_csv(partial, index=False, compression={"method": "gzip", "compresslevel": 1})
    document = {"kind": results.kind, "tables": list(results.tables), "data": results.data}
    write_json(folder / "results.json", FORMAT, VERSION, document)


def load_results(folder: Path) -> Results:
    """Read what `save_results` stored."""
    document = read_json(folder / "results.json", FORMAT, VERSION)
    try:
        tables = {
            name: pd.read_csv(
                folder / "tables" / f"{name}.csv.gz", keep_default_na=False, na_values=[""]
            )
            for name in document["tables"]
        }
        return Results(document["kind"], document["data"], tables)
    except (OSError, EOFError, KeyError, ValueError, zlib.error) as error:
        raise InputError(f"the results in {folder} are damaged: {error}") from error
