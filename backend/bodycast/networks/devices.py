"""Where the networks run, and in which precision."""

import torch

from bodycast_core.errors import BodycastError


def choose_device(name: str) -> torch.device:
    """With its index, as tensors name it, so that what is cached for a device is loaded once."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    if name == "auto":
        name = "cuda" if present["cuda"] else "cpu"
    if not present.get(name):
        raise BodycastError(f"This PyTorch finds no {name} device here. Use the device cpu.")
    if name == "cpu":
        return torch.device(name)
    return torch.device(name, torch.cuda.current_device() if name == "cuda" else 0)


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes in it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, fast_dtype(device) == torch.bfloat16)


def current_dtype(device: torch.device) -> torch.dtype:
    """What layers compute in here: within `mixed_precision`, or outside it."""
    is_mixed = torch.is_autocast_enabled(device.type)
    return torch.get_autocast_dtype(device.type) if is_mixed else torch.float32


def full_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, enabled=False)
