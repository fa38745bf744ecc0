"""Weights files: half-precision safetensors that say which network they belong to."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from bodycast_core.errors import BodycastError

from .decoders import Decoders
from .generators import Generators

SHIPPED = Path(__file__).parent / "data" / "default.safetensors"
RUN_FILE = "weights.safetensors"  # in a training run's folder

_ON_BACKBONE, _ON_FINDER = ("parser.", "orientation."), ("finder.offsets.", "finder.beyond.")

Network = Decoders | Generators


@dataclass(frozen=True)
class Architecture:
    """All but `kind` concern the paper's generators only."""

    kind: str = "decoders"  # or "generators"
    width: int = 64
    blocks: int = 9
    scales: int = 4
    frame_width: int = 720
    frame_height: int = 960

    @property
    def frame(self) -> tuple[int, int]:
        return self.frame_width, self.frame_height

    def build(self) -> Network:
        network = (
            Decoders()
            if self.kind == "decoders"
            else Generators(self.width, self.blocks, self.scales)
        )
        return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def write_tensors(path: Path, tensors: dict[str, Tensor], notes: dict[str, str]) -> None:
    """Write a safetensors file, whole or not at all, whenever the process is killed."""
    partial = path.with_name(f"{path.name}.partial")
    content = save({name: each.cpu().contiguous() for name, each in tensors.items()}, notes)
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    with safe_open(path, "pt") as file:
        return {name: file.get_tensor(name) for name in file.offset_keys()}, file.metadata() or {}


def halved(network: nn.Module) -> dict[str, Tensor]:
    return {name: each.half() for name, each in network.state_dict().items()}


def weights_file(path: Path) -> tuple[Path, int]:
    """This file, or that of this training run; and when it was last written."""
    path = path / RUN_FILE if path.is_dir() else path
    if not path.is_file():
        raise BodycastError(f"The weights file {path} does not exist.")
    return path, path.stat().st_mtime_ns


def write_weights(path: Path, network: Network, architecture: Architecture, **notes: str) -> None:
    notes["architecture"] = json.dumps(asdict(architecture))
    write_tensors(path, halved(network), notes)


def read_weights(path: Path) -> tuple[Network, Architecture]:
    """Read a network from a weights file, or from the folder of a training run."""
    path, _ = weights_file(path)
    try:
        tensors, notes = read_tensors(path)
        architecture = Architecture(**json.loads(notes["architecture"]))
        network = architecture.build()
        if isinstance(network, Decoders) and path != SHIPPED:
            tensors = _with_later_heads(tensors, network)
        network.load_state_dict(tensors)
    except (OSError, SafetensorError, KeyError, ValueError, TypeError, RuntimeError) as error:
        advice = " Install Bodycast again, or press Repair in Blender." * (path == SHIPPED)
        raise BodycastError(
            f"{path} is damaged, or not a {RUN_FILE} from this version's `bodycast train`.{advice}"
        ) from error
    return network.eval().requires_grad_(False), architecture


def _with_later_heads(tensors: dict[str, Tensor], network: Decoders) -> dict[str, Tensor]:
    """Complete weights from before the parser and the last dense-pose outputs existed.

    What reads the backbone alone is the shipped one. The dense-pose head's heads stay at zero.
    """
    if any(name.startswith(_ON_BACKBONE) for name in tensors):
        return tensors
    shipped, zeros = read_tensors(SHIPPED)[0], network.state_dict()
    added = {name: each for name, each in shipped.items() if name.startswith(_ON_BACKBONE)}
    added |= {name: each for name, each in zeros.items() if name.startswith(_ON_FINDER)}
    return added | tensors
