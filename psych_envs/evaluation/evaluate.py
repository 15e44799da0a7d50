"""Evaluating a policy on held-out patients."""

import contextlib
import dataclasses
import functools
from typing import Any

from threadpoolctl import ThreadpoolController

from psych_envs.core.errors import InputError, count
from psych_envs.engine.config import MAX_SEED, Config
from psych_envs.evaluation.asking import owner_of
from psych_envs.evaluation.baselines import baseline_columns
from psych_envs.evaluation.policies import actor_for, config_for, sampling_seeded
from psych_envs.evaluation.rehearsal import Wrapper
from psych_envs.evaluation.result import Evaluation
from psych_envs.evaluation.rollout import rollout

_libraries = functools.cache(ThreadpoolController)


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
    """Run a policy on held-out patients, and return its results with 95% intervals.

    Args:
        policy: "random", "constant", "guideline" or "oracle"; an object with SB3's `predict`; or
            a function from an observation to an action.
        env_id: The id of a registered environment, such as "MoodStabilizer-v0".
        patients: How many patients to simulate, with one episode each.
        seed: The random seed. For one seed, every policy meets the same patients and noise.
        split: Which patients to use: "test" to report a result, or "validation" to tune.
        deterministic: If False, a model samples its actions. The same `seed` repeats them.
        wrapper: A function that puts an env in the Gymnasium wrappers used in training.
        kwargs: Keywords of `gym.make`, such as `horizon=12`.
    """
    if not isinstance(deterministic, bool):
        raise InputError(f"deterministic must be True or False, got {deterministic!r}")
    if not (wrapper is None or callable(wrapper)):
        raise InputError(
            f"wrapper must be a function from an env to a wrapped env, got {wrapper!r}"
        )
    config = config_for(policy, env_id, split=split, **kwargs)
    return evaluate_in(config, policy, env_id, patients, seed, deterministic, wrapper)


def _is_our_own(policy: Any) -> bool:
    """Whether it is from `load_policy`. A subclass, or a replaced `predict`, is the user's code."""
    owner = owner_of(policy)
    ours = type(owner).__module__.startswith("psych_envs.")
    return ours and "memoryless" in vars(type(owner)) and "predict" not in vars(owner)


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
        with contextlib.ExitStack() as stack:
            if not deterministic:
                stack.enter_context(sampling)
            elif wrapper is None and _is_our_own(policy):
                actor = dataclasses.replace(actor, thread_safe=True)
                stack.enter_context(_libraries().limit(limits=1, user_api="blas"))
            name, columns = actor.name, rollout(actor, config, patients, seed)
    return Evaluation(env_id, name, config, seed, deterministic, columns)
