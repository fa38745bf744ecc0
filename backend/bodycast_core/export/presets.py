"""What each engine expects of a character, and what a user's options make of that."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from ..options import ExportOptions
from .humanoids import godot_skeleton, mixamo_skeleton, unity_skeleton, vrm_skeleton
from .mannequin import mannequin_skeleton
from .skeleton import RestPose, Skeleton

ARMATURE = "Armature"  # Unreal makes no bone of a node of this name, and TalkingHead looks for it
TEXTURE_FOLDER = "Textures"  # where Unity looks first
TEETH, TONGUE, LASHES = "teeth", "tongue", "lashes"
_NAME_BYTES = 60  # Blender 4 cuts a name after 63, which leaves room for `distinct`


@dataclass(frozen=True)
class Preset:
    skeleton: Callable[[RestPose], Skeleton] | None = None  # None keeps the 55 joints
    game: bool = False  # it stands at rest, with a neutral face and four weights a vertex
    t_pose: bool = False  # at rest; else it keeps the pose in which it was bound
    morphs: bool = True
    triangles: int | None = None
    springs: bool = False
    merged: bool = False  # into one mesh with one material and one small picture
    armature_node: bool = False  # a glTF's bones and meshes hang from one node
    textures_beside: bool = False  # of an FBX, which otherwise holds them
    green_down: bool = False  # in normal maps, as DirectX has it
    smoothness_map: bool = False  # Unity's shaders read no roughness
    lod_groups: bool = False  # Unreal reads an FBX's LODs from these, and Unity from their names
    loop_suffix: str = ""  # of the name of a clip that loops


_GAME = Preset(game=True, t_pose=True)
_PRESETS = {
    "unity": replace(_GAME, skeleton=unity_skeleton, textures_beside=True, smoothness_map=True),
    "unreal": Preset(
        mannequin_skeleton, game=True, textures_beside=True, green_down=True, lod_groups=True
    ),
    "godot": replace(_GAME, skeleton=godot_skeleton, loop_suffix="-loop"),
    "web": replace(_GAME, skeleton=mixamo_skeleton, armature_node=True),
    "crowd": replace(_GAME, skeleton=mixamo_skeleton, morphs=False, triangles=3000, merged=True),
}
_VRM = replace(_GAME, skeleton=vrm_skeleton, springs=True)


def preset_for(options: ExportOptions, suffix: str) -> Preset:
    """Combine the options with their engine's preset, or with VRM's."""
    plain = _VRM if suffix == ".vrm" else _GAME if options.game else Preset()
    preset = _PRESETS[options.engine] if options.engine else plain
    triangles = options.triangles or preset.triangles
    return replace(preset, morphs=preset.morphs and options.morphs, triangles=triangles)


def clean_name(text: str) -> str:
    """Join a name's letters, their marks and its digits by underscores, without a `.001`."""
    plain = re.sub(r"\.\d{3}$", "", text)
    spaced = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in plain)
    return "_".join(spaced.split()) or "unnamed"


def asset_name(file: Path, name: str) -> str:
    """Put a file's name before a material's, as engines keep those beside other people's.

    A long one loses its start, since a series is numbered at the end.
    """
    whole = f"{clean_name(file.stem)}_{name}".encode()
    return whole[-_NAME_BYTES:].decode(errors="ignore").lstrip("_")


def distinct(names: list[str]) -> list[str]:
    """Number each name that an earlier one has: walk, walk_2."""
    taken: list[str] = []
    for name in names:
        numbered = (f"{name}_{number}" for number in range(2, len(names) + 2))
        taken.append(next(each for each in (name, *numbered) if each not in taken))
    return taken
