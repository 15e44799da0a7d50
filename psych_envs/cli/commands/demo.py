"""`psych-envs demo`."""

import itertools
from pathlib import Path
from typing import Annotated

import typer

from psych_envs.cli.options import Json
from psych_envs.cli.output import progress_bar, quoted, show
from psych_envs.cli.pages import publish
from psych_envs.core.text import DISCLAIMER


def command(
    out: Annotated[Path | None, typer.Option(help="By default a new folder under runs/.")] = None,
    as_json: Json = False,
) -> None:
    """Train an agent, compare it with the baselines, and write a report."""
    names = (Path("runs", f"demo-{n}" if n > 1 else "demo") for n in itertools.count(1))
    out = out or next(name for name in names if not name.exists())
    with progress_bar("Baselines, training and evaluation") as on_progress:
        from psych_envs.benchmark.demo import run_demo
        from psych_envs.report.leaderboard_tables import standings_table

        results = run_demo(out, on_progress)
        report = publish(out, results)
    data = results.data
    closing = [
        f"\nReport: {report}",
        f"Training logs: tensorboard --logdir {quoted(data['run'])}",
        DISCLAIMER,
    ]
    tables = [standings_table(data, env) for env in data["outcomes"]]
    show(as_json, data | {"report": report}, [*tables, *closing])
