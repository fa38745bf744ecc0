"""The dense-pose head: who is in a crop, and where and how the body lies under the clothes.

Nearly all that it says, it says for each cell, about the bone there. Dense labels teach it far
more from each render than one pose would, and the fit puts the cells together.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from bodycast_core.body.keypoints import BUILD_COMPONENTS, JOINTS
from bodycast_core.body.skeleton import BODY_JOINT_COUNT

from .layers import (
    Attention,
    Head,
    Perceptron,
    Residual,
    box_maps,
    channels_last,
    colour_cells,
    convolution,
)

STRIDE = 8  # crop pixels for each cell of its maps
WIDTH = 224
CAMERA_UNITS = (0.5, 0.2, 0.05)  # about the spread of each of `DensePoseOutput.camera`
_CELL_WIDTH = 96
_WAVES = (1, 2, 4, 8)  # half periods across the crop, which tell a token its place
_MAPS = (1, 4, 1 + BODY_JOINT_COUNT, 3, 1, 6, 1, 3, len(JOINTS))
_FACTS = (len(JOINTS), 1, BUILD_COMPONENTS, BUILD_COMPONENTS, 3, 3, 1)


@dataclass(frozen=True, eq=False)
class DensePoseOutput:
    """Maps are (B, C, h, w). All but the first two are of the person in the box.

    A cell's own frame is that of a camera aimed through it, so no map depends on the lens.
    """

    tokens: Tensor  # its deepest features, for the other decoders
    people: Tensor  # 1 logit: anyone
    reaches: Tensor  # 4: to the left, top, right and bottom of whoever is there; log of cells
    parts: Tensor  # 23 logits: off the bare body, then on each bone
    folded: Tensor  # 3: the body's point on the open template, in metres, with |x| for x
    on_left: Tensor  # 1 logit: x is positive
    axes: Tensor  # 6: the bone's direction away from the pelvis, then its forward direction
    relief: Tensor  # 1: how much farther the point is than the pelvis, in metres
    log_spreads: Tensor  # 3: the expected error on each axis of `folded`, `axes` and `relief`
    heatmaps: Tensor  # 27 logits over the crop, in the order of JOINTS
    offsets: Tensor  # (B, 27, 2, h, w): from each cell to the joint, in cells
    beyond: Tensor  # (B, 27, 2): where a joint is that is out of view; -1 to 1 across the crop
    beyond_log_spread: Tensor  # (B, 27, 1)
    in_view: Tensor  # (B, 27) logits: the joint is in the crop and the photo
    presence: Tensor  # (B,) logit: the box holds a person
    build: Tensor  # (B, 16) leading shape coefficients of the neutral open body
    build_log_spread: Tensor
    camera: Tensor  # (B, 3): log(focal / crop's diagonal); pitch at the crop's centre; roll
    camera_log_spread: Tensor  # in CAMERA_UNITS
    masculine: Tensor  # (B, 1) logit: the build is of the open body's male half

    @property
    def coordinates(self) -> Tensor:
        """`folded`, on the likelier side. A mean of the two sides would be on neither."""
        x, rest = self.folded.split((1, 2), 1)
        return torch.cat([x * self.on_left.sign(), rest], 1)


def joint_votes(offsets: Tensor) -> Tensor:
    """(B, K, h·w, 2): where each cell puts each joint, in cells from the first cell's centre."""
    return _cell_grid(offsets) + offsets.flatten(3).mT


