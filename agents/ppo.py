"""PPO with the circadian paper's advantages as an option."""

from typing import Any

from stable_baselines3 import PPO


class OptionalBaselinePPO(PPO):
    """SB3's PPO.

    Args:
        baseline: False uses the returns themselves as advantages, as the circadian paper does.
            With `gae_lambda=1` they are the plain discounted returns.
    """

    def __init__(self, *args: Any, baseline: bool = True, **kwargs: Any) -> None:
        self.baseline = baseline
        super().__init__(*args, **kwargs)

    def train(self) -> None:
        """Update on the collected rollout."""
        if not self.baseline:
            self.rollout_buffer.advantages = self.rollout_buffer.returns.copy()
        super().train()
