"""Face animation: blend shape curves over time, and how they join a body's motion."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..body.expressions import VISEMES
from ..body.skeleton import JOINT
from ..errors import BodycastError
from .clip import Motion, check_timing, resample

HEAD_SHARES = {"neck": 0.4, "head": 0.6}  # of a performer's turn of the head
JAW_AND_EYES = [JOINT[name] for name in ("jaw", "left_eye_smplhf", "right_eye_smplhf")]


@dataclass(frozen=True, eq=False)
class FaceClip:
    """K keys of a face, between which it moves linearly."""

    name: str  # of its file
    seconds: Array  # (K,) rising from 0
    curves: dict[str, Array]  # (K,) weights by the name of their blend shape
    head_rotvecs: Array | None = None  # (K, 3) against the chest, if the head was recorded

    @property
    def is_speech(self) -> bool:
        """Whether it moves only the mouth, by visemes."""
        return not self.curves.keys().isdisjoint(VISEMES)

    def frame_count(self, fps: float) -> int:
        """Count the frames that it takes to reach the last key."""
        count = int(np.ceil(self.seconds[-1] * fps - 1e-6)) + 1
        check_timing(f"At {fps:g} frames a second, {self.name}", count, fps)
        return count


def with_faces(
    motion: Motion, clips: Sequence[FaceClip], fps: float, shape_names: Collection[str]
) -> Motion:
    """Play face clips beside a motion, on a body with these blend shapes.

    All start together, and those that end early hold their last frame. Speech takes over the
    mouth of a performance, and a performance that turns the head takes over the neck and head.
    """
    if not clips:
        return motion
    if "jawOpen" not in shape_names:
        raise BodycastError(
            f"{clips[0].name} needs ARKit's blend shapes, which only the open body has."
        )
    if len(clips) > len({clip.is_speech for clip in clips}):
        raise BodycastError("A face plays one take and one file of cues at a time.")
    motion = motion if motion.fps == fps else resample(motion, fps)
    count = max(len(motion), *(clip.frame_count(fps) for clip in clips))
    frames, seconds = np.minimum(np.arange(count), len(motion) - 1), np.arange(count) / fps
    motion = motion.at(frames)
    poses, face = motion.pose_rotvecs, motion.face
    poses[:, JOINT["jaw"]] = 0  # or the shapes would add to a jaw that is open already
    for clip in sorted(clips, key=lambda each: each.is_speech):
        face |= {name: np.interp(seconds, clip.seconds, v) for name, v in clip.curves.items()}
        if any(name.startswith("eyeLook") for name in clip.curves):
            poses[:, JAW_AND_EYES] = 0
        if clip.head_rotvecs is not None:
            turn = np.transpose([np.interp(seconds, clip.seconds, v) for v in clip.head_rotvecs.T])
            for joint, share in HEAD_SHARES.items():
                poses[:, JOINT[joint]] = share * turn
    return replace(motion, pose_rotvecs=poses, face=face)


def curves_for(face: Mapping[str, Array], names: Collection[str]) -> dict[str, Array]:
    """The curves of a mesh's blend shapes. One without visemes gets their ARKit mixes."""
    curves = dict(face)
    if VISEMES.keys().isdisjoint(names):
        for viseme in (name for name in VISEMES if name in face):
            for name, weight in VISEMES[viseme].items():
                curves[name] = curves.get(name, 0) + weight * face[viseme]
    return {name: curves[name] for name in names if name in curves}


def face_weights(motion: Motion, names: Sequence[str], resting: Mapping[str, float]) -> Array:
    """(N, E) weights of a mesh's blend shapes. One without a curve keeps its resting value."""
    curves, weights = curves_for(motion.face, names), np.empty((len(motion), len(names)))
    for column, name in enumerate(names):
        weights[:, column] = curves.get(name, resting.get(name, 0.0))
    return weights
