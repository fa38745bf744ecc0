"""The parser's losses, and its scores."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from bodycast_core.records.parsing import GARMENTS, KINDS, UNLABELLED, Label

from ..networks.crops import STRIDE
from ..networks.parser import ParserOutput
from .examples import DecoderExample
from .means import Losses, cross_entropy, l1, mean_over
from .parsing_labels import UNKNOWN

# Small things count more, and the background less, or glasses would never be learned.
_WEIGHTS = {Label.BACKGROUND: 0.4, Label.GLASSES: 4, Label.HAT: 2, Label.SHOES: 2, Label.BAG: 1.5}
_CLASS_WEIGHTS = torch.tensor([_WEIGHTS.get(label, 1.0) for label in Label])
_BITS = torch.tensor([1 << label for label in GARMENTS], dtype=torch.int16)[:, None, None]


def parsing_losses(
    found: ParserOutput,
    batch: DecoderExample,
    window: Tensor,
    true_window: Tensor,
    photo_log_odds: Sequence[Tensor],
) -> Losses:
    """The parser's losses. `window` is refined logits of part of the first crops."""
    back, cover, roughness = batch.wear.split(1, 1)
    front = batch.parsing[..., STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE]
    is_photo = 1 - batch.known[:, :1]
    kinds = [
        functional.cross_entropy(
            logits + is_photo * odds, true, reduction="sum", ignore_index=UNKNOWN
        )
        for logits, true, odds in zip(found.kinds, batch.kinds.T, photo_log_odds, strict=True)
    ]
    lengths = (found.lengths - batch.lengths).abs() * (batch.lengths != UNKNOWN)
    covered = (cover & _BITS.to(cover.device) > 0).float()
    return {
        "parsing": 1.5 * _entropy(found.front, front),
        "parsing_edges": 0.5 * _entropy(window, true_window),
        "parsing_back": 0.4 * _entropy(found.back, back),
        "cover": 0.5 * cross_entropy(found.cover, covered, (cover >= 0).float()),
        "roughness": 0.3 * l1(found.roughness, roughness / 255, (roughness >= 0).float()),
        "kinds": 0.14 * torch.stack(kinds).sum() / len(front),
        "lengths": 0.6 * lengths.mean(),
    }


def _entropy(logits: Tensor, true: Tensor) -> Tensor:
    """Class-weighted cross-entropy against (B, 1, H, W) labels, without the unlabelled."""
    labels = (true * (true != UNLABELLED)).long()
    weights = _CLASS_WEIGHTS.to(logits.device)[labels] * (true != UNLABELLED)
    return mean_over(-logits.log_softmax(1).gather(1, labels), weights)


def parsing_counts(found: ParserOutput, front: Tensor, batch: DecoderExample) -> dict[str, Tensor]:
    """Sums over a batch, which `parsing_figures` takes. `front` is the full-size logits."""
    counts = {
        "front": _confusion(front, batch.parsing),
        "back": _confusion(found.back, batch.wear[:, :1]),
    }
    for name, logits, true in zip(KINDS, found.kinds, batch.kinds.T, strict=True):
        counts[f"{name}_right"] = torch.stack(
            [(logits.argmax(1) == true).sum(), (true != UNKNOWN).sum()]
        )
    known = batch.lengths != UNKNOWN
    error = ((found.lengths - batch.lengths).abs() * known).sum()
    return counts | {"length_error": torch.stack([error, known.sum()])}


def parsing_figures(counts: dict[str, Tensor]) -> dict[str, float]:
    """Each side's mean IoU and pixel accuracy without the background, and the attributes'."""
    figures: dict[str, float] = {}
    for name, sums in counts.items():
        if sums.dim() == 1:
            figures |= {name: float(sums[0] / sums[1])} if sums[1] else {}
        elif (present := sums.sum(1)[1:] > 0).any():
            hits, true, found = sums.diagonal()[1:], sums.sum(1)[1:], sums.sum(0)[1:]
            figures[f"parsing_{name}_miou"] = float((hits / (true + found - hits))[present].mean())
            figures[f"parsing_{name}_accuracy"] = float(hits.sum() / true.sum())
    return figures


def _confusion(logits: Tensor, true: Tensor) -> Tensor:
    pairs = len(Label) * true[:, 0].long() + logits.argmax(1)
    counts = pairs[true[:, 0] != UNLABELLED].bincount(minlength=len(Label) ** 2)
    return counts.view(len(Label), -1)
