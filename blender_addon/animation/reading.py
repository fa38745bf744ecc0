"""Reading a clip and fitting it to a body, in a child process or in place.

Only FBX, glTF and armatures need bpy, so any Python can `run` it for other files.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.motion import BodyProportions, Motion, play
from bodycast_core.motion.files import BLENDER_SUFFIXES, read_clip
from bodycast_core.motion.mapping import BoneMap, map_bones
from bodycast_core.motion.retarget import retarget
from bodycast_core.motion.skeleton_clip import SkeletonClip
from bodycast_core.options import Playback
from bodycast_core.process.child_job import MOTION

Body = tuple[Array, Array, Array]  # the arguments of `BodyProportions.of`


@dataclass(frozen=True)
class Order:
    """Which clip a user wants, and how."""

    clip: str  # a file, the name of a built-in clip, or the name of an armature
    playback: Playback
    is_armature: bool = False
    mapping: dict[str, str] | None = None  # bones by joint; without it, they are found

    @property
    def label(self) -> str:
        return self.clip if self.is_armature else Path(self.clip).name

    @property
    def needs_blender(self) -> bool:
        return self.is_armature or Path(self.clip).suffix.lower() in BLENDER_SUFFIXES

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_json(text: str) -> "Order":
        fields = json.loads(text)
        return Order(**fields | {"playback": Playback(**fields["playback"])})


@dataclass(frozen=True)
class Outcome:
    """A fitted motion, or why a skeleton gave none. Either way, its mapping can be corrected."""

    motion: Motion | None
    bones: tuple[str, ...]  # empty if the clip has no skeleton of its own
    mapping: dict[str, str]
    problem: str  # the error, or the doubt about the mapping


def fit_clip(clip: Motion | SkeletonClip, order: Order, body: Body, fps: float) -> Outcome:
    if isinstance(clip, Motion):
        if order.mapping is not None:
            raise BodycastError(f"{order.label} has no bones of its own to map.")
        return Outcome(play(clip, BodyProportions.of(*body), fps, order.playback), (), {}, "")
    try:
        mapping = map_bones(clip) if order.mapping is None else BoneMap(order.mapping)
        motion = retarget(clip, mapping)
    except BodycastError as error:
        return Outcome(None, clip.bones, order.mapping or {}, str(error))
    motion = play(motion, BodyProportions.of(*body), fps, order.playback)
    return Outcome(motion, clip.bones, mapping.bones, mapping.doubt)


def write_order(folder: Path, order: Order, body: Body, fps: float) -> None:
    np.savez(folder / "order.npz", *body, order.to_json(), fps)


def run(folder: Path) -> None:
    """Do the folder's order, for `read_outcome`. An armature comes as a `scene_copy`."""
    with np.load(folder / "order.npz") as stored:
        vertices, joints, rotations, text, fps = stored.values()
    order = Order.from_json(text.item())
    clip = _read_in_blender(order, folder) if order.needs_blender else read_clip(Path(order.clip))
    outcome = fit_clip(clip, order, (vertices, joints, rotations), fps.item())
    if outcome.motion:
        outcome.motion.save(folder / MOTION)
    notes = outcome.bones, outcome.mapping, outcome.problem
    (folder / "mapping.json").write_text(json.dumps(notes))


def read_outcome(folder: Path) -> Outcome:
    bones, mapping, problem = json.loads((folder / "mapping.json").read_bytes())
    motion = Motion.load(folder / MOTION) if (folder / MOTION).exists() else None
    return Outcome(motion, tuple(bones), mapping, problem)


def _read_in_blender(order: Order, folder: Path) -> SkeletonClip:
    import bpy

    from ..jobs.scene_copy import append_copy
    from .armatures import clip_of_armature
    from .importing import import_clip

    if not order.is_armature:
        return import_clip(Path(order.clip))
    bpy.ops.wm.read_factory_settings(use_empty=True)
    return clip_of_armature(append_copy(folder), bpy.context.scene)
