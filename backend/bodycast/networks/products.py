"""Linear layers with frozen weights, in the form that the device multiplies fastest.

oneDNN's operators are private to torch, whose version is pinned.
"""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from .devices import fast_dtype

_ZERO = 128  # of int8 inputs, which oneDNN takes unsigned
_USUAL_ROWS = 393

Layer = Callable[[Tensor], Tensor]


def quickest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where it is native, else int8 on an x86 CPU, else float32."""
    dtype = fast_dtype(device)
    return torch.int8 if dtype == torch.float32 and _has_onednn(device) else dtype


def _has_onednn(device: torch.device) -> bool:
    is_x86 = device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return is_x86 and torch.backends.mkldnn.is_available()


def float_linear(weight: Tensor, bias: Tensor) -> Layer:
    """Make a layer that computes in its weights' type."""
    dtype = weight.dtype
    if not _has_onednn(weight.device) or dtype not in (torch.float32, fast_dtype(weight.device)):
        return lambda values: functional.linear(values.to(dtype), weight, bias)
    # oneDNN would rearrange the matrix at each use. Packed, it beats MKL in float32 too.
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS)
    product = torch.ops.mkldnn._linear_pointwise
    return lambda values: product(values.to(dtype), packed, bias, "none", [], "")


class Int8Linear:
    """Dynamic quantization: each output's weights have a scale, and so has each input row."""

    def __init__(self, weight: Tensor, bias: Tensor, most: int | None = None) -> None:
        self._scales = weight.abs().amax(1).clamp(min=1e-20) / (most or _largest_weight())
        integers = (weight / self._scales[:, None]).round_().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(integers, [_USUAL_ROWS, weight.shape[1]])
        self._bias, self._zeros = bias, torch.zeros(len(weight), dtype=torch.long)
        self._offset = torch.tensor(_ZERO + 0.5)  # so that truncating rounds

    def __call__(self, values: Tensor) -> Tensor:
        """(N, outputs) float32 from (N, inputs)."""
        steps = torch.maximum(values.amax(1, True), -values.amin(1, True)).clamp_(min=1e-20) / 127
        integers = torch.addcmul(self._offset, values, steps.reciprocal()).to(torch.uint8)
        products = torch.ops.onednn.qlinear_pointwise(
            *(integers, 1.0, _ZERO, self._packed, self._scales, self._zeros, None),
            *(1.0, 0, torch.float32, "none", [], ""),
        )
        return torch.addcmul(self._bias, products, steps, out=products)


@cache
def _largest_weight() -> int:
    """127, or 63 on a CPU without VNNI, whose sums of two products saturate at 16 bits."""
    ones = torch.ones(64, 64)
    is_exact = (Int8Linear(ones, torch.zeros(64), 127)(ones) - 64).abs().max() < 0.01
    return 127 if is_exact else 63
