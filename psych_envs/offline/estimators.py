"""Estimators of a target policy's undiscounted return from another policy's episodes."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from psych_envs.core.fields import Array
from psych_envs.offline.features import Features
from psych_envs.stats.intervals import Estimate, mean_interval, ratio_interval

RIDGE = 10.0
_BLOCK = 16_384


@dataclass(frozen=True)
class Logged:
    """All that an estimator may use. Each array has one row a transition, by episode and step.

    Attributes:
        episodes: The row's episode, from 0.
        steps: Its step, from 0.
        observations: The observation before the action.
        actions: The action taken.
        rewards: The reward received.
        next_observations: The observation after the action.
        terminals: Whether the episode terminated here.
        timeouts: Whether it was truncated here.
        behaviour: The behaviour policy's probability (or density) of the action taken.
        target: The target policy's probability (or density) of the same action.
        target_distribution: The target's probability of every action; None for Box actions.
        patients: The patient of each episode if a fixed cohort is repeated, and otherwise None.
    """

    episodes: Array
    steps: Array
    observations: Array
    actions: Array
    rewards: Array
    next_observations: Array
    terminals: Array
    timeouts: Array
    behaviour: Array
    target: Array
    target_distribution: Array | None
    patients: Array | None = None

    @functools.cached_property
    def rows_by_step(self) -> list[Array]:
        """For each step, its rows."""
        order = np.argsort(self.steps, kind="stable")
        return np.split(order, np.bincount(self.steps).cumsum()[:-1])

    @functools.cached_property
    def weights(self) -> Array:
        """For each row, the product of target over behaviour up to and including its action."""
        weights: Array = self.target / self.behaviour
        for rows in self.rows_by_step[1:]:
            weights[rows] *= weights[rows - 1]
        return weights

    @property
    def episode_weights(self) -> Array:
        """Each episode's last weight."""
        return np.asarray(self.weights[self.terminals | self.timeouts])

    @property
    def returns(self) -> Array:
        """Each episode's total reward."""
        return np.bincount(self.episodes, self.rewards)


Estimator = Callable[[Logged], Estimate | float]
"""Gives a number, or a dict with `mean`, `low` and `high`."""


def _relative(weights: Array) -> Array:
    """Weights over the largest, since long episodes can make them all minute."""
    return np.asarray(weights / (weights.max() or 1.0))


def _kish(weights: Array) -> float:
    weights = _relative(weights)
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def effective_sample_size(logged: Logged) -> float:
    """Kish's effective sample size: how many unweighted episodes the weighted ones are worth."""
    return _kish(logged.episode_weights)


def effective_sizes_by_step(logged: Logged) -> Array:
    """The effective sample size at each step, among the episodes that reach it."""
    return np.array([_kish(logged.weights[rows]) for rows in logged.rows_by_step])


def ordinary_importance_sampling(logged: Logged) -> Estimate:
    """The mean of weight times return. Unbiased."""
    return mean_interval(logged.episode_weights * logged.returns, logged.patients)


def weighted_importance_sampling(logged: Logged) -> Estimate:
    """The weighted mean of returns. Consistent, and steadier than the ordinary kind."""
    weights = _relative(logged.episode_weights)
    return ratio_interval(weights * logged.returns, weights, logged.patients)


def per_decision_importance_sampling(logged: Logged) -> Estimate:
    """Each reward is weighted only by the actions that came before it. Unbiased."""
    returns = np.bincount(logged.episodes, logged.weights * logged.rewards)
    return mean_interval(returns, logged.patients)


class Fit(NamedTuple):
    """The target's fitted value, and each row's regression goal minus its fitted action value."""

    value: float
    residuals: Array


def fitted_q_evaluation(logged: Logged) -> Fit:
    """Regress each step's action values on the observation, from the last step back.

    It uses no propensities, and assumes that the observation and step hold all that matters. Its
    error is mostly bias, which no interval over patients would show, so it gives none.
    """
    assert logged.target_distribution is not None
    features, choices = Features(logged.observations), logged.target_distribution.shape[1]
    values = np.zeros(logged.episodes[-1] + 1)  # Each episode's, from the following step on.
    residuals = np.empty(len(logged.steps))
    for rows in reversed(logged.rows_by_step):
        residuals[rows] = goals = logged.rewards[rows] + values[logged.episodes[rows]]
        centre = goals.mean()  # What the ridge shrinks toward, and an untried action is worth.
        weights = np.zeros((features.size, choices))
        for action in np.flatnonzero(logged.target_distribution[rows].any(axis=0)):
            taken = logged.actions[rows] == action
            weights[:, action] = np.linalg.solve(
                *normal_equations(features, logged.observations[rows[taken]], goals[taken] - centre)
            )
        for block in blocks(rows):
            fitted = centre + features(logged.observations[block]) @ weights
            fitted = fitted.clip(goals.min(), goals.max())
            values[logged.episodes[block]] = (fitted * logged.target_distribution[block]).sum(1)
            residuals[block] -= fitted[np.arange(len(block)), logged.actions[block]]
    return Fit(float(values.mean()), residuals)


def blocks(rows: Array) -> list[Array]:
    """`rows` in pieces whose features take little memory."""
    return np.split(rows, range(_BLOCK, len(rows), _BLOCK))


def normal_equations(features: Features, observations: Array, goals: Array) -> tuple[Array, Array]:
    """The matrix and the right-hand side of a ridge regression."""
    gram, moments = RIDGE * np.eye(features.size), np.zeros(features.size)
    for some, their_goals in zip(blocks(observations), blocks(goals), strict=True):
        rows = features(some)
        gram += rows.T @ rows
        moments += their_goals @ rows
    return gram, moments


IMPORTANCE_SAMPLING: dict[str, Callable[[Logged], Estimate]] = {
    "ordinary_is": ordinary_importance_sampling,
    "weighted_is": weighted_importance_sampling,
    "per_decision_is": per_decision_importance_sampling,
}
