"""Reading FBX and glTF clips with Blender's importers, in a Blender of their own."""

import json
from dataclasses import replace
from pathlib import Path

import bpy

from bodycast_core.errors import BodycastError
from bodycast_core.motion.skeleton_clip import SkeletonClip

from ..scene.actions import is_animated
from .armatures import clip_of_armature, clip_of_objects

_GLTF_FPS = 60  # glTF has times, not frames


def run(folder: Path) -> None:
    """Turn the file that order.json names into clip.npz, for `read_motion`."""
    import_clip(Path(json.loads((folder / "order.json").read_bytes()))).save(folder / "clip.npz")


def import_clip(path: Path) -> SkeletonClip:
    """Import a file in place of everything that is open, and sample its skeleton."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    try:
        if path.suffix.lower() == ".fbx":  # it sets the scene's rate to its own
            bpy.ops.import_scene.fbx(filepath=str(path), use_image_search=False)
        else:
            scene.render.fps = _GLTF_FPS
            bpy.ops.import_scene.gltf(filepath=str(path), import_pack_images=False)
    except RuntimeError as error:
        lines = str(error).removeprefix("Error: ").strip().splitlines()
        reason = next(line for line in reversed(lines) if not line.startswith("Location"))
        raise BodycastError(f"Blender cannot import {path.name}: {reason[:300]}") from error
    if armatures := [each for each in scene.objects if each.type == "ARMATURE"]:
        source = max(armatures, key=lambda each: (is_animated(each), len(each.data.bones)))
        return replace(clip_of_armature(source, scene), name=path.name)
    if not any(each.parent for each in scene.objects):
        raise BodycastError(f"{path.name} holds no skeleton.")
    return clip_of_objects(path.name, scene)  # a file without a skin has joints, but no armature
