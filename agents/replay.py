"""A replay buffer that works out n-step returns as transitions arrive."""

import numpy as np
import torch
from stable_baselines3.common.type_aliases import ReplayBufferSamples

from psych_envs.adapters.sb3 import Transitions
from psych_envs.core.compile import Builder
from psych_envs.core.fields import Array

# A row holds these four numbers, then the observation, then the one that its return leads to.
_ACTION, _RETURN, _DISCOUNT, _DONE, _OBS = range(5)


class Replay:
    """Gives the samples of SB3's `NStepReplayBuffer`, each from one row of a table.

    As there, a return stops short at the end of an episode and at the newest transition.

    Args:
        size: How many transitions are kept, rounded down to whole steps of the batch.
        n_envs: How many arrive at once.
        fields: The length of an observation.
        n_steps: The most rewards that a return adds up.
        gamma: The discount.
    """

    def __init__(self, size: int, n_envs: int, fields: int, n_steps: int, gamma: float) -> None:
        depth = max(size // n_envs, 1)
        self._table = np.zeros((depth, n_envs, _OBS + 2 * fields), np.float32)
        self._rows = self._table.reshape(depth * n_envs, -1)
        self._open = np.zeros(n_envs, np.int64)  # Each env's rows whose returns can still grow.
        self._n_steps, self._gamma = min(n_steps, depth), float(gamma)
        self._fields, self._steps = fields, 0

    def add(self, obs: Array, actions: Array, step: Transitions) -> None:
        """Store the `step` that followed `actions` in `obs`."""
        _write(
            *(self._table, self._steps, self._open, self._n_steps, self._gamma),
            *(obs, actions, step.rewards, step.dones, step.truncated, step.last_obs),
        )
        self._steps += 1

    def sample(self, batch_size: int, device: torch.device) -> ReplayBufferSamples:
        """Transitions drawn evenly, with replacement, by the generator that SB3 seeds."""
        filled = min(self._steps * len(self._open), len(self._rows))
        drawn = np.random.randint(filled, size=batch_size)  # noqa: NPY002
        rows = torch.from_numpy(self._rows.take(drawn, axis=0)).to(device)
        widths = [1] * _OBS + [self._fields] * 2
        actions, returns, discounts, dones, obs, last = rows.split_with_sizes(widths, dim=1)
        return ReplayBufferSamples(obs, actions, last, dones, returns, discounts)


@Builder().kernel
def _write(
    table: Array,
    now: int,
    still_open: Array,
    n_steps: int,
    gamma: float,
    obs: Array,
    actions: Array,
    rewards: Array,
    dones: Array,
    truncated: Array,
    last_obs: Array,
) -> None:
    n_envs, fields = obs.shape
    for env in range(n_envs):
        row = table[now % len(table), env]
        row[_ACTION], row[_RETURN], row[_DISCOUNT] = actions[env], 0.0, 1.0
        for field in range(fields):
            row[_OBS + field] = obs[env, field]
        growing = min(still_open[env] + 1, n_steps)
        for age in range(growing):
            row = table[(now - age) % len(table), env]
            row[_RETURN] += row[_DISCOUNT] * rewards[env]
            row[_DISCOUNT] *= gamma
            row[_DONE] = dones[env] and not truncated[env]
            for field in range(fields):
                row[_OBS + fields + field] = last_obs[env, field]
        still_open[env] = 0 if dones[env] else growing
