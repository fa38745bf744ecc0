"""Motion files, read as poses of the 55-joint skeleton and put on a person."""

from pathlib import Path

from ..errors import BodycastError
from .amass import read_amass, read_json_pose
from .bvh import read_bvh
from .clip import Motion, mirror, resample
from .figure import Figure
from .footing import place
from .retarget import retarget

__all__ = ["MOTION_SUFFIXES", "Figure", "Motion", "mirror", "place", "read_motion", "resample"]

MOTION_SUFFIXES = (".bvh", ".npz", ".smpl", ".json")


def read_motion(path: Path | str) -> Motion:
    """Read a clip or a single pose: BVH, an AMASS-style .npz, SMPLCodec, JSON or a result."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix == ".pkl":
        raise BodycastError(f"{path.name} is a pickle, which can run code. Save it as an .npz.")
    if suffix not in MOTION_SUFFIXES:
        raise BodycastError(f"{path.name} is not a motion file: use {', '.join(MOTION_SUFFIXES)}.")
    if suffix == ".bvh":
        return retarget(read_bvh(path))
    return read_json_pose(path) if suffix == ".json" else read_amass(path)
