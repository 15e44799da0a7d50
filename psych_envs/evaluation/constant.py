"""The best constant action, chosen on validation patients."""

import numpy as np

from psych_envs.core.fields import Array
from psych_envs.engine.batch import Engine, spread_seed
from psych_envs.engine.config import Config
from psych_envs.evaluation.actors import Actor
from psych_envs.evaluation.cache import cached
from psych_envs.evaluation.rollout import play

DISCRETE_PATIENTS = 4000
CONTINUOUS_PATIENTS = 200


def best_constant_action(config: Config) -> Array:
    """The action with the highest mean return when given at every step."""
    validation = config.but(split="validation")
    return cached(validation, "constant", lambda: _search(validation))


def _mean_returns(config: Config, candidates: Array, patients: int) -> Array:
    """Every candidate's mean return on the same patients."""
    engine = Engine(config, len(candidates) * patients)
    seeds = engine.in_cohort_order(spread_seed(0, patients))
    obs, _ = engine.reset(np.tile(seeds, len(candidates)))
    actions = np.repeat(candidates, patients, axis=0)
    steps = play(engine, obs, Actor("candidates", lambda engine: lambda obs: actions))
    means: Array = np.reshape(sum(step.rewards for step in steps), (-1, patients)).mean(axis=1)
    return means


def _search(config: Config) -> Array:
    size = len(config.task.actions)
    if not config.task.continuous:
        return np.array(_mean_returns(config, np.arange(size), DISCRETE_PATIENTS).argmax())
    from scipy.optimize import differential_evolution

    found = differential_evolution(
        lambda candidates: -_mean_returns(config, candidates.T, CONTINUOUS_PATIENTS),
        [(-1, 1)] * size,
        popsize=12,
        maxiter=100,
        tol=1e-4,
        rng=0,
        polish=False,  # Rewards have steps, so gradients mislead.
        vectorized=True,
        updating="deferred",
    )
    return np.asarray(found.x)
