"""A person's motion in a video, with its camera: what `bodycast track` writes as motion.npz."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..arrays import Array
from ..body.keypoints import BODY_NAMES, KEYPOINT_COUNT
from ..body.model import BodyParams, global_rotations
from ..body.skeleton import JOINT_COUNT
from ..errors import BodycastError
from ..formats.numeric_file import is_moderate, read_arrays
from ..geometry.camera import Camera
from ..geometry.rotations import (
    quaternions_to_rotvecs,
    rotvecs_to_matrices,
    rotvecs_to_quaternions,
    without_flips,
)
from ..records.pins import Edits, checked_edits
from .clip import Motion, check_timing, leg_scale, lowest_levels

FILE_NAME = "motion.npz"
FORMAT_VERSION = 1
VERSION_KEY = "track_version"
_MAX_BYTES = 10**9
_EVIDENCE = "evidence_"
_ROWS = {  # the shape of one frame's part of each array
    "times": (),
    "pose_rotvecs": (JOINT_COUNT, 3),
    "pelvis": (3,),
    "joints_camera": (JOINT_COUNT, 3),
    "keypoint_pixels": (len(BODY_NAMES), 2),
    "seen": (),
    "boxes": (4,),
}


@dataclass(frozen=True, eq=False)
class Track:
    """A row for each of a video's N frames. The world is Y-up, with its floor at y = 0.

    The camera stands still in that world. If the real one moved, only `motion` allows for it.
    """

    times: Array  # (N,) seconds, increasing
    fps: float  # of `motion`
    pose_rotvecs: Array  # (N, 55, 3)
    pelvis: Array  # (N, 3), of the person at their own size
    expressions: Array  # (N, E)
    expression_names: tuple[str, ...]  # none if the face never showed
    joints_camera: Array  # (N, 55, 3)
    keypoint_pixels: Array  # (N, 25, 2), of the body as it was solved
    seen: Array  # (N,) bool. Elsewhere, the pose is held or blended
    boxes: Array  # (N, 4) left, top, right, bottom
    shape: Array  # (S,)
    scale: float  # of the body model, for a typed height
    rest_joints: Array  # (55, 3) of that shape and scale, in the bind pose
    model_digest: str
    camera: Camera
    camera_moves: bool
    warnings: tuple[str, ...] = ()
    edits: Mapping[int, Edits] = field(default_factory=dict)  # the user's pins, by frame
    evidence: Mapping[str, Array] = field(default_factory=dict)  # what a pin is solved with

    def __len__(self) -> int:
        return len(self.times)

    @cached_property
    def motion(self) -> Motion:
        """The clip at an even frame rate, on the mean open body; in place if the camera moves."""
        count = round((self.times[-1] - self.times[0]) * self.fps) + 1
        check_timing("The tracked motion", count, self.fps)
        times = self.times[0] + np.arange(count) / self.fps
        turns = without_flips(rotvecs_to_quaternions(self.pose_rotvecs))
        poses = quaternions_to_rotvecs(interpolated(times, self.times, turns))
        pelvis = interpolated(times, self.times, self.pelvis) / leg_scale(self.rest_joints)
        if self.camera_moves:
            rotations = global_rotations(rotvecs_to_matrices(poses.swapaxes(0, 1)))
            pelvis = np.outer(-lowest_levels(0 * pelvis, rotations), (0, 1, 0))
        weights = interpolated(times, self.times, self.expressions).T
        face = dict(zip(self.expression_names, weights, strict=True))
        return Motion(poses, pelvis, self.fps, face)

    def params(self, frame: int) -> BodyParams:
        """One frame's body, for the model that was tracked with, scaled by `scale`."""
        translation = self.pelvis[frame] - self.rest_joints[0]
        poses, expression = self.pose_rotvecs[frame], self.expressions[frame]
        return BodyParams(poses.astype(float), self.shape, expression, translation)

    def heading(self, frame: int) -> float:
        """Radians: 0 facing the camera, positive when turned toward the picture's right."""
        view = self.camera.camera_from_world
        back = -view[:3, :3].T @ view[:3, 3] - self.pelvis[frame]
        forward = rotvecs_to_matrices(self.pose_rotvecs[frame, 0])[:, 2]
        return float(np.angle(complex(forward[2], forward[0]) / complex(back[2], back[0])))

    def keypoints(self, frame: int) -> Array:
        """(135, 3) pixels and confidences of the solved body's keypoints, for pins to start at."""
        found = np.zeros((KEYPOINT_COUNT, 3))
        found[: len(BODY_NAMES)] = np.insert(self.keypoint_pixels[frame], 2, 1, 1)
        return found

    def save(self, file: Path | BinaryIO) -> None:
        """Write motion.npz."""
        arrays = {each.name: getattr(self, each.name) for each in fields(self)}
        arrays |= vars(arrays.pop("camera"))
        arrays |= {_EVIDENCE + name: each for name, each in arrays.pop("evidence").items()}
        edits = {frame: vars(each) for frame, each in self.edits.items()}
        arrays |= {"edits": json.dumps(edits, default=sorted), VERSION_KEY: FORMAT_VERSION}
        np.savez_compressed(file, **arrays)

    @staticmethod
    def load(file: Path | BinaryIO, with_evidence: bool = True) -> "Track":
        """Read and check motion.npz. Without its evidence, a track cannot be pinned."""
        name = file.name if isinstance(file, Path) else FILE_NAME
        own = [each.name for record in (Track, Camera) for each in fields(record)]
        arrays, _ = read_arrays(file, None if with_evidence else [*own, VERSION_KEY], _MAX_BYTES)
        try:
            if arrays[VERSION_KEY] > FORMAT_VERSION:
                raise BodycastError(f"{name} comes from a newer Bodycast. Update Bodycast.")
            return _checked(arrays)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise BodycastError(f"{name} is damaged, or is no tracked motion.") from error


