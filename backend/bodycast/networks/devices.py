"""Where the networks run, and in which precision."""

import torch

from bodycast_core.errors import BodycastError


def choose_device(name: str) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    if name == "auto":
        return torch.device("cuda" if present["cuda"] else "cpu")
    if not present.get(name):
        raise BodycastError(f"This PyTorch finds no {name} device here. Use the device cpu.")
    return torch.device(name)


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
