"""Gradient steps for small networks, where torch's bookkeeping outweighs its arithmetic."""

import torch
from torch import Tensor
from torch.optim.adam import adam

_STATE = ("exp_avg", "exp_avg_sq", "max_exp_avg_sq", "step")
_OPTIONS = ("lr", "eps", "weight_decay", "amsgrad", "maximize", "fused")


class Descent:
    """Does what `backward`, `clip_grad_norm_` and an Adam optimiser's `step` do.

    The settings and moments stay in the optimiser, so it is saved and loaded as usual.
    """

    def __init__(self, optimizer: torch.optim.Optimizer, max_norm: float) -> None:
        self._optimizer, self._max_norm = optimizer, max_norm
        self._weights = optimizer.param_groups[0]["params"]
        sizes = [weight.numel() for weight in self._weights]
        # The gradients share one vector, so that clipping takes one norm and one product.
        self._gradient = self._weights[0].new_zeros(sum(sizes))
        for weight, part in zip(self._weights, self._gradient.split(sizes), strict=True):
            weight.grad = part.view_as(weight)
        self._parts = [weight.grad for weight in self._weights]

    def __call__(self, loss: Tensor) -> None:
        """Take one step down `loss`."""
        parts = torch.autograd.grad(loss, self._weights)
        torch.cat([part.ravel() for part in parts], out=self._gradient)
        norm = torch.linalg.vector_norm(self._gradient).item()
        if (scale := self._max_norm / (norm + 1e-6)) < 1:
            self._gradient *= scale
        if not self._optimizer.state:  # Its own first step creates the moments.
            self._optimizer.step()
            return
        group = self._optimizer.param_groups[0]
        states = [self._optimizer.state[weight] for weight in self._weights]
        means, squares, peaks, steps = ([s[key] for s in states if key in s] for key in _STATE)
        options = {key: group[key] for key in _OPTIONS}
        options["beta1"], options["beta2"] = group["betas"]
        with torch.no_grad():
            adam(self._weights, self._parts, means, squares, peaks, steps, **options)
