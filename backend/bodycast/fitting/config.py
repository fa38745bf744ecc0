"""The fit's settings: a preset, with the user's TOML file laid over it.

`data/default.toml` says what each one means.
"""

import tomllib
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from bodycast_core.errors import BodycastError
from bodycast_core.formats.textfile import read_text
from bodycast_core.options import FOCAL_MM

from ..perception.lens import CameraConfig
from .terms import KERNELS
from .unknowns import GROUPS

DATA = Path(__file__).parent / "data"
SOLVERS = ("levenberg-marquardt", "l-bfgs")
MAX_BYTES = 10**6


@dataclass(frozen=True)
class Weights:
    body_keypoints: float
    palm_keypoints: float
    finger_keypoints: float
    face_keypoints: float
    sketch_plane: float
    sketch_depth: float
    hand_sketch: float
    face_sketch: float
    joints: float
    beyond: float
    coordinates: float
    relief: float
    bone_directions: float
    bone_twists: float
    normals: float
    build: float
    tilt: float
    floor: float
    field_outer: float
    field_inner: float
    mask: float
    pose: float
    shape: float
    hands: float
    jaw: float
    expression: float
    limits: float
    collision: float
    pitch: float
    roll: float
    height: float
    upright: float
    straight_legs: float
    level_feet: float
    hanging_arms: float
    resting_hands: float

    def times(self, factors: dict[str, float]) -> "Weights":
        return replace(self, **{key: getattr(self, key) * each for key, each in factors.items()})


@dataclass(frozen=True)
class KeypointConfig:
    scale: float
    hand_scale: float
    face_scale: float
    least_confidence: float


@dataclass(frozen=True)
class SilhouetteConfig:
    resolution: int
    spacing: int
    outer_kernel: str
    outer_scale: float
    inner_kernel: str
    inner_scale: float
    mask_reach: float
    clothes: float
    hair: float
    shoes: float


@dataclass(frozen=True)
class VirtualJoints:
    shoulder: tuple[float, float] = (0.0, 0.0)
    hip: tuple[float, float] = (0.0, 0.0)
    neck: float = 0.0
    pelvis: float = 0.0


@dataclass(frozen=True)
class Stage:
    free: tuple[str, ...]
    rounds: int
    steps: int
    alternate: bool
    anneal: dict[str, float]


@dataclass(frozen=True)
class Config:
    solver: str
    tolerance: float
    settled: float
    shape_components: int
    expression_components: int
    pose_slack: float
    marker_offsets: bool
    completion: bool
    camera: CameraConfig
    weights: Weights
    keypoints: KeypointConfig
    silhouette: SilhouetteConfig
    virtual_joints: dict[str, VirtualJoints]  # by detector
    stages: dict[str, Stage]


def load_config(preset: str = "default", path: Path | None = None) -> Config:
    table = tomllib.loads((DATA / "default.toml").read_text())
    for stage in table["stages"].values():
        stage["anneal"] = {field.name: 1.0 for field in fields(Weights)} | stage["anneal"]
    for layer in filter(None, (DATA / f"{preset}.toml", path)):
        try:
            table = _laid_over(table, tomllib.loads(read_text(layer, MAX_BYTES)), "")
        except (ValueError, RecursionError) as error:
            raise BodycastError(f"{layer.name}: {error}.") from error
    enabled = table["virtual_joints"].pop("enabled")
    records: dict[str, Any] = {
        "camera": CameraConfig(**table["camera"]),
        "weights": Weights(**table["weights"]),
        "keypoints": KeypointConfig(**table["keypoints"]),
        "silhouette": SilhouetteConfig(**table["silhouette"]),
        "virtual_joints": {
            detector: VirtualJoints(**places) if enabled else VirtualJoints()
            for detector, places in table["virtual_joints"].items()
        },
        "stages": {name: Stage(**stage) for name, stage in table["stages"].items()},
    }
    return Config(**table | records)


_CHOICES = {"solver": SOLVERS, "outer_kernel": KERNELS, "inner_kernel": KERNELS, "free": GROUPS}
_LENGTHS = {"intrinsics": (0, 4), "shoulder": (2,), "hip": (2,)}
_RANGES = {
    **dict.fromkeys(("shoulder", "hip", "neck", "pelvis"), (-1, 1)),
    **dict.fromkeys(("scale", "hand_scale", "face_scale"), (1e-4, 10)),
    **dict.fromkeys(("outer_scale", "inner_scale", "mask_reach"), (1e-4, 10)),
    **dict.fromkeys(("shape_components", "steps", "spacing"), (1, 1000)),
    "height": (1, 1e6),  # a given height is always met
    "intrinsics": (-1e6, 1e6),
    "default_focal_mm": FOCAL_MM,
    "resolution": (32, 2048),
    "rounds": (0, 1000),
}


def _laid_over(old: Any, new: Any, place: str) -> Any:
    """`new` in place of `old`, once it is known to be the same kind of value."""
    key = place.rpartition(".")[2]
    if isinstance(old, dict):
        if not isinstance(new, dict):
            raise ValueError(f"{place} must be a table")
        prefix = f"{place}." if place else ""
        if unknown := sorted(new.keys() - old.keys()):
            raise ValueError(f"{prefix}{unknown[0]} is none of the settings {', '.join(old)}")
        return old | {name: _laid_over(old[name], new[name], prefix + name) for name in new}
    if isinstance(old, list | tuple):
        if not isinstance(new, list):
            raise ValueError(f"{place} must be a list")
        if len(new) not in _LENGTHS.get(key, (len(new),)):
            raise ValueError(f"{place} must have {_LENGTHS[key][-1]} numbers")
        values = tuple(_laid_over("" if key in _CHOICES else 0.0, each, place) for each in new)
        if key == "intrinsics" and min(values[:2], default=1) < 1:
            raise ValueError(f"{place} must start with two focal lengths in pixels")
        return values
    if key in _CHOICES:
        if new not in _CHOICES[key]:
            raise ValueError(f"{place} takes {', '.join(_CHOICES[key])}, not {new!r}")
    elif isinstance(old, bool):
        if not isinstance(new, bool):
            raise ValueError(f"{place} must be true or false")
    else:
        low, high = _RANGES.get(key, (0, 1e6))
        if type(new) not in (int, type(old)) or not low <= new <= high:
            kind = "whole number" if isinstance(old, int) else "number"
            raise ValueError(f"{place} must be a {kind} from {low:g} to {high:g}, not {new!r}")
        return type(old)(new)
    return new
