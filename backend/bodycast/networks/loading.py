"""The networks that a job runs, kept between jobs until their file changes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import torch

from .backbone import load_backbone
from .decoders import Decoders
from .devices import choose_device
from .generators import Generators
from .hub import DINOV2
from .weights import SHIPPED, Architecture, Network, read_weights, weights_file


@dataclass(frozen=True, eq=False)
class Networks:
    decoders: Decoders
    generators: Generators | None  # the paper's, which then make the scan
    frame: tuple[int, int]  # the size of the generators' picture


def load_networks(
    weights: Path | None = None,
    device: str = "auto",
    say: Callable[[str], None] = lambda step: None,
) -> Networks:
    """Load the networks, and download the backbone if this is its first use."""
    where = choose_device(device)
    network, architecture = _read(*weights_file(weights or SHIPPED), where)
    if not DINOV2.is_cached:
        say(f"Downloading the backbone, once ({DINOV2.megabytes} MB)")
    load_backbone(where)
    if isinstance(network, Decoders):
        return Networks(network, None, architecture.frame)
    return Networks(load_networks(None, device).decoders, network, architecture.frame)


@lru_cache(2)
def _read(path: Path, changed: int, device: torch.device) -> tuple[Network, Architecture]:
    network, architecture = read_weights(path)
    return network.to(device), architecture
