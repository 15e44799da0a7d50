"""One calling convention for every kind of policy."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from psych_envs.core.engine import Engine
from psych_envs.core.errors import InputError
from psych_envs.core.fields import Array

Act = Callable[[Array], Array]
"""From a batch's observations, its actions."""


@dataclass(frozen=True)
class Actor:
    """A policy as rollouts use it.

    Attributes:
        name: For tables.
        start: Given an engine that has just been reset, the function that acts on that batch.
    """

    name: str
    start: Callable[[Engine], Act]


def _start_random(engine: Engine) -> Act:
    size = len(engine.config.task.actions)
    if engine.config.task.continuous:
        return lambda obs: 2 * engine.policy_uniforms(size) - 1
    return lambda obs: (engine.policy_uniforms(1)[:, 0] * size).astype(np.int64)


RANDOM = Actor("random", _start_random)
GUIDELINE = Actor("guideline", lambda engine: lambda obs: engine.guideline_actions())


def always(action: Any, name: str = "constant") -> Actor:
    """The policy that gives every patient `action` at every step."""

    def start(engine: Engine) -> Act:
        actions = np.repeat(np.asarray(action)[None], engine.size, axis=0)
        return lambda obs: actions

    return Actor(name, start)


def from_user(policy: Any) -> Actor:
    """Adapt an object with SB3's `predict`, or a function from an observation to an action."""
    if getattr(policy, "__name__", "") == "predict":
        policy = getattr(policy, "__self__", policy)
    if hasattr(policy, "predict"):
        name = getattr(policy, "name", type(policy).__name__)
        return Actor(name, lambda engine: _predicting(policy))
    if callable(policy):
        name = getattr(policy, "__name__", type(policy).__name__)
        return Actor(name, lambda engine: calling(policy, engine.config.task.continuous))
    raise InputError(f"a policy must be callable or have a predict method, got {policy!r}")


def _as_trained(policy: Any) -> Callable[[Array], Array]:
    """What an SB3 model's `VecNormalize` did to its observations in training, if it had one."""
    normaliser = getattr(policy, "get_vec_normalize_env", lambda: None)()
    if normaliser is not None:
        return normaliser.normalize_obs  # type: ignore[no-any-return]
    # A saved model leaves its normaliser behind, but keeps the last observations that it saw.
    if getattr(policy, "_last_original_obs", None) is not None:
        space, last = policy.observation_space, policy._last_obs
        if last is None or ((last < space.low) | (last > space.high)).any():
            raise InputError(
                "this model was trained under VecNormalize; load it with "
                "env=VecNormalize.load(...), so that it gets the observations that it knows"
            )
    return lambda obs: obs


def _predicting(policy: Any) -> Act:
    as_trained = _as_trained(policy)
    accepted = inspect.signature(policy.predict).parameters
    state, first = None, True

    def act(obs: Array) -> Array:
        nonlocal state, first
        offered = {"deterministic": True, "state": state, "episode_start": np.full(len(obs), first)}
        if not any(p.kind is p.VAR_KEYWORD for p in accepted.values()):
            offered = {name: value for name, value in offered.items() if name in accepted}
        answer = policy.predict(as_trained(obs), **offered)
        actions, state = answer if isinstance(answer, tuple) else (answer, None)
        first = False
        return np.asarray(actions)

    return act


def calling(function: Callable[[Array], Any], continuous: bool) -> Act:
    """Call `function` on each observation, or on the whole batch if it cannot take just one.

    One observation is tried first: on a batch, `obs[5]` would silently pick a patient, not a field.
    """
    takes_one: bool | None = None

    def act(obs: Array) -> Array:
        nonlocal takes_one
        if takes_one is None:
            try:
                takes_one = np.ndim(function(obs[0].copy())) == int(continuous)
            except (IndexError, ValueError, RuntimeError):
                takes_one = False
        return np.asarray([function(row) for row in obs] if takes_one else function(obs))

    return act
