"""Estimating a policy's value from a dataset, and checking that against the simulator."""

from collections.abc import Mapping
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np

from psych_envs.core.config import MAX_SEED
from psych_envs.core.engine import MAX_PATIENTS, Engine
from psych_envs.core.errors import InputError, count, unknown
from psych_envs.core.fields import Array
from psych_envs.data.behaviour import Behaviour
from psych_envs.data.datasets import Dataset, read_dataset
from psych_envs.data.episodes import chunk_episodes, record
from psych_envs.evaluation.actors import Choose
from psych_envs.evaluation.intervals import Estimate, mean_interval, point
from psych_envs.evaluation.policies import config_for
from psych_envs.evaluation.rollout import admissions, rollout
from psych_envs.offline.estimators import (
    IMPORTANCE_SAMPLING,
    Estimator,
    Logged,
    effective_sample_size,
    fitted_q_evaluation,
)

PROPENSITIES = {"true": "action_probabilities", "observed": "observed_probabilities"}
FEW_EPISODES = 100
_COPIED = ("episodes", "steps", "observations", "actions", "rewards", "next_observations")


def logged_for(target: Behaviour, dataset: Dataset, propensities: str = "true") -> Logged:
    """The dataset with what `target` would have done at each row."""
    if propensities not in PROPENSITIES:
        raise unknown("propensities", propensities, PROPENSITIES)
    task, arrays = target.config.task, dataset.arrays
    if task.continuous and not (target.exploration and dataset.header["exploration"]):
        raise InputError(
            "importance sampling of continuous actions needs two densities, so both the dataset "
            "and the evaluated policy must have exploration above 0"
        )
    advice, distribution = _advice(target, dataset), None
    if not task.continuous:
        every_action = np.arange(len(task.actions))
        distribution = target.noise.probability(every_action, advice[:, None], 0)
    return Logged(
        **{name: arrays[name] for name in (*_COPIED, "terminals", "timeouts")},
        behaviour=arrays[PROPENSITIES[propensities]],
        target=target.noise.probability(arrays["actions"], advice, 0),
        target_distribution=distribution,
    )


def _advice(target: Behaviour, dataset: Dataset) -> Array:
    """Ask the target while the logged episodes are replayed.

    A recurrent policy needs the visits in order, and the guideline rule reads the whole chart.
    """
    arrays, advice = dataset.arrays, []
    starts = np.flatnonzero(arrays["steps"] == 0)
    edges = np.append(starts, len(arrays["steps"]))
    size = chunk_episodes(target.config)
    for first, engine, obs in admissions(target.config, arrays["seeds"][starts], size):
        own = edges[first : first + engine.size + 1]
        replay = record(engine, obs, target.advisor, _repeating(engine, arrays["actions"], own))
        rewards = arrays["rewards"][own[0] : own[-1]]
        if len(rewards) != len(replay["rewards"]) or not np.allclose(rewards, replay["rewards"]):
            raise InputError(
                "the dataset's actions do not reproduce its rewards: it was edited, or the "
                f"simulator has changed since psych_envs {dataset.header['psych_envs_version']}"
            )
        advice.append(replay["advice"])
    return np.concatenate(advice)


def _repeating(engine: Engine, actions: Array, edges: Array) -> Choose:
    """Take the logged actions, whose rows for each patient lie between two `edges`."""
    rows = np.minimum(edges[:-1, None] + np.arange(engine.config.steps + 1), edges[1:, None] - 1)
    taken, everyone = actions[rows], np.arange(engine.size)
    return Choose(
        lambda advice: taken[everyone, engine.state["step"].astype(int)],
        lambda: lambda place, step, advice: taken[place, step],
    )


def evaluate_offline(
    policy: Any,
    dataset: Dataset | str | PathLike[str],
    *,
    exploration: float = 0.0,
    propensities: str = "true",
    estimators: Mapping[str, Estimator] | None = None,
    patients: int = 20_000,
) -> dict[str, Any]:
    """Estimate the return of `policy` from logged episodes, and find the true one.

    Args:
        policy: The target, as for `psych_envs.evaluate`.
        dataset: From `read_dataset`, or its path.
        exploration: Evaluate the policy with this much exploration, as `write_dataset` adds it.
        propensities: "true", or "observed" for those that leave out the hidden trait.
        estimators: Your own by name, run after the built-in ones. Each takes a `Logged`.
        patients: How many new patients of the same population give the true value.

    Returns:
        The document of `psych-envs ope --json`.
    """
    count("patients", patients, MAX_PATIENTS)
    dataset = dataset if isinstance(dataset, Dataset) else read_dataset(dataset)
    header, config = dataset.header, dataset.config
    config_for(policy, header["env"])  # It refuses a run from another task.
    target = Behaviour(policy, config, exploration)
    logged = logged_for(target, dataset, propensities)
    fitted = {} if config.task.continuous else {"fitted_q": fitted_q_evaluation}
    estimates = {
        name: _as_estimate(name, estimator(logged))
        for name, estimator in {**IMPORTANCE_SAMPLING, **fitted, **(estimators or {})}.items()
    }
    # Another seed, so that the truth does not share the dataset's luck.
    returns = rollout(target.actor(), config, patients, MAX_SEED - header["seed"])["return"]
    sample_size = effective_sample_size(logged)
    return {
        "env": header["env"],
        "policy": target.name,
        "exploration": target.exploration,
        "behaviour": {
            key: header[key] for key in ("policy", "exploration", "confounding", "trait")
        },
        "episodes": header["episodes"],
        "propensities": propensities,
        "patients": patients,
        "true_value": mean_interval(returns),
        "behaviour_value": mean_interval(logged.returns),
        "estimates": estimates,
        "effective_sample_size": sample_size,
        "warnings": _warnings(header, propensities, sample_size),
    }


def _as_estimate(name: str, answer: Any) -> Estimate:
    if isinstance(answer, Real):
        return point(float(answer))
    if isinstance(answer, Mapping) and "mean" in answer:
        return {"mean": answer["mean"], "low": answer.get("low"), "high": answer.get("high")}
    raise InputError(f"the estimator {name} must give a number or a dict with 'mean': {answer!r}")


def _warnings(header: Mapping[str, Any], propensities: str, sample_size: float) -> list[str]:
    faults = {
        "The behaviour policy never explored, so no estimate for another policy holds.": (
            header["exploration"] == 0
        ),
        f"With an effective sample size under {FEW_EPISODES}, importance sampling and its "
        "intervals cannot be trusted.": sample_size < FEW_EPISODES,
        f"The actions depended on {header['trait']}, which these propensities leave out.": (
            header["trait"] and propensities == "observed"
        ),
    }
    return [text for text, applies in faults.items() if applies]
