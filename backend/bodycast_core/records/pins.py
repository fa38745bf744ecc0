"""A fit with the user's corrections: what a .blend keeps, and a refit takes and gives."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from ..arrays import Array
from ..body.keypoints import BODY_NAMES, KEYPOINT_COUNT
from ..body.model import BodyModel, BodyParams
from ..body.skeleton import JOINT_COUNT, SIDES, other_side
from ..errors import BodycastError
from ..geometry.camera import Camera
from .result import Result

_PAIRS = ("ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle", "heel", "big_toe")
PINS = ("nose", *(f"{side}_{name}" for side in SIDES for name in _PAIRS))
PARTS = {  # whose left and right can be exchanged
    "trunk": ("eye", "ear", "shoulder", "hip"),
    "arms": ("elbow", "wrist"),
    "legs": ("knee", "ankle", "heel", "big_toe", "small_toe"),
}
EFFORTS = ("nudge", "settle", "restart")
FORMAT_VERSION = 1

_LARGEST = 1e7  # of any number
_MOST_COMPONENTS = 1000


@dataclass(frozen=True)
class Edits:
    """Names are those after the swap, and pixels those of the photo at its own size."""

    dragged: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    off: frozenset[str] = frozenset()
    swapped: frozenset[str] = frozenset()  # of PARTS

    def drag(self, name: str, pixel: tuple[float, float]) -> "Edits":
        return replace(self, dragged={**self.dragged, name: pixel}, off=self.off - {name})

    def switch(self, name: str) -> "Edits":
        return replace(self, off=self.off ^ {name})

    def swap(self, parts: Iterable[str]) -> "Edits":
        """Exchange left and right: pins stay where they are, and take their twins' names."""
        changed = frozenset(parts)
        return Edits(
            {twin_in(changed, name): pixel for name, pixel in self.dragged.items()},
            frozenset(twin_in(changed, name) for name in self.off),
            self.swapped ^ changed,
        )

    def applied_to(self, found: Array) -> Array:
        """The body's (25, 3) pixels and confidences. A foot goes where its ankle is dragged."""
        points = found[[BODY_NAMES.index(twin_in(self.swapped, name)) for name in BODY_NAMES]]
        row = {name: points[index] for index, name in enumerate(BODY_NAMES)}
        for side in SIDES:
            if (ankle := f"{side}_ankle") in self.dragged:
                for part in ("heel", "big_toe", "small_toe"):
                    row[f"{side}_{part}"][:2] += self.dragged[ankle] - row[ankle][:2]
        for name, pixel in self.dragged.items():
            row[name][:] = *pixel, 1
        for name in self.off:
            row[name][2] = 0
        return points


def twin_in(parts: frozenset[str], name: str) -> str:
    """The name on the other side if it belongs to one of these parts, else itself."""
    swapped = any(name.partition("_")[2] in PARTS[part] for part in parts)
    return other_side(name) if swapped else name


@dataclass(frozen=True, eq=False)
class Correction:
    """The last fit, what was found in its photo, and what the user has made of that."""

    camera: Camera
    params: BodyParams
    model_digest: str
    model_size: float  # a fit may scale its model: see `size_of`
    found: Array  # (135, 3) pixels and confidences
    warnings: tuple[str, ...] = ()
    edits: Edits = field(default_factory=Edits)
    effort: str = "nudge"  # of the next refit: after a pin's move, a new mask, or a swap
    hold_shape: bool = False

    @staticmethod
    def of(result: Result) -> "Correction":
        model = result.model
        return Correction(
            result.camera,
            result.params,
            model.digest,
            size_of(model),
            result.found_keypoints,
            result.warnings,
        )

    def scaled(self, factor: float) -> "Correction":
        """Scale the person and their distance alike, so that they look the same."""
        view = self.camera.camera_from_world.copy()
        view[:3, 3] *= factor
        return replace(
            self,
            camera=replace(self.camera, camera_from_world=view),
            params=replace(self.params, translation=factor * self.params.translation),
            model_size=factor * self.model_size,
        )

    def text(self) -> str:
        record = asdict(self) | {"format_version": FORMAT_VERSION}
        return json.dumps(record, default=_plain)

    @staticmethod
    def read(text: str) -> "Correction":
        """Parse a correction's text, checking every shape, name and number."""
        try:
            record = json.loads(text)
            if record["format_version"] > FORMAT_VERSION:
                raise BodycastError("These pins come from a newer Bodycast. Update Bodycast.")
            return _checked(record)
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
            raise BodycastError("The person's pins are damaged.") from error


def size_of(model: BodyModel) -> float:
    """A length that only scaling changes."""
    return float(np.linalg.norm(model.joint_template.astype(float)))


def _plain(value: Any) -> object:
    return sorted(value) if isinstance(value, frozenset) else value.tolist()


def checked_edits(record: dict[str, Any]) -> Edits:
    """Make edits of their fields, as JSON gave them. Raises `ValueError` if they are damaged."""
    dragged = {
        name: tuple(_numbers(at, 2).tolist()) for name, at in dict(record["dragged"]).items()
    }
    off, swapped = frozenset(record["off"]), frozenset(record["swapped"])
    if not ({*dragged, *off} <= {*PINS} and swapped <= {*PARTS}):
        raise ValueError
    return Edits(dragged, off, swapped)


def _checked(record: dict[str, Any]) -> Correction:
    camera, params, edits = record["camera"], record["params"], record["edits"]
    width, height = _numbers(camera["image_size"], 2).astype(int).tolist()
    intrinsics = _numbers(camera["intrinsics"], 3, 3)
    view, size = _numbers(camera["camera_from_world"], 4, 4), float(_numbers(record["model_size"]))
    if min(width, height, *intrinsics.diagonal(), size) <= 0:
        raise ValueError
    if not np.allclose(view[:3, :3] @ view[:3, :3].T, np.eye(3), atol=1e-3):
        raise ValueError
    if record["effort"] not in EFFORTS:
        raise ValueError
    shape, expression = (
        _numbers(params[name], min(len(params[name]), _MOST_COMPONENTS))
        for name in ("shape", "expression")
    )
    return Correction(
        Camera(intrinsics, (width, height), view),
        BodyParams(
            _numbers(params["pose_rotvecs"], JOINT_COUNT, 3),
            shape,
            expression,
            _numbers(params["translation"], 3),
        ),
        str(record["model_digest"]),
        size,
        _numbers(record["found"], KEYPOINT_COUNT, 3),
        tuple(map(str, record["warnings"])),
        checked_edits(edits),
        record["effort"],
        bool(record["hold_shape"]),
    )


def _numbers(value: object, *shape: int) -> Array:
    array = np.array(value, float)
    if array.shape != shape or not (np.abs(array) < _LARGEST).all():
        raise ValueError
    return array
