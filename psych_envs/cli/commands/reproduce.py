"""`psych-envs reproduce`."""

from typing import Annotated

import typer

from psych_envs.cli.options import Json, Out
from psych_envs.cli.output import progress_bar, show
from psych_envs.cli.pages import publish


def command(
    target: Annotated[
        str, typer.Argument(metavar="ENV|FILE.toml", help="A paper's environment, or a protocol.")
    ],
    out: Out,
    quick: Annotated[
        bool, typer.Option("--quick", help="Fewer seeds and less training, to see that it works.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Run a paper's own agent and protocol; write its table beside ours, and its figures."""
    from psych_envs.studies.reproduce import reproduce
    from psych_envs.studies.tables import agreement_tables, policy_tables, verdict

    with progress_bar(f"Reproducing {target}") as on_progress:
        results = reproduce(target, out, quick, on_progress)
        data = results.data | {"report": publish(out, results)}
    blocks = [*agreement_tables(data), *policy_tables(data)]
    show(as_json, data, [*blocks, f"\n{verdict(data)}", f"Report: {data['report']}"])
