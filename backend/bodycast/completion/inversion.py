"""Inverting an aligned partial picture into the generator (§3.2.2)."""

import copy
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from bodycast_core.arrays import Array

from ..networks.critics import PerceptualLoss
from ..networks.devices import mixed_precision
from .frame import BACKGROUND
from .networks import STYLE, Generator, Prior, bone_maps, on_background, skeleton
from .poses import PoseGuess


@dataclass(frozen=True)
class Inversion:
    """The steps, rates and weights of equations 5 and 6. The paper gives none."""

    latent_steps: int = 5
    pose_rate: float = 0.12
    style_rate: float = 0.2
    l1: float = 2.0
    latent_perceptual: float = 0.5
    pose_regularizer: float = 0.002
    style_regularizer: float = 0.05

    tuning_steps: int = 6
    tuning_rate: float = 7e-4
    l2: float = 20.0
    tuning_perceptual: float = 1.0
    locality: float = 10.0
    discriminator: float = 0.01
    neighbourhood: float = 0.5  # the spread of the styles that tuning should leave alone


class _Descent:
    """AdaGrad, with a rate for each tensor. The first use of torch's optimizers takes seconds."""

    def __init__(self, rates: dict[Tensor, float]) -> None:
        self._rates, self._squares = rates, [torch.full_like(each, 1e-16) for each in rates]

    def step(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, list(self._rates))
        for (weights, rate), gradient, squares in zip(
            self._rates.items(), gradients, self._squares, strict=True
        ):
            spread = squares.addcmul_(gradient, gradient).sqrt()
            weights.detach().addcdiv_(gradient, spread, value=-rate)


def invert(prior: Prior, rgba: Array, shown: Array, guess: PoseGuess, how: Inversion) -> Array:
    """Invert a picture that is known where (H, W) `shown` is 1, to a whole (H, W, 4) in 0..1."""
    device = prior.pose_mean.device
    picture = _tensor(rgba, device).permute(2, 0, 1)[None]
    known = _tensor(shown, device)[None, None]
    with torch.enable_grad():
        bones, style = _optimize_latent(prior, picture, known, guess, how)
        generator = _tune_pivotally(prior, picture, known, bones, style, how)
    with torch.no_grad():
        return _draw(generator, bones, style)[0].permute(1, 2, 0).cpu().numpy()


def _optimize_latent(
    prior: Prior, rgba: Tensor, shown: Tensor, guess: PoseGuess, how: Inversion
) -> tuple[Tensor, Tensor]:
    """Optimize the bones and the style within the silhouette (equation 5), from the encoder's.

    This generator has no noise maps for E_reg to hold, so it holds the latent to its prior.
    """
    mean, axes = (_tensor(each, rgba.device) for each in (guess.mean[None], guess.axes))
    first = prior.encoder(rgba, shown, bone_maps(mean))
    normal, style = mean.new_zeros(axes.shape[2]).requires_grad_(), first.clone().requires_grad_()
    descent = _Descent({normal: how.pose_rate, style: how.style_rate})
    silhouette, target = rgba[:, 3:] * shown, on_background(rgba)
    for _ in range(how.latent_steps):
        drawn = on_background(_draw(prior.generator, bone_maps(mean + axes @ normal), style))
        descent.step(
            how.l1 * _mean_within((drawn - target).abs(), silhouette)
            + how.latent_perceptual * _perceptual_within(drawn, target, silhouette)
            + how.pose_regularizer * normal.square().sum()
            + how.style_regularizer * (style - first).square().mean(),
        )
    return bone_maps(mean + axes @ normal.detach()), style.detach()


def _tune_pivotally(
    prior: Prior, rgba: Tensor, shown: Tensor, bones: Tensor, style: Tensor, how: Inversion
) -> Generator:
    """Tune the generator on all that the photo shows, background too (equation 6)."""
    generator = copy.deepcopy(prior.generator).requires_grad_(True)
    descent = _Descent(dict.fromkeys(generator.parameters(), how.tuning_rate))
    target, beside = on_background(rgba), skeleton(bones)
    chance = torch.randn(2, STYLE, generator=torch.Generator().manual_seed(0)).to(style)
    neighbours, both = style + how.neighbourhood * chance, torch.cat([bones, bones])
    untuned = _draw(prior.generator, both, neighbours)
    for step in range(how.tuning_steps):
        drawn, nearby = _draw(generator, both, torch.stack([style[0], neighbours[step % 2]]))
        picture = on_background(drawn[None])
        with mixed_precision(rgba.device):
            verdict = prior.discriminator(beside, picture)[0][-1]
        # The outline counts too: clothes may be of the background's grey.
        errors = torch.cat([picture - target, (drawn[3:] - rgba[:, 3:]) / 2], 1)
        descent.step(
            how.l2 * _mean_within(errors.square(), shown)
            + how.tuning_perceptual * _perceptual_within(picture, target, shown)
            + how.locality * functional.mse_loss(nearby, untuned[step % 2])
            + how.discriminator * (verdict.float() - 1).square().mean(),
        )
    return generator


def _draw(generator: Generator, bones: Tensor, style: Tensor) -> Tensor:
    with mixed_precision(style.device):
        return generator(bones, style).sigmoid()


def _mean_within(errors: Tensor, mask: Tensor) -> Tensor:
    return (errors * mask).mean() / (mask.mean() + 1e-6)


def _perceptual_within(made: Tensor, true: Tensor, mask: Tensor) -> Tensor:
    """Make the perceptual loss of only the rows that the mask touches, in blocks of 16."""
    touched = functional.max_pool1d(mask.amax(3)[0], 16)[0] > 0
    rows = touched.repeat_interleave(16) if touched.any() else slice(None)
    made, true = (((each - BACKGROUND) * mask + BACKGROUND)[:, :, rows] for each in (made, true))
    with mixed_precision(mask.device):
        return _perceptual_loss(mask.device)(made, true)


@cache
def _perceptual_loss(device: torch.device) -> PerceptualLoss:
    return PerceptualLoss().to(device)


def _tensor(array: Array, device: torch.device) -> Tensor:
    return torch.as_tensor(array, dtype=torch.float32, device=device)
