"""Frozen DINOv2-small, run straight from its weights: importing `transformers` takes seconds."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bodycast_core.arrays import Array

from .crops import CELL, resized
from .hub import DINOV2, IMAGENET_MEAN, IMAGENET_SPREAD
from .layers import attend
from .products import Int8Linear, Layer, float_linear, quickest_dtype

PATCH, WIDTH, HEADS = 14, 384, 6
LAYERS = (3, 6, 9, 12)  # whose outputs are the features
_EPSILON = 1e-6
_NORMALIZED = ((np.arange(256)[:, None, None] / 255 - IMAGENET_MEAN) / IMAGENET_SPREAD).astype("f")


@dataclass(frozen=True)
class _Block:
    """A transformer block, with its norms' gains and its layer scales folded into the matrices."""

    query_key_value: Layer  # with the norm before it
    attended: Layer
    widen: Layer  # with the norm before it
    narrow: Layer


class Backbone:
    """Its matrices are of `dtype`, which may be int8. The residual stream stays in float32."""

    def __init__(self, device: torch.device, dtype: torch.dtype) -> None:
        self._device, self._dtype = device, dtype
        stored = {name: each.to(device) for name, each in DINOV2.tensors().items()}
        self._blocks = [self._block(stored, f"encoder.layer.{k}") for k in range(LAYERS[-1])]
        self._patches = _affine(stored, "embeddings.patch_embeddings.projection")
        self._last_norm = _affine(stored, "layernorm")
        self._class_token, self._stored_positions = (
            stored[f"embeddings.{name}"][0].clone()
            for name in ("cls_token", "position_embeddings")
        )
        self._positions = cache(self._interpolate_positions)

    def features(self, crop_rgb: Array) -> Tensor:
        """(rows, columns, 4, 384) int8 for an (H, W, 3) uint8 crop, one token for each cell.

        Each vector has its own scale, which is dropped: the decoders normalize it anyway.
        """
        rows, columns = (side // CELL for side in crop_rgb.shape[:2])
        small = resized(crop_rgb, (columns * PATCH, rows * PATCH), cv2.INTER_LINEAR)
        pixels = torch.from_numpy(cv2.LUT(small, _NORMALIZED))
        states = self.hidden_states(pixels.to(self._device))
        return (127 * states / states.abs().amax(-1, keepdim=True)).round().to(torch.int8)

    @torch.no_grad()
    def hidden_states(self, pixels: Tensor) -> Tensor:
        """(rows, columns, 4, 384) from normalized (14 rows, 14 columns, 3) pixels."""
        rows, columns = pixels.shape[0] // PATCH, pixels.shape[1] // PATCH
        patches = pixels.view(rows, PATCH, columns, PATCH, 3).permute(0, 2, 4, 1, 3)
        weight, bias = self._patches
        tokens = functional.linear(patches.reshape(rows * columns, -1), weight.flatten(1), bias)
        tokens = torch.cat([self._class_token, tokens]) + self._positions(rows, columns)
        kept = []
        for number, block in enumerate(self._blocks, 1):
            parts = block.query_key_value(tokens)
            mixed = attend(*parts.view(1, len(tokens), 3, HEADS, -1).permute(2, 0, 3, 1, 4))
            tokens = tokens + block.attended(mixed[0].transpose(0, 1).flatten(1))
            tokens += block.narrow(functional.gelu(block.widen(tokens)))
            if number in LAYERS:
                kept.append(tokens)
        kept[-1] = functional.layer_norm(tokens, (WIDTH,), *self._last_norm, eps=_EPSILON)
        return torch.stack(kept, 1)[1:].unflatten(0, (rows, columns))

    def _block(self, stored: dict[str, Tensor], name: str) -> _Block:
        def scaled(layer: str, scale: str) -> Layer:
            weight, bias = _affine(stored, f"{name}.{layer}")
            gains = stored[f"{name}.{scale}.lambda1"]
            return self._linear(weight * gains[:, None], bias * gains)

        def normed(norm: str, *layers: str) -> Layer:
            pairs = [_affine(stored, f"{name}.{each}") for each in layers]
            weight, bias = map(torch.cat, zip(*pairs, strict=True))
            gains, shifts = _affine(stored, f"{name}.{norm}")
            weight, bias = weight * gains, bias + weight @ shifts
            # As in SmoothQuant, inputs and weights share the unevenness of their channels.
            balance = weight.square().mean(0).clamp(min=1e-20) ** 0.25
            linear = self._linear(weight / balance, bias)
            return lambda x: linear(functional.layer_norm(x, (WIDTH,), balance, None, _EPSILON))

        parts = (f"attention.attention.{part}" for part in ("query", "key", "value"))
        return _Block(
            normed("norm1", *parts),
            scaled("attention.output.dense", "layer_scale1"),
            normed("norm2", "mlp.fc1"),
            scaled("mlp.fc2", "layer_scale2"),
        )

    def _linear(self, weight: Tensor, bias: Tensor) -> Layer:
        if self._dtype == torch.int8:
            return Int8Linear(weight, bias)
        return float_linear(weight.to(self._dtype), bias.to(self._dtype))

    def _interpolate_positions(self, rows: int, columns: int) -> Tensor:
        stored = self._stored_positions
        side = round((len(stored) - 1) ** 0.5)
        grid = stored[1:].T.reshape(1, WIDTH, side, side)
        grid = functional.interpolate(grid, (rows, columns), mode="bicubic")
        return torch.cat([stored[:1], grid[0].flatten(1).T])


def _affine(stored: dict[str, Tensor], name: str) -> tuple[Tensor, Tensor]:
    return stored[f"{name}.weight"].clone(), stored[f"{name}.bias"].clone()  # free of the file


@cache
def load_backbone(device: torch.device) -> Backbone:
    return Backbone(device, quickest_dtype(device))
