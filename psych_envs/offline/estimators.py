"""Estimators of a target policy's undiscounted return from another policy's episodes."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from psych_envs.core.fields import Array
from psych_envs.data.features import Features
from psych_envs.evaluation.intervals import Estimate, mean_interval, ratio_interval

RIDGE = 10.0
_BLOCK = 16_384


@dataclass(frozen=True)
class Logged:
    """All that an estimator may use. Each array has one row a transition, by episode and step.

    Attributes:
        episodes: The row's episode, from 0.
        steps: Its step, from 0.
        observations: Before the action.
        actions: As taken.
        rewards: As received.
        next_observations: After the action.
        terminals: The episode ended here.
        timeouts: It was cut short here.
        behaviour: The behaviour policy's probability (or density) of the action taken.
        target: The target policy's.
        target_distribution: The target's probability of every action; None for Box actions.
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


def _relative_weights(logged: Logged) -> Array:
    """Episode weights over the largest, since long episodes can make them all minute."""
    weights = logged.episode_weights
    return np.asarray(weights / (weights.max() or 1.0))


def effective_sample_size(logged: Logged) -> float:
    """Kish's: how many of the target's own episodes the weighted ones are worth."""
    weights = _relative_weights(logged)
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def ordinary_importance_sampling(logged: Logged) -> Estimate:
    """The mean of weight times return. Unbiased."""
    return mean_interval(logged.episode_weights * logged.returns)


def weighted_importance_sampling(logged: Logged) -> Estimate:
    """The weighted mean of returns. Consistent, and steadier than the ordinary kind."""
    weights = _relative_weights(logged)
    return ratio_interval(weights * logged.returns, weights)


def per_decision_importance_sampling(logged: Logged) -> Estimate:
    """Each reward is weighted only by the actions that came before it. Unbiased."""
    return mean_interval(np.bincount(logged.episodes, logged.weights * logged.rewards))


def fitted_q_evaluation(logged: Logged) -> float:
    """Regress each step's action values on the observation, from the last step back.

    It uses no propensities, and assumes that the observation and step hold all that matters. Its
    error is mostly bias, which no interval over patients would show, so it gives none.
    """
    assert logged.target_distribution is not None
    features, choices = Features(logged.observations), logged.target_distribution.shape[1]
    values = np.zeros(logged.episodes[-1] + 1)  # Each episode's, from the following step on.
    for rows in reversed(logged.rows_by_step):
        goals = logged.rewards[rows] + values[logged.episodes[rows]]
        centre = goals.mean()  # What the ridge shrinks toward, and an untried action is worth.
        weights = np.empty((features.size, choices))
        for action in range(choices):
            taken = logged.actions[rows] == action
            weights[:, action] = _ridge_fit(
                features, logged.observations[rows[taken]], goals[taken] - centre
            )
        for block in np.split(rows, range(_BLOCK, len(rows), _BLOCK)):
            fitted = centre + features(logged.observations[block]) @ weights
            fitted = fitted.clip(goals.min(), goals.max())
            values[logged.episodes[block]] = (fitted * logged.target_distribution[block]).sum(1)
    return float(values.mean())


def _ridge_fit(features: Features, observations: Array, goals: Array) -> Array:
    gram, moments = RIDGE * np.eye(features.size), np.zeros(features.size)
    for start in range(0, len(goals), _BLOCK):
        rows = features(observations[start : start + _BLOCK])
        gram += rows.T @ rows
        moments += goals[start : start + _BLOCK] @ rows
    return np.linalg.solve(gram, moments)


IMPORTANCE_SAMPLING: dict[str, Estimator] = {
    "ordinary_is": ordinary_importance_sampling,
    "weighted_is": weighted_importance_sampling,
    "per_decision_is": per_decision_importance_sampling,
}
