"""Finding which bone of any humanoid skeleton plays each of the 55 joints."""

from .bone_map import REQUIRED_JOINTS, BoneMap, read_bone_map, write_bone_map
from .humanoid import NoHumanoidError, map_bones

__all__ = [
    "REQUIRED_JOINTS",
    "BoneMap",
    "NoHumanoidError",
    "map_bones",
    "read_bone_map",
    "write_bone_map",
]
