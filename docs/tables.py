"""Fill the generated tables of the docs: `python docs/tables.py [PAGE ...]`.

A table stands between `<!-- table: KEY ENV -->` and `<!-- end -->`, where KEY names one of the
tables that `psych-envs describe ENV` prints.
"""

import re
import sys
from pathlib import Path

from psych_envs.catalog import configure
from psych_envs.report.description import describe, description_tables

_BLOCK = re.compile(r"(<!-- table: (\w+) (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def filled(text: str) -> str:
    """`text` with each table as the declarations now give it."""

    def table(block: re.Match[str]) -> str:
        tables = description_tables(describe(configure(block[3])))
        return f"{block[1]}{tables[block[2]].markdown()}\n{block[4]}"

    return _BLOCK.sub(table, text)


if __name__ == "__main__":
    for page in [Path(name) for name in sys.argv[1:]] or Path(__file__).parent.rglob("*.md"):
        page.write_text(filled(page.read_text(encoding="utf-8")), encoding="utf-8")