def interpolated(times: Array, known_times: Array, values: Array) -> Array:
    """Interpolate (K, ...) values linearly to (N,) times. The ends are held."""
    places = np.interp(times, known_times, np.arange(len(known_times)))
    before = places.astype(int)
    after = np.minimum(before + 1, len(known_times) - 1)
    share = (places - before).reshape(-1, *[1] * (values.ndim - 1))
    return values[before] + share * (values[after] - values[before])


def _checked(arrays: dict[str, Array]) -> Track:
    def numbers(name: str, *shape: int) -> Array:
        array = arrays[name]
        if array.shape != shape or array.dtype.kind not in "fiub" or not is_moderate(array):
            raise ValueError(name)
        return array

    count, names = len(arrays["times"]), tuple(map(str, arrays["expression_names"]))
    rows = {name: numbers(name, count, *shape) for name, shape in _ROWS.items()}
    width, height = numbers("image_size", 2).astype(int).tolist()
    camera = Camera(
        numbers("intrinsics", 3, 3), (width, height), numbers("camera_from_world", 4, 4)
    )
    fps, scale = float(numbers("fps")), float(numbers("scale"))
    rest_joints = numbers("rest_joints", JOINT_COUNT, 3)
    edits = {int(k): checked_edits(each) for k, each in json.loads(str(arrays["edits"])).items()}
    positive = fps, scale, count, width, height, leg_scale(rest_joints)
    if min(positive) <= 0 or (np.diff(rows["times"]) <= 0).any() or {*edits} - {*range(count)}:
        raise ValueError
    return Track(
        **rows,
        fps=fps,
        expressions=numbers("expressions", count, len(names)),
        expression_names=names,
        shape=numbers("shape", len(arrays["shape"])),
        scale=scale,
        rest_joints=rest_joints,
        model_digest=str(arrays["model_digest"]),
        camera=camera,
        camera_moves=bool(numbers("camera_moves")),
        warnings=tuple(map(str, arrays["warnings"])),
        edits=edits,
        evidence={
            name.removeprefix(_EVIDENCE): numbers(name, *each.shape)
            for name, each in arrays.items()
            if name.startswith(_EVIDENCE)
        },
    )
