"""Copy a benchmark's standings into docs/leaderboard.md: `python docs/leaderboard.py DIR`."""

import re
import sys
from pathlib import Path

from psych_envs.core.text import Table, figure_text
from psych_envs.report import leaderboard_tables as tables
from psych_envs.report.results import load_results
from psych_envs.report.standings import Standings


def gaps(data: Standings) -> Table:
    """The baselines' returns beside the best agent's."""
    baselines, rows = ["random", "constant", "guideline", "oracle"], []
    for env in data["outcomes"]:
        ranked = tables.ranked(data, env)
        means = {row["agent"]: figure_text(row["return"]["mean"]) for row in ranked}
        best = next(row for row in ranked if row["seeds"])
        agent = f"{means[best['agent']]} ({best['agent']})"
        rows.append([env, *(means[n] for n in baselines), agent, f"{best['score']['mean']:.2f}"])
    return Table("", ["", *map(str.title, baselines), "Best agent", "Its score"], rows)


def realism(data: Standings) -> Table:
    """Each policy's return without realism, then at each level."""
    names = ["guideline", *dict.fromkeys(row["agent"] for row in data["rows"] if row["seeds"])]
    cells = {
        (row["env"], row["agent"]): " / ".join(
            figure_text(at["return"]["mean"]) for at in (row, *row["levels"].values())
        )
        for row in data["rows"]
    }
    rows = [[env, *(cells.get((env, name), "") for name in names)] for env in data["outcomes"]]
    return Table("", ["", *names], rows)


def without_times(table: Table) -> Table:
    """Training times depend on what else the machine was doing."""
    return Table(table.title, table.header[:-1], [row[:-1] for row in table.rows])


if __name__ == "__main__":
    standings = load_results(Path(sys.argv[1])).data
    each = (without_times(tables.standings_table(standings, env)) for env in standings["outcomes"])
    blocks = {
        "gaps": gaps(standings).markdown(),
        "overall": tables.overall_table(standings).markdown(),
        "realism": realism(standings).markdown(),
        "each": "\n\n".join(f"### {table.title}\n\n{table.markdown()}" for table in each),
    }
    page = Path(__file__).with_suffix(".md")
    pattern = re.compile(r"(<!-- standings: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
    text = pattern.sub(lambda m: f"{m[1]}{blocks[m[2]]}\n{m[3]}", page.read_text("utf-8"))
    page.write_text(text, encoding="utf-8")
