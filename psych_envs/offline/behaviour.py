"""A behaviour policy: any policy's advice, exploration, and perhaps a pull from a hidden trait."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit

from psych_envs.core.errors import InputError, number, unknown
from psych_envs.core.fields import Array
from psych_envs.engine.actions import checked_actions
from psych_envs.engine.batch import Engine, spread_seed
from psych_envs.engine.config import Config
from psych_envs.evaluation.actors import RANDOM, Act, Actor, Choose
from psych_envs.evaluation.policies import actor_for
from psych_envs.evaluation.rollout import Columns, batches
from psych_envs.offline.episodes import chunk_episodes, record
from psych_envs.offline.exploration import BoxExploration, DiscreteExploration
from psych_envs.offline.features import Features

MAX_CONFOUNDING = 5
MIN_EXPLORATION = 1e-4  # A narrower normal would feel the rounding of actions to float32.
PILOT_SEED = 2**63
PILOT_PATIENTS = 16_384
PILOT_ROWS = 32_768


class Behaviour:
    """A policy that knows the probability of each action that it takes.

    Args:
        policy: As for `psych_envs.evaluate`.
        config: Where it acts.
        exploration: From 0, the policy itself, to 1, uniform actions.
        confounding: How strongly patients whose `trait` is above its mean lean toward high
            actions, and the rest toward low ones.
        trait: A trait that is not observed; by default the task's first hidden one.
    """

    def __init__(
        self,
        policy: Any,
        config: Config,
        exploration: float = 0.0,
        confounding: float = 0.0,
        trait: str | None = None,
    ) -> None:
        self.exploration = float(number("exploration", exploration, 0, 1))
        if self.exploration:
            number("exploration, unless it is 0,", exploration, MIN_EXPLORATION, 1)
        self.confounding = float(number("confounding", confounding, 0, MAX_CONFOUNDING))
        if trait is not None and not confounding:
            raise InputError(f"the trait {trait!r} has no effect unless confounding is above 0")
        self.trait = _unobserved_trait(config, trait) if confounding else None
        self.config, self._policy = config, actor_for(policy, config)
        self.name = self._policy.name
        if self._policy is RANDOM:  # Its own draws must count toward the probability.
            self.exploration = 1.0
        if confounding and not self.exploration:
            raise InputError("confounding tilts the exploration, so exploration must be above 0")
        kind = BoxExploration if config.task.continuous else DiscreteExploration
        self.noise = kind(len(config.task.actions), self.exploration, self.confounding)

    def advisor(self, engine: Engine, choose: Choose) -> Act:
        """The policy without exploration, for a new batch in which `choose` has the last word."""
        overruled, task = self._policy.start_overruled, self.config.task
        act = overruled(engine, choose) if overruled else self._policy.start(engine)

        def advise(obs: Array) -> Array:
            # A copy, since a policy that scales its input in place would spoil the record.
            advice = checked_actions(act(obs.copy()), task, (engine.size,))
            return advice.clip(-1, 1) if task.continuous else advice

        return advise

    def _exploring(self, engine: Engine, high: Array) -> Choose:
        return Choose(
            lambda advice: self.noise.draw(engine, advice, high),
            lambda: self.noise.singly(engine, high),
        )

    def actor(self) -> Actor:
        """This behaviour as evaluation takes it."""

        def start(engine: Engine) -> Act:
            choose = self._exploring(engine, self._high(engine))
            advise = self.advisor(engine, choose)
            return lambda obs: choose.together(advise(obs))

        return Actor(self.name, start)

    def episodes(self, engine: Engine, obs: Array) -> Columns:
        """Play a batch that has just been reset, and give each action's two probabilities."""
        columns, high = self._play(engine, obs)
        advice = columns.pop("advice")
        chance = functools.partial(self.noise.probability, columns["actions"], advice)
        true = observed = chance(high)
        if self.trait:
            belief = self._chance_of_high(_evidence(columns))
            observed = belief * chance(1) + (1 - belief) * chance(0)
        return columns | {"action_probabilities": true, "observed_probabilities": observed}

    def _play(self, engine: Engine, obs: Array) -> tuple[Columns, Array]:
        high = self._high(engine)
        columns = record(engine, obs, self.advisor, self._exploring(engine, high))
        return columns, high[columns["episodes"]]

    def _high(self, engine: Engine) -> Array:
        if self.trait is None:
            return np.zeros(engine.size, int)
        return (self._trait_of(engine) > self._trait_mean).astype(int)

    def _trait_of(self, engine: Engine) -> Array:
        assert self.trait is not None
        return self.config.task.layout.table(engine.state, [self.trait])[self.trait]

    @functools.cached_property
    def _trait_mean(self) -> float:
        engine = Engine(self.config, PILOT_PATIENTS)
        engine.reset(spread_seed(PILOT_SEED, PILOT_PATIENTS))
        values = self._trait_of(engine)
        if np.ptp(values) == 0:
            raise InputError(f"every patient has the same {self.trait}, so it cannot confound")
        return float(values.mean())

    @functools.cached_property
    def _chance_of_high(self) -> Callable[[Array], Array]:
        """What an observation tells of the trait. It has no closed form, so a pilot run fits it."""
        size = chunk_episodes(self.config)
        patients = min(8 * size, PILOT_PATIENTS)
        random, seen, sides = np.random.default_rng(0), [], []
        for _, engine, obs in batches(self.config, patients, PILOT_SEED, size=size):
            columns, high = self._play(engine, obs)
            kept = random.permutation(len(high))[: PILOT_ROWS * engine.size // patients]
            seen.append(_evidence(columns)[kept])
            sides.append(high[kept])
        return _logistic_fit(np.concatenate(seen), np.concatenate(sides))


def _evidence(columns: Columns) -> Array:
    """The observation, and a clock that tells the first steps apart: little is known by then."""
    return np.column_stack([columns["observations"], 1 / (1 + columns["steps"])])


def _logistic_fit(observations: Array, labels: Array) -> Callable[[Array], Array]:
    """Ridge logistic regression by Newton's method."""
    features = Features(observations)
    rows = features(observations)
    weights, ridge = np.zeros(features.size), 3 * np.eye(features.size)
    for _ in range(8):
        fitted = expit(rows @ weights)
        scaled = rows * np.sqrt(fitted * (1 - fitted))[:, None]
        slope = rows.T @ (labels - fitted) - ridge @ weights
        weights += np.linalg.solve(scaled.T @ scaled + ridge, slope)
    return lambda observations: expit(features(observations) @ weights)


def _unobserved_trait(config: Config, name: str | None) -> str:
    layout = config.task.layout
    traits = [trait for trait in layout.having("trait") if trait not in config.observed]
    if name in config.observed:
        raise InputError(f"{name} is observed, so it cannot confound; valid: {', '.join(traits)}")
    if not traits:
        raise InputError(f"{config.task.name} has no unobserved trait that could confound")
    if name is not None and name not in traits:
        raise unknown("unobserved trait", name, traits)
    return name or max(traits, key=lambda trait: layout.columns[trait].hidden)
