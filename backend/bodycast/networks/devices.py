"""Where the networks run, and in which precision."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from bodycast_core.errors import BodycastError


def choose_device(name: str) -> torch.device:
    """The device of this name. "auto" is a CUDA card that can run kernels, else the CPU.

    It has its index, as tensors name it, so that what is cached for a device is loaded once.
    """
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    if name == "auto":
        name = "cuda" if present["cuda"] and not cuda_failure() else "cpu"
    elif name == "cuda" and present["cuda"] and (failure := cuda_failure()):
        raise BodycastError(f"This PyTorch cannot use the card ({failure}). Use the device cpu.")
    if not present.get(name):
        raise BodycastError(f"This PyTorch finds no {name} device here. Use the device cpu.")
    if name == "cpu":
        return torch.device(name)
    return torch.device(name, torch.cuda.current_device() if name == "cuda" else 0)


def cuda_failure() -> str | None:
    """Why the card cannot run a convolution and a product, if it cannot.

    CUDA also lists cards that this build of PyTorch has no kernels for, and ones that are full.
    """
    try:
        ones = torch.ones(1, 1, 4, 4, device="cuda")
        torch.conv2d(ones @ ones, ones).item()
    except RuntimeError as error:
        return str(error).partition("\n")[0] or type(error).__name__
    return None


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Give torch so many threads, and at least one: here, and in threads that start meanwhile."""
    before = torch.get_num_threads()
    torch.set_num_threads(max(count, 1))
    try:
        yield
    finally:
        torch.set_num_threads(before)


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes in it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
        native = native and torch.ops.mkldnn._is_mkldnn_bf16_supported()  # ONEDNN_MAX_CPU_ISA
    return torch.bfloat16 if native else torch.float32


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, fast_dtype(device) == torch.bfloat16)


def current_dtype(device: torch.device) -> torch.dtype:
    """What layers compute in here: within `mixed_precision`, or outside it."""
    is_mixed = torch.is_autocast_enabled(device.type)
    return torch.get_autocast_dtype(device.type) if is_mixed else torch.float32


def full_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, enabled=False)
