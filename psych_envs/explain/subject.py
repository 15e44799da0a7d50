"""A policy under study: what it would do at any observation, and the visits that it meets."""

import functools
from typing import Any

import numpy as np

from psych_envs.core.config import MAX_SEED
from psych_envs.core.engine import Engine
from psych_envs.core.errors import InputError, count
from psych_envs.core.fields import Array
from psych_envs.evaluation.policies import actor_for, asker_for, config_for
from psych_envs.evaluation.rollout import batches, play

PATIENTS, VISITS = 400, 2000
"""How many patients are simulated, and how many of their visits are kept as the reference."""


class Subject:
    """A policy with its environment. Every explanation starts from one.

    Args:
        policy: From `load_policy`, or any SB3-style policy or function of the observation.
        env_id: Its environment; by default the one that a run was trained in.
        seed: Names the reference patients and every random draw of an explanation.
        kwargs: Keywords of `gym.make`.

    Attributes:
        names: The observed fields, in order.
        fields: Their declarations.
    """

    def __init__(self, policy: Any, env_id: str | None = None, seed: int = 0, **kwargs: Any):
        self.policy, self.seed = policy, count("seed", seed, MAX_SEED, 0)
        self.run: Any = getattr(policy, "run", None)
        self.env_id: str = env_id or getattr(self.run, "env_id", "")
        if not self.env_id:
            raise InputError("name the environment: only a policy from load_policy knows its own")
        self.config = config_for(policy, self.env_id, **({"split": "test"} | kwargs))
        self.task = self.config.task
        self.asker = asker_for(policy, self.config)
        self.actor = actor_for(policy, self.config)
        self.engine = Engine(self.config, 1)
        self.names, self.fields = list(self.config.observed), list(self.config.observed.values())

    def actions(self, obs: Array) -> Array:
        """The action for each row; continuous ones are held to [-1, 1], as the environment does."""
        actions = self.asker.after(np.asarray(obs, np.float32)[None], np.ones(len(obs), int))
        return (
            np.clip(actions, -1, 1).astype(float) if self.task.continuous else actions.astype(int)
        )

    def words(self, action: int | list[float]) -> str:
        """An action as text."""
        if isinstance(action, int):
            return self.task.actions[action]
        parts = zip(self.task.actions, action, strict=True)
        return ", ".join(f"{name.replace('_', ' ')} {size:+z.2f}" for name, size in parts)

    def ask(self, method: str, obs: Array) -> Array | None:
        """The policy's `action_values`, `action_probabilities` or `attention`, if it has them."""
        answer = getattr(self.policy, method, lambda obs: None)(np.asarray(obs, np.float32))
        return None if answer is None else np.asarray(answer, float)

    def preferences(self, obs: Array) -> tuple[str, Array] | None:
        """How the policy rates each discrete action: ("value" or "probability", one row each)."""
        for kind, method in (("value", "action_values"), ("probability", "action_probabilities")):
            if (ratings := self.ask(method, obs)) is not None:
                return kind, ratings
        return None

    def clinical(self, obs: Array) -> Array:
        """Observations in clinical units."""
        values: Array = obs * self.config.divisors
        return values

    @functools.cached_property
    def visits(self) -> Array:
        """Observations drawn evenly from the visits of simulated patients under this policy."""
        _, engine, first = next(batches(self.config, PATIENTS, self.seed))
        met = np.concatenate([step.obs[step.active] for step in play(engine, first, self.actor)])
        return met[np.random.default_rng(self.seed).permutation(len(met))[:VISITS]]

    @functools.cached_property
    def is_whole(self) -> Array:
        """Which fields are counts, categories or flags."""
        flags = np.isin(self.visits, (0, 1)).all(axis=0)
        return np.logical_or(flags, [field.whole or bool(field.choices) for field in self.fields])
