"""`psych-envs report`."""

from pathlib import Path
from typing import Annotated

import typer

from psych_envs.cli.options import Json
from psych_envs.cli.output import show
from psych_envs.cli.pages import draw


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where a command stored results.")],
    as_json: Json = False,
) -> None:
    """Draw a folder's page and figures again from its stored results."""
    path = draw(folder)
    show(as_json, {"report": path}, [f"Report: {path}"])
