"""Gradient steps for small networks, where torch's bookkeeping outweighs its arithmetic."""

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters
from torch.optim.adam import adam

_ADAM_KEYS = ("lr", "eps", "weight_decay", "amsgrad", "maximize", "fused")
_MOMENTS = ("exp_avg", "exp_avg_sq")


def _joined(tensors: list[Tensor]) -> Tensor:
    """One vector, of which the tensors become views."""
    vector = parameters_to_vector(tensors).detach()
    vector_to_parameters(vector, tensors)
    return vector


class Descent:
    """Takes clipped Adam steps on one long vector, which costs far less than a tensor at a time.

    The weights and the optimiser's state become views of such vectors, so both are saved as usual.
    Make a new one after loading the optimiser's state.
    """

    def __init__(self, optimizer: torch.optim.Optimizer, max_norm: float) -> None:
        self._group, self._max_norm = optimizer.param_groups[0], max_norm
        self._parameters = self._group["params"]
        states = [optimizer.state[p] for p in self._parameters]
        for p, state in zip(self._parameters, states, strict=True):
            if not state:
                state.update({key: torch.zeros_like(p) for key in _MOMENTS}, step=p.new_zeros(()))
        self._weights, self._steps = _joined(self._parameters), _joined([s["step"] for s in states])
        self._mean, self._square = (_joined([s[key] for s in states]) for key in _MOMENTS)

    def __call__(self, loss: Tensor) -> None:
        """Take one step down `loss`."""
        gradient = parameters_to_vector(torch.autograd.grad(loss, self._parameters))
        if (scale := self._max_norm / (gradient.norm().item() + 1e-6)) < 1:
            gradient *= scale
        options = {key: self._group[key] for key in _ADAM_KEYS}
        options["beta1"], options["beta2"] = self._group["betas"]
        moments = [self._mean], [self._square]
        adam([self._weights], [gradient], *moments, [], [self._steps[0]], **options)
        self._steps[1:] += 1  # `adam` has counted the first.
