"""`psych-envs ope`."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from psych_envs.cli.options import POLICY_HELP, Json, imported, named_policy
from psych_envs.cli.output import show
from psych_envs.core.errors import InputError

_PROPENSITIES = "true, or observed for those that leave out the hidden trait."
_ESTIMATOR = "Also run your own estimator; may be repeated."


def command(
    dataset: Annotated[Path, typer.Argument(help="What `psych-envs dataset` wrote.")],
    policy: Annotated[str, typer.Option(help=POLICY_HELP)],
    exploration: Annotated[float, typer.Option(help="Add exploration to the policy.")] = 0.0,
    propensities: Annotated[str, typer.Option(help=_PROPENSITIES)] = "true",
    estimator: Annotated[
        list[str] | None, typer.Option(metavar="MODULE:CALLABLE", help=_ESTIMATOR)
    ] = None,
    patients: Annotated[int, typer.Option(help="New patients for the true value.")] = 20_000,
    as_json: Json = False,
) -> None:
    """Estimate a policy's return from a dataset, beside the simulator's true value."""
    from psych_envs.offline.evaluate import evaluate_offline

    with contextlib.redirect_stdout(sys.stderr):
        result = evaluate_offline(
            named_policy(policy),
            dataset,
            exploration=exploration,
            propensities=propensities,
            estimators={name: _imported(name) for name in estimator or ()},
            patients=patients,
        )
    show(as_json, result, result.blocks())


def _imported(name: str) -> Any:
    estimator = imported("estimator", name)
    if not callable(estimator):
        raise InputError(f"the estimator {name!r} is not callable; give it as module:callable")
    return estimator
