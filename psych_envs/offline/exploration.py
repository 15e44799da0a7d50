"""Random departures from a policy's advice, with the exact probability of each action.

`high` says of each patient whether their hidden trait is above its mean. `lean` is how strongly
that draws them toward high actions, and the others toward low ones.
"""

import math
from bisect import bisect_left
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from psych_envs.core.fields import Array
from psych_envs.engine.batch import Engine
from psych_envs.evaluation.actors import ChooseOne


def _all_uniforms(engine: Engine, width: int) -> Array:
    """By patient and step, what `policy_uniforms(width)` will give a batch that was just reset."""
    return engine.policy_uniforms(engine.config.steps * width).reshape(engine.size, -1, width)


class DiscreteExploration:
    """Epsilon-greedy, with each action's odds then multiplied by exp(±lean × its position).

    Positions run evenly from -1 for the first action to 1 for the last.
    """

    def __init__(self, size: int, rate: float, lean: float) -> None:
        plain = (1 - rate) * np.eye(size) + rate / size
        odds = plain * np.exp(np.multiply.outer([-lean, lean], np.linspace(-1, 1, size)))[:, None]
        self._table = odds / odds.sum(axis=2, keepdims=True)
        self._edges = self._table.cumsum(axis=2)[:, :, :-1]

    def draw(self, engine: Engine, advice: Array, high: Array) -> Array:
        """An action for each patient."""
        return np.asarray((engine.policy_uniforms(1) > self._edges[high, advice]).sum(axis=1))

    def singly(self, engine: Engine, high: Array) -> ChooseOne:
        """`draw` for one patient at a time."""
        uniform, edges, sides = _all_uniforms(engine, 1).item, self._edges.tolist(), high.tolist()
        return lambda place, step, advice: bisect_left(
            edges[sides[place]][advice], uniform(place, step, 0)
        )

    def probability(self, actions: Array, advice: Array, high: Array | int) -> Array:
        """The chance that `draw` gives `actions`."""
        return np.asarray(self._table[high, advice, actions])


class BoxExploration:
    """Uniform with chance `rate`, else normal about the advice with SD `rate`, cut to [-1, 1].

    The draw then moves by ±lean on the log-odds scale of its range, so it never needs clipping.
    """

    def __init__(self, size: int, rate: float, lean: float) -> None:
        self._size, self._rate = size, rate
        self._pull = np.tanh(np.array([[-lean], [lean]]) / 2)

    def draw(self, engine: Engine, advice: Array, high: Array) -> Array:
        """An action for each patient, in the action space's precision so that it replays."""
        if self._rate == 0:
            return advice.astype(np.float32)
        uniforms = engine.policy_uniforms(1 + self._size)
        anywhere, uniforms = uniforms[:, :1] < self._rate, uniforms[:, 1:]
        plain = np.where(anywhere, 2 * uniforms - 1, self._near(advice, uniforms))
        return np.asarray(_pulled(plain.clip(-1, 1), self._pull[high]), np.float32)

    def singly(self, engine: Engine, high: Array) -> ChooseOne:
        """`draw` for one patient at a time. It takes advice that is outside the range too."""
        draws, pulls = _all_uniforms(engine, 1 + self._size), self._pull[high, 0].tolist()

        def choose(place: int, step: int, advice: list[float]) -> Array:
            if self._rate == 0:
                return np.array([_held(wish) for wish in advice], np.float32)
            coin, *uniforms = draws[place, step].tolist()
            plain = (
                2 * uniform - 1 if coin < self._rate else self._near(_held(wish), uniform)
                for wish, uniform in zip(advice, uniforms, strict=True)
            )
            return np.array([_pulled(_held(value), pulls[place]) for value in plain], np.float32)

        return choose

    def probability(self, actions: Array, advice: Array, high: Array | int) -> Array:
        """The joint density of `draw` at `actions`; 1 without exploration, where there is none."""
        if self._rate == 0:
            return np.ones(len(actions))
        pull = self._pull[high]
        plain = _pulled(actions, -pull)
        stretch = (1 - pull**2) / (1 - actions * pull) ** 2
        area = self._rate * math.sqrt(2 * math.pi) * self._window(advice)[1]
        near = np.exp(-0.5 * ((plain - advice) / self._rate) ** 2) / area
        mixed = (1 - self._rate) * near.prod(axis=1) + self._rate * 0.5**self._size
        return np.asarray(mixed * stretch.prod(axis=1))

    def _near(self, advice: Any, uniform: Any) -> Any:
        """The truncated normal's quantile, of arrays or of plain numbers."""
        below, inside = self._window(advice)
        return advice + self._rate * ndtri(below + inside * uniform)

    def _window(self, advice: Any) -> tuple[Any, Any]:
        """The normal's mass below the action range, and inside it."""
        below = ndtr((-1 - advice) / self._rate)
        return below, ndtr((1 - advice) / self._rate) - below


def _held(value: float) -> float:
    return -1.0 if value < -1 else 1.0 if value > 1 else value


def _pulled(plain: Any, pull: Any) -> Any:
    return (plain + pull) / (1 + plain * pull)
