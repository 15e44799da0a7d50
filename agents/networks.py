"""Input layers and policies for SB3. Run folders name this module, so its classes stay here."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.distributions import Distribution
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn


class Standardise(BaseFeaturesExtractor):
    """Centres and scales the inputs by fixed amounts that are saved with the weights."""

    centre: Tensor
    gain: Tensor

    def __init__(self, observation_space: spaces.Box) -> None:
        size = observation_space.shape[0]
        super().__init__(observation_space, size)
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("gain", torch.ones(size))

    def forward(self, observations: Tensor) -> Tensor:
        """The scaled inputs."""
        return (observations - self.centre) * self.gain


class Attention(Standardise):
    """The escitalopram paper's softmax over the inputs.

    In the paper it runs beside the network, where no gradient could reach it. Here it weights
    the inputs, so that it trains.
    """

    def __init__(self, observation_space: spaces.Box) -> None:
        super().__init__(observation_space)
        self.scores = nn.Linear(self.features_dim, self.features_dim)

    def weights(self, observations: Tensor) -> Tensor:
        """For each observation, weights that sum to 1."""
        return torch.softmax(self.scores(super().forward(observations)), dim=-1)

    def forward(self, observations: Tensor) -> Tensor:
        """The weighted inputs; even weights leave them as they are."""
        return super().forward(observations) * self.weights(observations) * self.features_dim


class _Backbones(nn.Module):
    """Separate actor and critic stacks, with LayerNorm after all but the last layer."""

    def __init__(self, inputs: int, widths: list[int]) -> None:
        super().__init__()
        self.latent_dim_pi = self.latent_dim_vf = widths[-1]
        self.actor, self.critic = nn.Sequential(), nn.Sequential()
        for stack in (self.actor, self.critic):
            for depth, (before, width) in enumerate(
                zip([inputs, *widths], widths, strict=False), 1
            ):
                stack.append(nn.Linear(before, width))
                if depth < len(widths):
                    stack.append(nn.LayerNorm(width))
                stack.append(nn.ReLU())

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.actor(features), self.critic(features)

    def forward_actor(self, features: Tensor) -> Any:
        return self.actor(features)

    def forward_critic(self, features: Tensor) -> Any:
        return self.critic(features)


class LayerNormPolicy(ActorCriticPolicy):
    """The circadian paper's networks: a tanh mean, and a log-SD that depends on the state."""

    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor = _Backbones(self.features_dim, self.net_arch)  # type: ignore[assignment, arg-type]

    def _build(self, lr_schedule: Schedule) -> None:
        super()._build(lr_schedule)
        self.log_std_net = nn.Linear(self.mlp_extractor.latent_dim_pi, len(self.log_std))
        self.log_std_net.apply(partial(self.init_weights, gain=0.01))
        nn.init.constant_(self.log_std_net.bias, self.log_std_init)
        del self.log_std
        # The optimiser that the base class made does not know the new head.
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def gaussian(self, latent: Tensor) -> tuple[Tensor, Tensor]:
        """The actions' mean and log-SD."""
        return self.action_net(latent).tanh(), self.log_std_net(latent).clamp(-20, 2)

    def _get_action_dist_from_latent(self, latent_pi: Tensor) -> Distribution:
        return self.action_dist.proba_distribution(*self.gaussian(latent_pi))


def _on_columns(layer: nn.Module) -> Callable[[Tensor], Tensor]:
    if isinstance(layer, nn.Linear):
        return partial(torch.addmm, layer.bias[:, None], layer.weight)
    if isinstance(layer, nn.LayerNorm):
        return lambda x: layer(x.T).T.clone()  # A copy, since the next layer works in place.
    return {nn.ReLU: torch.relu_, nn.Tanh: torch.tanh_}[type(layer)]


def through(layers: list[Callable[[Tensor], Tensor]], x: Tensor) -> Tensor:
    """`x` after each layer in turn, without the cost of torch's module calls."""
    for layer in layers:
        x = layer(x)
    return x


class Columns:
    """An actor-critic policy's own weights, applied with a column for each observation.

    Torch is slow over a short last axis, such as a handful of actions.
    """

    def __init__(self, policy: Any) -> None:
        self._policy, stacks = policy, policy.mlp_extractor
        self._continuous = isinstance(policy.action_space, spaces.Box)
        actor, critic = stacks.children()
        self._actor = [_on_columns(layer) for layer in actor]
        self._head = _on_columns(policy.action_net)
        self._critic = [_on_columns(layer) for layer in (*critic, policy.value_net)]

    def features(self, obs: Tensor) -> Any:
        """The input of `actor` and `critic`, from a row for each observation."""
        return self._policy.features_extractor.forward(obs).T

    def actor(self, features: Tensor) -> Tensor:
        """Log-probabilities [action, batch]; or mean and log-SD [2, action, batch] for a Box."""
        latent = through(self._actor, features)
        if isinstance(self._policy, LayerNormPolicy):
            return torch.stack(self._policy.gaussian(latent.T)).mT
        out = self._head(latent)
        if self._continuous:
            return torch.stack([out, self._policy.log_std[:, None].expand_as(out)])
        return out.log_softmax(0)

    def critic(self, features: Tensor) -> Tensor:
        """Each observation's value."""
        return through(self._critic, features).view(-1)
