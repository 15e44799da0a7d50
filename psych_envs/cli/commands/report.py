"""`psych-envs report`."""

from pathlib import Path
from typing import Annotated

import typer

from psych_envs.cli.options import Json
from psych_envs.cli.output import show


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where a command stored results.")],
    as_json: Json = False,
) -> None:
    """Draw a folder's page and figures again from its stored results."""
    from psych_envs.report.page import draw

    path = draw(folder)
    show(as_json, {"report": path}, [f"Report: {path}"])
