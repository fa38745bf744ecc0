"""Scores and pictures of the network alone, on held-out renders with disturbed true bodies."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..networks.devices import mixed_precision
from ..networks.weights import Network
from .body_losses import body_figures
from .examples import DecoderExample, Example
from .means import l1, mean_over
from .parsing_losses import parsing_counts, parsing_figures
from .predictions import Prediction, predict

_PICTURES, _PICTURE_HEIGHT = 4, 384


@torch.no_grad()
def validate(
    network: Network, batches: Iterable[Example]
) -> tuple[dict[str, float], list[Tensor]]:
    """Mean figures over the batches' samples, and a few (3, H, W) pictures."""
    figures: dict[str, list[float]] = defaultdict(list)
    pictures: list[Tensor] = []
    counts: dict[str, Tensor] = {}
    rng = np.random.default_rng(0)
    for batch in batches:
        with mixed_precision(batch.rgb.device):
            made = predict(network, batch, None, rng)
        for name, value in _figures(made, batch).items():
            figures[name] += [float(value)] * len(batch.rgb)
        if made.parsed and isinstance(batch, DecoderExample):
            added = parsing_counts(made.parsed.output, made.parsed.window, batch)
            counts = {name: each + counts.get(name, 0) for name, each in added.items()}
        if len(pictures) < _PICTURES:
            pictures.append(_picture(made))
    means = {name: float(np.mean(values)) for name, values in figures.items()}
    return means | parsing_figures(counts), pictures


def _full_size(made: Prediction) -> tuple[Tensor, Tensor, Tensor]:
    """The mask's logits, the normals and the albedo."""
    window = made.window
    mask = made.whole.mask if window.mask is None else window.mask
    assert mask is not None and window.albedo is not None
    normals = made.depth_normals if window.normals is None else window.normals
    return mask, normals, window.albedo.clamp(0, 1)


def _figures(made: Prediction, batch: Example) -> dict[str, Tensor]:
    mask, normals, albedo = _full_size(made)
    truth, coarse = made.window.truth, made.whole.truth
    found, true = (mask > 0) * truth.in_photo, (truth.mask > 0.5) * truth.in_photo
    both, either = (each(found, true).sum((1, 2, 3)) for each in (torch.minimum, torch.maximum))
    figures = {
        "mask_iou": (both / either.clamp(min=1)).mean(),
        "depth_mm": 1000 * l1(made.depth, made.true_depth, coarse.known),
    }
    for side, part in (("front", slice(0, 3)), ("back", slice(3, 6))):
        figures |= {
            f"normal_{side}_deg": _degrees(normals[:, part], truth.normals[:, part], truth.known),
            f"depth_normal_{side}_deg": _degrees(
                made.depth_normals[:, part], coarse.normals[:, part], coarse.known
            ),
            f"albedo_{side}_error": 255 * l1(albedo[:, part], truth.albedo[:, part], truth.known),
        }
    if made.findings is not None and isinstance(batch, DecoderExample):
        figures |= body_figures(made.findings, batch)
    return figures


def _degrees(found: Tensor, true: Tensor, known: Tensor) -> Tensor:
    cosine = functional.cosine_similarity(found, true)[:, None]
    return mean_over(cosine.clamp(-1, 1).acos().rad2deg(), known)


def _picture(made: Prediction) -> Tensor:
    """The photo, mask, normals and albedo of the first sample, above their truth."""
    truth = made.window.truth

    def row(mask: Tensor, normals: Tensor, albedo: Tensor) -> Tensor:
        surfaces = torch.cat([normals / 2 + 0.5, albedo], 1) * truth.known
        panels = torch.cat([made.window.rgb, mask.expand(-1, 3, -1, -1), surfaces], 1)
        return torch.cat(panels[:1].split(3, 1), 3)

    mask, normals, albedo = _full_size(made)
    rows = [row(mask.sigmoid(), normals, albedo), row(truth.mask, truth.normals, truth.albedo)]
    scale = min(1.0, _PICTURE_HEIGHT / mask.shape[2])
    return functional.interpolate(torch.cat(rows, 2).cpu(), scale_factor=scale, mode="area")[0]
