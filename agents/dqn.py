"""DQN and Double DQN for batches of environments."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.type_aliases import ReplayBufferSamples, RolloutReturn, TrainFreq
from torch import Tensor, nn

from psych_envs.adapters.sb3 import can_advance
from psych_envs.agents.descent import Descent
from psych_envs.agents.networks import through
from psych_envs.agents.replay import Replay
from psych_envs.core.fields import Array


class BatchDQN(DQN):
    """SB3's DQN with a coin flip for each env, and an `exploration_rate` that the trainer sets.

    SB3 flips one coin for the whole batch, so all envs explore or none.

    On an env that has `advance`, it collects without SB3's dict for each env, and so leaves
    episode statistics to the trainer. Settings for SB3's own buffer bring back its collection.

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

    def _setup_model(self) -> None:
        theirs = self.replay_buffer_class or self.replay_buffer_kwargs or self.optimize_memory_usage
        super()._setup_model()
        self._online, self._target = _bare(self.q_net), _bare(self.q_net_target)
        self._descend: Descent | None = None
        self._replay: Replay | None = None
        if can_advance(self.env) and not theirs:
            (fields,) = cast(tuple[int], self.observation_space.shape)
            self._replay = Replay(self.buffer_size, self.n_envs, fields, self.n_steps, self.gamma)
            # SB3 has just filled these in, and would take them for a user's choice on loading.
            self.replay_buffer, self.replay_buffer_class, self.replay_buffer_kwargs = None, None, {}

    def _setup_learn(self, *args: Any, **kwargs: Any) -> tuple[int, BaseCallback]:
        self._descend = None  # The optimiser's state may have been loaded since.
        return super()._setup_learn(*args, **kwargs)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_online", "_target", "_descend", "_replay"]

    def collect_rollouts(
        self, env: Any, callback: BaseCallback, train_freq: TrainFreq, *args: Any, **kwargs: Any
    ) -> RolloutReturn:
        """Step every env `train_freq` times, and store the transitions."""
        if self._replay is None:
            return super().collect_rollouts(env, callback, train_freq, *args, **kwargs)
        callback.on_rollout_start()
        steps, episodes = self.num_timesteps, self._episode_num
        for _ in range(train_freq.frequency):
            actions, _ = self._sample_action(self.learning_starts, n_envs=self.n_envs)
            step = env.advance(actions)
            self.num_timesteps += self.n_envs
            callback.update_locals({"new_obs": step.obs})
            if not (going := callback.on_step()):
                break
            self._replay.add(cast(Array, self._last_obs), actions, step)
            self._last_obs = step.obs
            self._update_current_progress_remaining(self.num_timesteps, self._total_timesteps)
            self._on_step()
            self._episode_num += int(np.count_nonzero(step.dones))
        else:
            callback.on_rollout_end()
        return RolloutReturn(self.num_timesteps - steps, self._episode_num - episodes, going)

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
            with torch.inference_mode():
                values = self._online(torch.as_tensor(self._last_obs, device=self.device))
            actions = np.where(greedy, values.cpu().numpy().argmax(axis=1), actions)
        return actions, actions

    def next_values(self, next_observations: Tensor) -> Tensor:
        """The value of each next state: the target network's highest."""
        return self._target(next_observations).amax(dim=1, keepdim=True)

    def targets(self, batch: ReplayBufferSamples) -> Tensor:
        """What the Q values of a batch should move toward."""
        discounts = self.gamma if batch.discounts is None else batch.discounts
        with torch.no_grad():
            future = self.next_values(batch.next_observations)
            return batch.rewards + (1 - batch.dones) * discounts * future

    def _sample(self, batch_size: int) -> ReplayBufferSamples:
        if self._replay is not None:
            return self._replay.sample(batch_size, self.device)
        assert self.replay_buffer is not None
        return self.replay_buffer.sample(batch_size, env=self._vec_normalize_env)

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        """SB3's update (Huber loss, clipped gradients), with `targets` as a hook."""
        self._update_learning_rate(self.policy.optimizer)
        self._descend = self._descend or Descent(self.policy.optimizer, self.max_grad_norm)
        for _ in range(gradient_steps):
            batch = self._sample(batch_size)
            chosen = self._online(batch.observations).gather(1, batch.actions.long())
            loss = nn.functional.smooth_l1_loss(chosen, self.targets(batch))
            self._descend(loss)
            self._n_updates += 1
            if self.target_update_gradient_steps:
                self._copy_target_if_due(self._n_updates // self.target_update_gradient_steps)
            self.logger.record_mean("train/loss", loss.item())
        self.logger.record("train/n_updates", self._n_updates)


class DoubleDQN(BatchDQN):
    """The online network picks the next action, and the target network scores it."""

    def next_values(self, next_observations: Tensor) -> Tensor:
        """The target network's value of the online network's choice."""
        best = self._online(next_observations).argmax(dim=1, keepdim=True)
        return self._target(next_observations).gather(1, best)


def _bare(network: Any) -> Callable[[Tensor], Tensor]:
    """The network as plain functions of its own weights.

    This skips torch's module calls, and SB3's preprocessing, which leaves a float32 vector as is.
    """
    layers = [network.features_extractor.forward]
    for layer in network.q_net:
        if isinstance(layer, nn.Linear):
            layers.append(partial(nn.functional.linear, weight=layer.weight, bias=layer.bias))
        else:
            layers.append(torch.relu_ if isinstance(layer, nn.ReLU) else layer)
    return partial(through, layers)
