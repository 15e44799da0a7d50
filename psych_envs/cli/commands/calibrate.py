"""`psych-envs calibrate`."""

from typing import Annotated

import typer

from psych_envs.cli.options import Env, Json
from psych_envs.cli.output import progress_bar, show


def command(
    env: Env,
    patients: Annotated[int | None, typer.Option(help="How many each simulation takes.")] = None,
    as_json: Json = False,
) -> None:
    """Refit the constants that a paper leaves out, and show them beside the shipped values."""
    from psych_envs.studies.calibrate import calibrate
    from psych_envs.studies.tables import calibration_tables

    with progress_bar("Fitting") as advance:
        document = calibrate(env, patients, advance)
    show(as_json, document, calibration_tables(document))
