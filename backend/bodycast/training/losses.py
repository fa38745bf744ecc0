"""FACSIMILE's equations 1 to 4, with the dense-pose head's and the parser's losses beside them."""

from collections import defaultdict
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional

from bodycast_core.records.parsing import KINDS

from ..networks.critics import Discriminator, PerceptualLoss
from .body_losses import body_losses
from .examples import DecoderExample, Example
from .means import Losses, cross_entropy, l1, mean_over
from .parsing_losses import parsing_losses
from .predictions import Maps, Parsed, Prediction
from .recipe import Recipe

_COPY_COST = 0.006  # in albedo error: the back copies the front only where that gains as much
_PALETTE_SHARE = 0.3  # of the albedo's weight
_FIRST_NORMALS_SHARE = 0.15  # of the normals' weight, for those that the fit uses
_BESIDE_OWN_NORMALS = 0.3  # the δ layer's weight, in a network that also predicts normals


class Objective:
    """The weighted terms of the loss. Their sum trains the network and the discriminators."""

    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        self._recipe, self._device = recipe, device
        self._critics = [
            Discriminator(recipe.critic_width, recipe.critic_scales) for _ in range(2)
        ]
        self.photo_log_odds = [torch.zeros((), device=device)] * len(KINDS)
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
        losses["depth"] = recipe.depth_weight * l1(made.depth, made.true_depth, known)
        weight = recipe.normal_weight * (_BESIDE_OWN_NORMALS if "normals" in terms else 1)
        losses["depth_normals"] = weight * l1(made.depth_normals, made.true_depth_normals, known)
        if made.flat is not None:  # makes the palette's regions follow the colours
            error = l1(made.flat, made.whole.truth.albedo[:, :3], known)
            losses["palette"] = _PALETTE_SHARE * recipe.albedo_weight * error
        if made.outline is not None:
            error = l1(made.outline.normals, made.whole.truth.normals[:, :3], known)
            losses["first_normals"] = _FIRST_NORMALS_SHARE * recipe.normal_weight * error
        if made.findings is not None and isinstance(batch, DecoderExample):
            heads = body_losses(made.findings, batch)
            losses |= {name: recipe.heads_weight * each for name, each in heads.items()}
        if (parsed := made.parsed) and isinstance(batch, DecoderExample):
            losses |= self.parsing(parsed, batch)
            losses["orientation"] = 0.3 * functional.cross_entropy(parsed.turns, batch.turns)
        if detailed:
            losses |= self._perceptual_normals(made, weight) | self._albedo_detail(made.window)
        return losses

    def parsing(self, parsed: Parsed, batch: DecoderExample) -> Losses:
        losses = parsing_losses(
            parsed.output, batch, parsed.window, parsed.true_window, self.photo_log_odds
        )
        return {name: self._recipe.parsing_weight * each for name, each in losses.items()}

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
