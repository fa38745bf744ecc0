"""Weighted means of errors over maps."""

from torch import Tensor
from torch.nn import functional

Losses = dict[str, Tensor]


def mean_over(values: Tensor, weight: Tensor) -> Tensor:
    """The weighted mean of (B, C, ...) values, with (B, 1, ...) weights."""
    return (values.sum(1, keepdim=True) * weight).sum() / (values.shape[1] * weight.sum() + 1e-6)


def l1(made: Tensor, true: Tensor, weight: Tensor) -> Tensor:
    return mean_over((made - true).abs(), weight)


def cross_entropy(logits: Tensor, true: Tensor, weight: Tensor) -> Tensor:
    entropy = functional.binary_cross_entropy_with_logits(logits, true, reduction="none")
    return mean_over(entropy, weight)
