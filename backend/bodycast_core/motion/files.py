"""Reading a motion from any kind of file."""

import json
import logging
import tempfile
from os import PathLike
from os.path import lexists
from pathlib import Path

from ..errors import BodycastError
from ..formats.textfile import check_size
from ..process.blender_job import blender_host, run_job
from ..process.scratch import scratch_folder
from ..process.staging import writing
from .amass import read_amass, read_json_pose
from .built_in import BUILT_IN_CLIPS
from .bvh import read_bvh
from .clip import MAX_FILE_BYTES, Motion
from .mapping import BoneMap, map_bones, read_bone_map, write_bone_map
from .retarget import retarget
from .skeleton_clip import SkeletonClip

BLENDER_SUFFIXES = (".fbx", ".glb", ".gltf")  # read by Blender's importers
MOTION_SUFFIXES = (".bvh", *BLENDER_SUFFIXES, ".npz", ".smpl", ".json")

_log = logging.getLogger(__name__)


def read_motion(
    path: str | PathLike[str],
    mapping: BoneMap | str | PathLike[str] | None = None,
    *,
    save_mapping: str | PathLike[str] | None = None,
    blender: str | None = None,
) -> Motion:
    """Read a clip or a single pose from a file, or the built-in "idle" or "walk".

    `mapping` says which bone plays which joint; without it, a doubtful one is logged as a warning.
    `save_mapping` is a .json file for the one that was used. `blender` reads FBX and glTF.
    """
    if isinstance(mapping, str | PathLike):
        mapping = read_bone_map(mapping)
    clip = read_clip(Path(path), blender)
    if isinstance(clip, Motion):
        if mapping or save_mapping:
            raise BodycastError(f"{Path(path).name} has no bones of its own to map.")
        return clip
    mapping = mapping or map_bones(clip)
    if mapping.doubt:
        advice = "Save it with --save-mapping, correct it, and give it with --mapping."
        _log.warning("%s: the bone mapping is doubtful. %s %s", clip.name, mapping.doubt, advice)
    motion = retarget(clip, mapping)
    if save_mapping:
        write_bone_map(save_mapping, mapping)
    return motion


def read_clip(path: Path, blender: str | None = None) -> Motion | SkeletonClip:
    """Read a file as it is: on our skeleton, or on one that has yet to be retargeted."""
    suffix = path.suffix.lower()
    if str(path) in BUILT_IN_CLIPS:
        return BUILT_IN_CLIPS[str(path)]()
    if suffix == ".pkl":
        raise BodycastError(f"{path.name} is a pickle, which can run code. Save it as an .npz.")
    if not suffix and not lexists(path):
        raise BodycastError(
            f"There is no file or folder {path}, and the built-in clips are "
            f"{' and '.join(BUILT_IN_CLIPS)}."
        )
    if suffix not in MOTION_SUFFIXES:
        raise BodycastError(
            f"{path.name} is not a motion file: use {', '.join(MOTION_SUFFIXES)}, "
            f"or the name {' or '.join(BUILT_IN_CLIPS)}."
        )
    if suffix in BLENDER_SUFFIXES:
        return _import_with_blender(path, blender)
    if suffix == ".bvh":
        return read_bvh(path)
    return read_json_pose(path) if suffix == ".json" else read_amass(path)


def _import_with_blender(path: Path, blender: str | None) -> SkeletonClip:
    check_size(path, MAX_FILE_BYTES)
    host = blender_host(blender, f"reads this {path.suffix} file")
    with writing(Path(tempfile.gettempdir())), scratch_folder() as job:
        (job / "order.json").write_text(json.dumps(str(path.absolute())))
        run_job(host, "animation.importing", job)
        return SkeletonClip.load(job / "clip.npz")
