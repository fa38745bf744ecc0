"""Frozen DINOv2-small, run straight from its weights: importing `transformers` takes seconds."""

from functools import cache

import cv2
import torch
from torch import Tensor
from torch.nn import functional

from bodycast_core.arrays import Array

from .crops import CELL, resized
from .devices import fast_dtype
from .hub import DINOV2, IMAGENET_MEAN, IMAGENET_SPREAD
from .layers import attend

PATCH, WIDTH, HEADS = 14, 384, 6
LAYERS = (3, 6, 9, 12)  # whose outputs are the features
_USUAL_TOKENS = 392


def _can_pack() -> bool:
    """Whether this torch has oneDNN's packed products, whose operators are private."""
    names = "_reorder_linear_weight", "_linear_pointwise"
    return torch.backends.mkldnn.is_available() and all(
        hasattr(torch.ops.mkldnn, n) for n in names
    )


class Backbone:
    def __init__(self, device: torch.device, dtype: torch.dtype) -> None:
        self._device, self._dtype = device, dtype
        self._weights = {
            # The residual stream and its norms stay in float32.
            name: each.to(device, torch.float32 if _on_stream(name) else dtype)
            for name, each in DINOV2.tensors().items()
        }
        # oneDNN would rearrange each matrix at each use. Packed, it beats MKL in float32 too.
        is_x86 = device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")
        self._is_packed = is_x86 and dtype in (torch.float32, fast_dtype(device)) and _can_pack()
        for name, each in self._weights.items():
            if each.dim() > 1 and name.endswith(".weight"):
                matrix = each.flatten(1)
                self._weights[name] = (
                    torch.ops.mkldnn._reorder_linear_weight(matrix, _USUAL_TOKENS)
                    if self._is_packed
                    else matrix
                )
        self._positions = cache(self._interpolate_positions)

    def features(self, crop_rgb: Array) -> Tensor:
        """(rows, columns, 4, 384) int8 for an (H, W, 3) uint8 crop, one token for each cell.

        Each vector has its own scale, which is dropped: the decoders normalize it anyway.
        """
        rows, columns = (side // CELL for side in crop_rgb.shape[:2])
        small = resized(crop_rgb, (columns * PATCH, rows * PATCH), cv2.INTER_LINEAR)
        pixels = (torch.from_numpy(small) / 255 - torch.tensor(IMAGENET_MEAN)) / torch.tensor(
            IMAGENET_SPREAD
        )
        states = self.hidden_states(pixels.to(self._device))
        return (127 * states / states.abs().amax(-1, keepdim=True)).round().to(torch.int8)

    @torch.no_grad()
    def hidden_states(self, pixels: Tensor) -> Tensor:
        """(rows, columns, 4, 384) from normalized (14 rows, 14 columns, 3) pixels."""
        rows, columns = pixels.shape[0] // PATCH, pixels.shape[1] // PATCH
        patches = pixels.view(rows, PATCH, columns, PATCH, 3).permute(0, 2, 4, 1, 3)
        tokens = self._linear(
            patches.reshape(rows * columns, -1), "embeddings.patch_embeddings.projection"
        )
        tokens = torch.cat([self._weights["embeddings.cls_token"][0], tokens])
        tokens += self._positions(rows, columns)
        kept = []
        for layer in range(LAYERS[-1]):
            tokens = self._block(tokens, f"encoder.layer.{layer}")
            if layer + 1 in LAYERS:
                kept.append(tokens)
        kept[-1] = self._norm(tokens, "layernorm")
        return torch.stack(kept, 1)[1:].unflatten(0, (rows, columns))

    def _block(self, tokens: Tensor, name: str) -> Tensor:
        normed = self._norm(tokens, f"{name}.norm1").to(self._dtype)
        query, key, value = (
            self._linear(normed, f"{name}.attention.attention.{part}")
            .view(1, len(tokens), HEADS, -1)
            .transpose(1, 2)
            for part in ("query", "key", "value")
        )
        mixed = attend(query, key, value)
        mixed = self._linear(mixed[0].transpose(0, 1).flatten(1), f"{name}.attention.output.dense")
        tokens = tokens.addcmul(mixed, self._weights[f"{name}.layer_scale1.lambda1"])
        hidden = self._linear(self._norm(tokens, f"{name}.norm2"), f"{name}.mlp.fc1")
        hidden = self._linear(functional.gelu(hidden), f"{name}.mlp.fc2")
        return tokens.addcmul(hidden, self._weights[f"{name}.layer_scale2.lambda1"])

    def _linear(self, values: Tensor, name: str) -> Tensor:
        weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        values = values.to(self._dtype)
        if self._is_packed:
            return torch.ops.mkldnn._linear_pointwise(values, weight, bias, "none", [], "")
        return functional.linear(values, weight, bias)

    def _norm(self, values: Tensor, name: str) -> Tensor:
        weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return functional.layer_norm(values, (WIDTH,), weight, bias, 1e-6)

    def _interpolate_positions(self, rows: int, columns: int) -> Tensor:
        stored = self._weights["embeddings.position_embeddings"][0]
        side = round((len(stored) - 1) ** 0.5)
        grid = stored[1:].T.reshape(1, WIDTH, side, side)
        grid = functional.interpolate(grid, (rows, columns), mode="bicubic")
        return torch.cat([stored[:1], grid[0].flatten(1).T])


def _on_stream(name: str) -> bool:
    return any(part in name for part in ("norm", "lambda", "cls_token", "position"))


@cache
def load_backbone(device: torch.device) -> Backbone:
    return Backbone(device, fast_dtype(device))
