"""Evaluating a policy on held-out patients."""

import contextlib
from typing import Any

from psych_envs.core.errors import InputError, count
from psych_envs.engine.config import MAX_SEED, Config
from psych_envs.evaluation.baselines import baseline_columns
from psych_envs.evaluation.policies import actor_for, config_for, sampling_seeded
from psych_envs.evaluation.rehearsal import Wrapper
from psych_envs.evaluation.result import Evaluation
from psych_envs.evaluation.rollout import rollout


def evaluate(
    policy: Any,
    env_id: str,
    patients: int = 2000,
    seed: int = 0,
    *,
    split: str = "test",
    deterministic: bool = True,
    wrapper: Wrapper | None = None,
    **kwargs: Any,
) -> Evaluation:
    """Run `policy` on held-out patients.

    Args:
        policy: "random", "constant", "guideline" or "oracle"; an object with SB3's `predict`; or
            a function from an observation to an action.
        env_id: A registered id.
        patients: How many.
        seed: Names the patients and their luck, which are the same for every policy.
        split: "test" to report a result, "validation" to tune.
        deterministic: False lets a model sample its actions, repeatably for one `seed`.
        wrapper: From an env, that env in the Gymnasium wrappers that the policy was trained under.
        kwargs: As for `gym.make`.
    """
    if not isinstance(deterministic, bool):
        raise InputError(f"deterministic must be True or False, got {deterministic!r}")
    if not (wrapper is None or callable(wrapper)):
        raise InputError(
            f"wrapper must be a function from an env to a wrapped env, got {wrapper!r}"
        )
    config = config_for(policy, env_id, split=split, **kwargs)
    return evaluate_in(config, policy, env_id, patients, seed, deterministic, wrapper)


def evaluate_in(
    config: Config,
    policy: Any,
    env_id: str,
    patients: int,
    seed: int,
    deterministic: bool = True,
    wrapper: Wrapper | None = None,
) -> Evaluation:
    """`evaluate` in exactly this configuration, whatever a run was trained with."""
    if isinstance(policy, str) and wrapper is None:
        name, columns = policy, baseline_columns(policy, config, patients, seed)
    else:
        actor = actor_for(policy, config, deterministic, wrapper)
        sampling = sampling_seeded(count("seed", seed, MAX_SEED, 0))
        with contextlib.nullcontext() if deterministic else sampling:
            name, columns = actor.name, rollout(actor, config, patients, seed)
    return Evaluation(env_id, name, config, seed, deterministic, columns)
