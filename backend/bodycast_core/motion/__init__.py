"""Motion files, read as poses of the 55-joint skeleton and put on a person."""

from collections.abc import Callable
from pathlib import Path

from ..errors import BodycastError
from .amass import read_amass, read_json_pose
from .built_in import BUILT_IN_CLIPS
from .bvh import read_bvh
from .clip import Motion, mirror, resample
from .editing import Playback, play
from .figure import Figure
from .footing import place
from .mapping import BoneMap, map_bones, read_bone_map, write_bone_map
from .retarget import retarget
from .skeleton_clip import SkeletonClip

__all__ = [
    "BLENDER_SUFFIXES",
    "BUILT_IN_CLIPS",
    "MOTION_SUFFIXES",
    "BoneMap",
    "Figure",
    "Motion",
    "Playback",
    "mirror",
    "place",
    "play",
    "read_bone_map",
    "read_mapped_motion",
    "read_motion",
    "resample",
    "write_bone_map",
]

MOTION_SUFFIXES = (".bvh", ".npz", ".smpl", ".json")
BLENDER_SUFFIXES = (".fbx", ".glb", ".gltf")  # clips that only Blender's importers read


def read_motion(path: Path | str, bone_map: BoneMap | None = None) -> Motion:
    """Read a clip or a pose: BVH, an AMASS-style .npz, SMPLCodec, JSON, a result or a built-in."""
    return read_mapped_motion(path, bone_map)[0]


def read_mapped_motion(
    path: Path | str,
    bone_map: BoneMap | None = None,
    import_clip: Callable[[Path], SkeletonClip] | None = None,
) -> tuple[Motion, BoneMap | None]:
    """Read a motion, and give the bone mapping that it took, if it has a skeleton of its own.

    `import_clip` reads the files of `BLENDER_SUFFIXES`.
    """
    found = read_clip(path, import_clip)
    if isinstance(found, Motion):
        if bone_map:
            raise BodycastError(f"{Path(path).name} has no bones, so it takes no bone mapping.")
        return found, None
    bone_map = bone_map or map_bones(found)
    return retarget(found, bone_map), bone_map


def read_clip(
    path: Path | str, import_clip: Callable[[Path], SkeletonClip] | None = None
) -> Motion | SkeletonClip:
    """Read a file as it is: on our skeleton, or on one that has yet to be retargeted."""
    if str(path) in BUILT_IN_CLIPS:
        return BUILT_IN_CLIPS[str(path)]()
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix == ".pkl":
        raise BodycastError(f"{path.name} is a pickle, which can run code. Save it as an .npz.")
    if import_clip and suffix in BLENDER_SUFFIXES:
        return import_clip(path)
    if suffix not in MOTION_SUFFIXES:
        choices = (*MOTION_SUFFIXES, *(BLENDER_SUFFIXES if import_clip else ()), *BUILT_IN_CLIPS)
        raise BodycastError(f"{path.name} is not a motion file: use {', '.join(choices)}.")
    if suffix == ".bvh":
        return read_bvh(path)
    return read_json_pose(path) if suffix == ".json" else read_amass(path)
