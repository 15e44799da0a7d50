"""DQN and Double DQN for batches of environments."""

from typing import Any

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.type_aliases import ReplayBufferSamples
from torch import Tensor, nn

from psych_envs.core.fields import Array


class BatchDQN(DQN):
    """SB3's DQN with a coin flip for each env, and an `exploration_rate` that the trainer sets.

    SB3 flips one coin for the whole batch, so all envs explore or none.

    Args:
        target_update_episodes: Copy the target network after this many episodes,
        target_update_gradient_steps: or after this many updates, in place of SB3's transitions.
    """

    def __init__(
        self,
        *args: Any,
        target_update_episodes: int | None = None,
        target_update_gradient_steps: int | None = None,
        **kwargs: Any,
    ) -> None:
        self.target_update_episodes = target_update_episodes
        self.target_update_gradient_steps = target_update_gradient_steps
        self._target_copies = 0
        super().__init__(*args, **kwargs)

    def _on_step(self) -> None:
        if self.target_update_episodes:
            self._copy_target_if_due(self._episode_num // self.target_update_episodes)
        elif not self.target_update_gradient_steps:
            self._copy_target_if_due(self.num_timesteps // self.target_update_interval)

    def _copy_target_if_due(self, copies: int) -> None:
        if copies > self._target_copies:
            self._target_copies = copies
            with torch.no_grad():
                pairs = zip(self.q_net_target.parameters(), self.q_net.parameters(), strict=True)
                for target, online in pairs:
                    target.lerp_(online, self.tau)

    def _sample_action(
        self, learning_starts: int, action_noise: Any = None, n_envs: int = 1
    ) -> tuple[Array, Array]:
        # SB3 seeds NumPy's global generator, and samples its replay buffer from it too.
        actions = np.random.randint(self.q_net.action_space.n, size=n_envs)  # noqa: NPY002
        greedy = np.random.random(n_envs) >= self.exploration_rate  # noqa: NPY002
        if greedy.any():
            with torch.no_grad():
                values = _values(self.q_net, torch.as_tensor(self._last_obs, device=self.device))
            actions = np.where(greedy, values.argmax(dim=1).cpu().numpy(), actions)
        return actions, actions

    def next_values(self, next_observations: Tensor) -> Tensor:
        """The value of each next state: the target network's highest."""
        return _values(self.q_net_target, next_observations).amax(dim=1, keepdim=True)

    def targets(self, batch: ReplayBufferSamples) -> Tensor:
        """What the Q values of a batch should move toward."""
        discounts = self.gamma if batch.discounts is None else batch.discounts
        with torch.no_grad():
            future = self.next_values(batch.next_observations)
            return batch.rewards + (1 - batch.dones) * discounts * future

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        """SB3's update (Huber loss, clipped gradients), with `targets` as a hook."""
        assert self.replay_buffer is not None
        optimizer, weights = self.policy.optimizer, list(self.q_net.parameters())
        self._update_learning_rate(optimizer)
        for _ in range(gradient_steps):
            batch = self.replay_buffer.sample(batch_size, env=self._vec_normalize_env)
            chosen = _values(self.q_net, batch.observations).gather(1, batch.actions.long())
            loss = nn.functional.smooth_l1_loss(chosen, self.targets(batch))
            optimizer.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(weights, self.max_grad_norm, foreach=True)
            optimizer.step()
            self._n_updates += 1
            if self.target_update_gradient_steps:
                self._copy_target_if_due(self._n_updates // self.target_update_gradient_steps)
            self.logger.record_mean("train/loss", loss.item())
        self.logger.record("train/n_updates", self._n_updates)


class DoubleDQN(BatchDQN):
    """The online network picks the next action, and the target network scores it."""

    def next_values(self, next_observations: Tensor) -> Tensor:
        """The target network's value of the online network's choice."""
        best = _values(self.q_net, next_observations).argmax(dim=1, keepdim=True)
        return _values(self.q_net_target, next_observations).gather(1, best)


def _values(network: Any, observations: Tensor) -> Tensor:
    # Skips SB3's preprocessing, which does nothing to a float32 vector but take time.
    values: Tensor = network.q_net(network.features_extractor(observations))
    return values
