"""`psych-envs ope`."""

import contextlib
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from psych_envs.cli.options import POLICY_HELP, Json, imported, named_policy
from psych_envs.cli.output import show
from psych_envs.core.errors import InputError
from psych_envs.core.text import Table, estimate_text, figure_text

_PROPENSITIES = "true, or observed for those that leave out the hidden trait."
_ESTIMATOR = "Also run your own estimator; may be repeated."
_LABELS = {
    "ordinary_is": "Ordinary importance sampling",
    "weighted_is": "Weighted importance sampling",
    "per_decision_is": "Per-decision importance sampling",
    "fitted_q": "Fitted Q evaluation",
}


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
    show(as_json, result, _summary(result))


def _imported(name: str) -> Any:
    estimator = imported("estimator", name)
    if not callable(estimator):
        raise InputError(f"the estimator {name!r} is not callable; give it as module:callable")
    return estimator


def _summary(result: Mapping[str, Any]) -> list[str | Table]:
    truth, behaviour = result["true_value"], result["behaviour"]
    source = f"{result['patients']:,} new patients"
    if result["cohort"]:
        source = f"{result['patients']:,} new episodes of the cohort of {result['cohort']:,}"
    rows = [[f"True value, from {source}", estimate_text(truth), ""]]
    for name, estimate in result["estimates"].items():
        cells = ["withheld", ""]
        if name not in result["withheld"]:
            cells = [estimate_text(estimate), figure_text(estimate["mean"] - truth["mean"])]
        rows.append([_LABELS.get(name, name), *cells])
    rows.append(["The behaviour policy's own return", estimate_text(result["behaviour_value"]), ""])
    return [
        f"{result['policy']} (exploration {result['exploration']:g}) on {result['env']}, from "
        f"{result['episodes']:,} episodes of {behaviour['policy']} "
        f"(exploration {behaviour['exploration']:g}) with {result['propensities']} propensities",
        Table("", ["", "Return (95% interval)", "Error"], rows),
        f"\n{result['quantity']}",
        f"Effective sample size: {result['effective_sample_size']:,.0f} episodes",
        *result["warnings"],
    ]
