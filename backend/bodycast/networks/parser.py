"""The human parsing decoder and the orientation head.

Both read only the backbone's features and the photo, so they work beside any other weights.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from bodycast_core.records.parsing import GARMENTS, KINDS, LENGTHS, Label

from .backbone import LAYERS, WIDTH
from .crops import STRIDE
from .layers import Head, Refiner, UNet, box_maps, colour_cells, convolution, enlarged

_INPUTS = (len(LAYERS) - 1) * WIDTH  # the first layer tells renders from photos too well
_WIDTHS = (32, 64, 160)
_MAPS = (len(Label), len(Label), len(GARMENTS), 1)
_ATTRIBUTES = (*map(len, KINDS.values()), *(1 for _ in LENGTHS))
_SHOWN_BY = {
    "top": (Label.TOP, Label.DRESS),
    "outerwear": (Label.OUTERWEAR, Label.TOP, Label.DRESS),
    "legwear": (Label.TROUSERS, Label.SKIRT, Label.DRESS),
    "shoes": (Label.SHOES,),
    "hat": (Label.HAT, Label.HAIR),
    "glasses": (Label.GLASSES,),
    "hair": (Label.HAIR,),
    "beard": (Label.SKIN,),
    "collar": (Label.TOP, Label.DRESS, Label.OUTERWEAR),
}
_WHERE = torch.tensor(
    [[label in _SHOWN_BY[name.split("_")[0]] for label in Label] for name in (*KINDS, *LENGTHS)]
)


@dataclass(frozen=True, eq=False)
class ParserOutput:
    """What the person in the box wears. Maps are coarse: (B, C, h, w)."""

    features: Tensor  # for `Parser.refine`
    front: Tensor  # a logit for each `Label`
    back: Tensor  # the same for the farthest surface on each ray
    cover: Tensor  # a logit for each of `GARMENTS`: it lies over the body there, seen or not
    roughness: Tensor  # 1, from 0 to 1
    kinds: tuple[Tensor, ...]  # (B, K) logits for each of `KINDS`
    lengths: Tensor  # (B, 5), as `LENGTHS`


class Parser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        fine, _, coarse = _WIDTHS
        self.projection = nn.Linear(_INPUTS, coarse)
        self.place = convolution(6, coarse)
        self.stem = nn.Sequential(
            convolution(3 * STRIDE**2, fine), nn.SiLU(), convolution(fine, fine, 3)
        )
        self.unet = UNet(_WIDTHS, attentions=2)
        self.coarse_head = Head(coarse, sum(_MAPS))
        self.head = Head(fine, sum(_MAPS))
        self.attributes = Head(coarse, sum(_ATTRIBUTES) + len(_ATTRIBUTES))
        self.refiner = Refiner(fine + len(Label), 24, len(Label))

    def forward(self, features: Tensor, rgb: Tensor, place: Tensor) -> ParserOutput:
        """From (B, rows, columns, C) features, uint8 crops and (B, 4) places of the box."""
        tokens = self.projection(features[..., -_INPUTS:]).permute(0, 3, 1, 2)
        tokens = tokens + self.place(box_maps(place, *tokens.shape[2:]))
        fine, _, coarse = self.unet(self.stem(colour_cells(rgb, STRIDE)), tokens)
        coarse = functional.layer_norm(coarse.permute(0, 2, 3, 1), _WIDTHS[2:]).permute(0, 3, 1, 2)
        maps = self.head(fine) + enlarged(self.coarse_head(coarse), STRIDE)
        front, back, cover, roughness = maps.split(_MAPS, 1)
        # Attention pooling: each attribute is read from some of its own classes' tokens.
        *votes, heed = (
            self.attributes(coarse).flatten(2).split((*_ATTRIBUTES, len(_ATTRIBUTES)), 1)
        )
        classes = functional.avg_pool2d(front.detach().softmax(1), STRIDE).flatten(2)
        shares = (heed + (_WHERE.to(classes) @ classes + 1e-3).log()).softmax(2).split(1, 1)
        pooled = [(each * share).sum(2) for each, share in zip(votes, shares, strict=True)]
        lengths = 0.5 + 0.1 * torch.cat(pooled[len(KINDS) :], 1)
        kinds = tuple(pooled[: len(KINDS)])
        return ParserOutput(fine, front, back, cover, 0.7 + 0.05 * roughness, kinds, lengths)

    def refine(self, features: Tensor, front: Tensor, rgb: Tensor) -> Tensor:
        """The front's logits at the size of `rgb`, from the coarse features and logits."""
        chances = front.detach().softmax(1)
        context = torch.cat([features, chances.to(features.dtype)], 1)
        doubt = enlarged(1 - chances.amax(1, keepdim=True), STRIDE)
        return enlarged(front, STRIDE) + 2 * self.refiner(context, rgb, doubt)


class OrientationHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.projection = nn.Linear(_INPUTS, 64)
        self.neighbours = convolution(64, 64, 3)
        self.head = Head(64, 4)

    def forward(self, features: Tensor) -> Tensor:
        """(B, 4) logits of the counter-clockwise quarter turns that the picture has undergone."""
        tokens = self.projection(features[..., -_INPUTS:]).permute(0, 3, 1, 2)
        tokens = functional.silu(tokens + self.neighbours(functional.silu(tokens)))
        return 2 * self.head(tokens.mean((2, 3), keepdim=True)).flatten(1)
