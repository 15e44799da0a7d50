"""Each patient's running totals of rewards and actions, added up without holding the GIL."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from psych_envs.core.compile import Builder, clip
from psych_envs.core.fields import Array
from psych_envs.engine.config import Config


@functools.cache
def _adder(continuous: bool) -> Callable[..., None]:
    @Builder().kernel
    def add(
        totals: Array, taken: Array, active: Array, actions: Array, rewards: Array, terms: Array
    ) -> None:
        for i in range(len(active)):
            totals[0, i] += rewards[i]
        for j in range(len(terms)):
            for i in range(len(active)):
                totals[j + 1, i] += terms[j, i] * active[i]
        for i in range(len(active)):
            if continuous:
                for j in range(len(taken)):
                    taken[j, i] += clip(actions[i, j], -1.0, 1.0) * active[i]
            else:
                taken[actions[i], i] += active[i]

    return add


class Tally:
    """The totals of a batch so far, with one column a patient.

    Attributes:
        returns: The sum of the rewards.
        terms: The sum of each term of the reward.
        taken: How often each action was taken, or the total of each entry of a continuous one.
    """

    def __init__(self, config: Config, size: int) -> None:
        task = config.task
        rows = {
            name: row for row, (name, f) in enumerate(config.shown.items()) if f.role == "reward"
        }
        self._rows = slice(min(rows.values()), max(rows.values()) + 1)
        self._add, self._type = _adder(task.continuous), np.float64 if task.continuous else np.int64
        self._totals = np.zeros((1 + len(rows), size))
        self.returns, self.terms = self._totals[0], dict(zip(rows, self._totals[1:], strict=True))
        self.taken = np.zeros((len(task.actions), size))

    def add(self, active: Array, actions: Any, rewards: Array, info: Array) -> None:
        """Count a step. The engine must have accepted its actions, since they index unchecked."""
        actions = np.ascontiguousarray(actions, self._type)
        self._add(self._totals, self.taken, active, actions, rewards, info[self._rows])