def heatmap_peaks(heatmaps: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
    """(B, K, 2) mean votes around each peak, from -1 to 1 across the crop; and their shares."""
    cells, logits = _cell_grid(heatmaps), heatmaps.flatten(2)
    apart = (cells - cells[logits.argmax(2)][:, :, None]).abs().amax(3)
    votes = joint_votes(offsets)
    mean = (logits.masked_fill(apart > 2, -torch.inf).softmax(2)[..., None] * votes).sum(2)
    shares = (logits.softmax(2) * (apart <= 1)).sum(2)
    return (2 * mean + 1) / cells.new_tensor(heatmaps.shape[:1:-1]) - 1, shares


def _cell_grid(maps: Tensor) -> Tensor:
    """(h·w, 2) the column and row of each cell of (..., h, w) maps."""
    y, x = torch.meshgrid(*map(torch.arange, maps.shape[-2:]), indexing="ij")
    return torch.stack([x, y], 2).flatten(0, 1).to(maps)


class DensePoseHead(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.projection = nn.Linear(inputs, WIDTH)
        self.place = convolution(6 + 4 * len(_WAVES), WIDTH)
        self.trunk = nn.Sequential(
            *(Residual(WIDTH, 1), Attention(WIDTH, 4), Perceptron(WIDTH)),
            *(Residual(WIDTH, 1), Attention(WIDTH, 4), Perceptron(WIDTH)),
            *(Attention(WIDTH, 4), Perceptron(WIDTH)),
            *(Attention(WIDTH, 4), Perceptron(WIDTH)),
            *(Attention(WIDTH, 4), Perceptron(WIDTH)),
        )
        self.norm = nn.LayerNorm(WIDTH)
        self.split = convolution(WIDTH, 4 * _CELL_WIDTH)
        self.pixels = convolution(3 * STRIDE**2, _CELL_WIDTH)
        self.blocks = nn.Sequential(Residual(_CELL_WIDTH, 1), Residual(_CELL_WIDTH, 1))
        self.maps = Head(_CELL_WIDTH, sum(_MAPS))
        self.offsets = Head(_CELL_WIDTH, 2 * len(JOINTS))
        self.beyond = Head(2 * WIDTH, 3 * len(JOINTS))
        self.summary = convolution(WIDTH, WIDTH)
        self.facts = Head(2 * WIDTH, sum(_FACTS))

    def forward(self, features: Tensor, rgb: Tensor, place: Tensor) -> DensePoseOutput:
        """From (B, rows, columns, C) features, uint8 crops and (B, 4) places of the box."""
        tokens = self.projection(features).permute(0, 3, 1, 2)
        where = [box_maps(place, *tokens.shape[2:]), _waves(place, *tokens.shape[2:])]
        tokens = self.trunk(tokens + self.place(channels_last(torch.cat(where, 1))))
        tokens = self.norm(tokens.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        pixels = self.pixels(colour_cells(rgb, STRIDE))
        cells = self.blocks(functional.pixel_shuffle(self.split(tokens), 2) + 0.3 * pixels)
        people, reaches, parts, folded, on_left, axes, relief, log_spreads, heatmaps = self.maps(
            cells
        ).split(_MAPS, 1)

        summary = functional.silu(self.summary(tokens))
        body = functional.avg_pool2d(1 - parts.detach().softmax(1)[:, :1], 2)
        body = body / (body.sum((2, 3), keepdim=True) + 1e-3)
        pooled = torch.cat(
            [summary.mean((2, 3), keepdim=True), (summary * body).sum((2, 3), keepdim=True)], 1
        )
        beyond, beyond_log_spread = self.beyond(pooled).view(len(rgb), -1, 3).split((2, 1), 2)
        in_view, presence, build, build_log_spread, camera, camera_log_spread, masculine = (
            self.facts(pooled).flatten(1).split(_FACTS, 1)
        )
        return DensePoseOutput(
            tokens=tokens,
            people=2 * people,
            reaches=0.3 * reaches + 2,
            parts=parts,
            folded=0.1 * folded,
            on_left=on_left,
            axes=0.3 * axes,
            relief=0.05 * relief,
            log_spreads=0.3 * log_spreads - 2.5,
            heatmaps=2 * heatmaps,
            offsets=0.3 * self.offsets(cells).unflatten(1, (-1, 2)),
            beyond=0.5 * beyond,
            beyond_log_spread=0.5 * beyond_log_spread + 1,
            in_view=in_view,
            presence=presence[:, 0],
            build=0.3 * build,
            build_log_spread=0.2 * build_log_spread,
            camera=0.3 * camera * camera.new_tensor(CAMERA_UNITS),
            camera_log_spread=0.2 * camera_log_spread,
            masculine=0.5 * masculine,
        )


def _waves(like: Tensor, rows: int, columns: int) -> Tensor:
    """(B, 16, rows, columns) sines and cosines of each token's distance from the crop's centre."""
    steps = [(torch.arange(count).to(like) - (count - 1) / 2) / 32 for count in (rows, columns)]
    angles = torch.stack(torch.meshgrid(*steps, indexing="ij"))
    angles = torch.cat([math.pi * each * angles for each in _WAVES])
    return torch.cat([angles.sin(), angles.cos()]).expand(len(like), -1, -1, -1)
