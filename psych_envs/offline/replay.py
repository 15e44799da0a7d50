"""Building the estimators' input from a dataset and a target policy."""

import numpy as np

from psych_envs.core.errors import InputError, unknown
from psych_envs.core.fields import Array
from psych_envs.engine.batch import Engine
from psych_envs.evaluation.actors import Choose
from psych_envs.evaluation.rollout import admissions
from psych_envs.offline.behaviour import Behaviour
from psych_envs.offline.datasets import Dataset
from psych_envs.offline.episodes import chunk_episodes, record
from psych_envs.offline.estimators import Logged

PROPENSITIES = {"true": "action_probabilities", "observed": "observed_probabilities"}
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
    behaviour = arrays[PROPENSITIES[propensities]]
    if not (valid := np.isfinite(behaviour) & (behaviour > 0)).all():
        row = valid.argmin()
        raise InputError(
            f"a logged probability must be above 0, but row {row} has {behaviour[row]}"
        )
    advice, distribution = _advice(target, dataset), None
    if not task.continuous:
        every_action = np.arange(len(task.actions))
        distribution = target.noise.probability(every_action, advice[:, None], 0)
    return Logged(
        **{name: arrays[name] for name in (*_COPIED, "terminals", "timeouts")},
        behaviour=behaviour,
        target=target.noise.probability(arrays["actions"], advice, 0),
        target_distribution=distribution,
        patients=target.config.patient_numbers(arrays["episodes"][-1] + 1),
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
