"""Motion files, read as poses of the 55-joint skeleton."""

from pathlib import Path

from ..errors import BodycastError
from .amass import read_amass
from .bvh import read_bvh
from .clip import Motion, mirror
from .retarget import retarget

__all__ = ["MOTION_SUFFIXES", "Motion", "mirror", "read_motion"]

MOTION_SUFFIXES = (".bvh", ".npz")


def read_motion(path: Path | str) -> Motion:
    """Read a BVH file (CMU, Mixamo or MakeHuman names) or an AMASS-style .npz file."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in MOTION_SUFFIXES:
        raise BodycastError(f"{path.name} is not a motion file: use .bvh or .npz.")
    return retarget(read_bvh(path)) if suffix == ".bvh" else read_amass(path)
