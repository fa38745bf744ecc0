"""Muon for the hidden layers' matrices, and Adam for the rest."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from bodycast_core.errors import BodycastError

from ..networks.devices import fast_dtype
from ..networks.layers import Head
from .recipe import Recipe

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Keller Jordan's coefficients
_MOMENTUM = 0.92
_CRITIC_RATE = 2e-4

Optimizers = dict[str, torch.optim.Optimizer]


def orthogonalized(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near one."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalized(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = (matrix / (matrix.norm() + 1e-12)).to(fast_dtype(matrix.device))
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


class Muon(torch.optim.Optimizer):
    """Unlike torch's own, it takes convolutions, and needs no bfloat16 hardware to be quick."""

    def __init__(self, parameters: Iterable[Tensor], rate: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weight in (each for each in group["params"] if each.grad is not None):
            state = self.state[weight]
            if not state:
                state["momentum"] = torch.zeros_like(weight)
            ahead = weight.grad.lerp(
                state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM
            )
            ahead = ahead.movedim(1, -1)  # the order in memory
            matrix = ahead.flatten(1)
            update = orthogonalized(matrix).reshape(ahead.shape).movedim(-1, 1)
            rate = group["lr"] * max(1, matrix.shape[0] / matrix.shape[1]) ** 0.5
            weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=rate)


def make_optimizers(network: nn.Module, discriminators: nn.Module, recipe: Recipe) -> Optimizers:
    matrices = {
        module.weight: None
        for module in network.modules()
        if recipe.optimizer == "muon"
        and isinstance(module, nn.Conv2d | nn.Linear)
        and not isinstance(module, Head)
    }
    others = [each for each in network.parameters() if each not in matrices]
    optimizers: Optimizers = {
        "adam": torch.optim.Adam(others, recipe.adam_rate, (recipe.adam_beta, 0.999)),
        "critics": torch.optim.Adam(discriminators.parameters(), _CRITIC_RATE, (0.5, 0.999)),
    }
    if matrices:
        optimizers["muon"] = Muon(list(matrices), recipe.muon_rate, recipe.weight_decay)
    return optimizers


def descend(network: nn.Module, optimizers: Optimizers, recipe: Recipe, step: int) -> None:
    """Clip the network's gradient, and let each optimizer follow its own at this step's rate."""
    if not nn.utils.clip_grad_norm_(network.parameters(), recipe.clip).isfinite():
        raise BodycastError(
            f"The gradient is not finite at step {step + 1}. The last checkpoint is intact: "
            "resume with another --seed, or with lower rates."
        )
    for optimizer in optimizers.values():
        optimizer.param_groups[0]["lr"] = optimizer.defaults["lr"] * recipe.rate_share(step)
        optimizer.step()
        optimizer.zero_grad()
