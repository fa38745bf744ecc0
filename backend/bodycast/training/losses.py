"""FACSIMILE's equations 1 to 4, and the losses of the first decoder's other heads."""

from collections import defaultdict
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..networks.decoders import CAMERA_UNITS, Percept
from .critics import Discriminator, PerceptualLoss
from .examples import DecoderExample, Example, Truth
from .predictions import Maps, Prediction
from .recipe import Recipe

_COPY_COST = 0.006  # in albedo error: the back copies the front only where that gains as much
_PALETTE_SHARE = 0.3  # of the albedo's weight
_BESIDE_OWN_NORMALS = 0.3  # the δ layer's weight, in a network that also predicts normals

Losses = dict[str, Tensor]


def mean_over(values: Tensor, weight: Tensor) -> Tensor:
    """The weighted mean of (B, C, ...) values, with (B, 1, ...) weights."""
    return (values.sum(1, keepdim=True) * weight).sum() / (values.shape[1] * weight.sum() + 1e-6)


def l1(made: Tensor, true: Tensor, weight: Tensor) -> Tensor:
    return mean_over((made - true).abs(), weight)


def cross_entropy(logits: Tensor, true: Tensor, weight: Tensor) -> Tensor:
    entropy = functional.binary_cross_entropy_with_logits(logits, true, reduction="none")
    return mean_over(entropy, weight)


class Objective:
    """The weighted terms of the loss. Their sum trains the network and the discriminators."""

    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        self._recipe, self._device = recipe, device
        self._critics = [
            Discriminator(recipe.critic_width, recipe.critic_scales) for _ in range(2)
        ]
        self.discriminators = _placed(nn.ModuleList(self._critics), device)

    @cached_property
    def _perceptual(self) -> nn.Module:
        return _placed(PerceptualLoss(), self._device)

    def __call__(self, made: Prediction, batch: Example, detailed: bool) -> Losses:
        recipe, known = self._recipe, made.whole.truth.known
        terms: dict[str, list[Tensor]] = defaultdict(list)
        for maps in (made.whole, made.window):
            truth = maps.truth
            if maps.mask is not None:
                entropy = cross_entropy(maps.mask, truth.mask, truth.in_photo)
                terms["mask"].append(recipe.mask_weight * entropy)
            if maps.normals is not None:
                error = l1(maps.normals, truth.normals, truth.known)
                terms["normals"].append(recipe.normal_weight * error)
            if maps.albedo is not None:
                error = l1(maps.albedo, truth.albedo, truth.known)
                if maps.copied is not None:
                    error = error + _COPY_COST / 2 * mean_over(maps.copied, truth.known)
                terms["albedo"].append(recipe.albedo_weight * error)
        losses = {name: torch.stack(each).mean() for name, each in terms.items()}
        losses["depth"] = recipe.depth_weight * l1(made.depth, batch.depth, known)
        weight = recipe.normal_weight * (_BESIDE_OWN_NORMALS if "normals" in terms else 1)
        losses["depth_normals"] = weight * l1(made.depth_normals, made.true_depth_normals, known)
        if made.flat is not None:  # makes the palette's regions follow the colours
            error = l1(made.flat, made.whole.truth.albedo[:, :3], known)
            losses["palette"] = _PALETTE_SHARE * recipe.albedo_weight * error
        if made.percept is not None and isinstance(batch, DecoderExample):
            heads = _head_losses(made.percept, batch, made.whole.truth)
            losses |= {name: recipe.heads_weight * each for name, each in heads.items()}
        if detailed:
            losses |= self._perceptual_normals(made, weight) | self._albedo_detail(made.window)
        return losses

    def _perceptual_normals(self, made: Prediction, depth_weight: float) -> Losses:
        recipe, window = self._recipe, made.window
        if not recipe.normal_weight * recipe.normal_perceptual:
            return {}

        def distance(found: Tensor, true: Tensor, known: Tensor) -> Tensor:
            pair = (self._few(each * known) / 2 + 0.5 for each in (found, true))
            return recipe.normal_perceptual * self._perceptual(*pair)

        known = made.whole.truth.known
        loss = depth_weight * distance(made.depth_normals, made.true_depth_normals, known)
        if window.normals is not None:
            truth = window.truth
            loss = loss + recipe.normal_weight * distance(
                window.normals, truth.normals, truth.known
            )
        return {"normals_perceptual": loss}

    def _albedo_detail(self, window: Maps) -> Losses:
        assert window.albedo is not None
        recipe, known, losses = self._recipe, self._few(window.truth.known), {}
        rgb, made, true = (
            self._few(each) * known for each in (window.rgb, window.albedo, window.truth.albedo)
        )
        if recipe.albedo_perceptual:
            losses["albedo_perceptual"] = recipe.albedo_perceptual * self._perceptual(made, true)
        if recipe.is_adversarial:
            sides = zip(self._critics, made.split(3, 1), true.split(3, 1), strict=True)
            terms = [torch.stack(critic.losses(rgb, *pair)) for critic, *pair in sides]
            gan, matching, own = terms[0] + terms[1]
            losses |= {
                "gan": recipe.gan_weight * gan,
                "matching": recipe.matching_weight * matching,
                "discriminators": own,
            }
        return losses

    def _few(self, maps: Tensor) -> Tensor:
        return maps[: self._recipe.detail_samples]


def _placed(module: nn.Module, device: torch.device) -> nn.Module:
    return module.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def _head_losses(percept: Percept, batch: DecoderExample, truth: Truth) -> Losses:
    coordinates, on_body = batch.coordinates.float().split((3, 1), 1)
    error = (percept.coordinates - coordinates).abs().mean(1, keepdim=True)
    spread = percept.log_spread
    laplace = error.detach() * (-spread).exp() + spread + 5
    places, in_view = batch.keypoints.split((2, 1), 2)
    log_shares = percept.heatmaps.flatten(2).log_softmax(2).view_as(percept.heatmaps)
    at_truth = functional.grid_sample(
        log_shares.flatten(0, 1)[:, None],
        places.reshape(-1, 1, 1, 2),
        padding_mode="border",
        align_corners=False,
    )
    present = batch.presence[:, None]
    flags = torch.cat([percept.in_view, percept.presence[:, None].expand(-1, 5)], 1)
    true_flags = torch.cat([in_view[..., 0], present.expand(-1, 5)], 1)
    units = batch.camera.new_tensor(CAMERA_UNITS)
    return {
        "people": 0.3 * cross_entropy(percept.people, batch.people / 255, truth.in_photo),
        "coordinates": mean_over(1.5 * error + 0.01 * laplace, on_body),
        "first_normals": 0.3 * l1(percept.normals, truth.normals[:, :3], truth.known),
        "keypoints": 0.02 * mean_over(-at_truth.view(-1, 1), in_view.reshape(-1, 1)),
        "presence": 0.03 * cross_entropy(flags, true_flags, torch.ones_like(present)),
        "build": 0.03 * l1(percept.build, batch.build[:, :-1], batch.build[:, -1:]),
        "camera": 0.015 * l1(percept.camera / units, batch.camera / units, present),
    }
