"""FBX, in centimetres and Y-up throughout, so that no node needs a scale or a turn."""

import math

import bpy
from bpy.types import Object
from mathutils import Matrix

from bodycast_core.export.order import ExportOrder
from bodycast_core.export.presets import TEXTURE_FOLDER
from bodycast_core.export.skeleton import Skeleton
from bodycast_core.process.scratch import scratch_folder

from ..scene.meshes import add_object
from .armature import key_clips
from .character import Character
from .completeness import written_whole
from .export_scene import ExportScene
from .fbx_maps import flip_green, separate_opacity, write_smoothness
from .fbx_tree import FbxElement, child, name_of, rewriting
from .private_paths import strip_fbx

_Z_UP_FROM_Y_UP = Matrix.Rotation(math.pi / 2, 4, "X")
_GREYS = {b"DiffuseColor": 1.0, b"SpecularColor": 0.2}


def write_fbx(temporary: ExportScene, character: Character | None, order: ExportOrder) -> None:
    path, preset, scene = order.stand_in, order.preset, temporary.scene
    clips = character.clips if character else {}
    if character and clips:
        frames = key_clips(temporary, character.armature, character.rig.skeleton, clips)
        if len(clips) > 1:
            _add_takes(character.armature, frames)
        if preset.game:  # engines take the pose of the present frame for the model's own
            scene.frame_current = scene.frame_end + 1
    if character and preset.lod_groups and order.options.lods > 1:
        _group_levels(temporary, character)
    for each in scene.objects:
        if each.data:
            keys = {"shape_keys": True} if each.type == "MESH" else {}
            each.data.transform(_Z_UP_FROM_Y_UP.inverted(), **keys)
            each.data.update_tag()  # or bones that nothing poses would stay where they were
        if each.parent is None:
            each.matrix_world = _Z_UP_FROM_Y_UP
        for skinning in each.modifiers:  # or each frame would deform the mesh, for nothing
            skinning.show_viewport = False
    scene.frame_set(scene.frame_current)
    if character:  # whose materials are copies
        separate_opacity(temporary)
    if preset.green_down:
        flip_green(temporary)
    if preset.smoothness_map:
        write_smoothness(temporary, path)
    with scratch_folder(path.parent) as inner:
        beside = preset.textures_beside
        temporary.unpack_pictures(path if beside else inner / path.name, TEXTURE_FOLDER * beside)
        with written_whole(path):
            bpy.ops.export_scene.fbx(
                filepath=str(path),
                use_mesh_modifiers=False,
                mesh_smooth_type="FACE",  # Unreal warns of a file without smoothing groups
                use_tspace=not preset.merged,  # which has no normal map
                add_leaf_bones=False,
                bake_anim=bool(clips),
                bake_anim_use_nla_strips=len(clips) > 1,
                bake_anim_use_all_actions=False,
                bake_anim_simplify_factor=0.01,  # at 0, every curve has a key in every frame
                path_mode="RELATIVE" if beside else "COPY",
                embed_textures=not beside,
            )
    with rewriting(path) as root:
        strip_fbx(root)
        if character:
            _drop_idle_curves(root, character.rig.skeleton)
        _neutralize_textured(root)


def _add_takes(armature: Object, frames: dict[str, range]) -> None:
    """Cut the armature's action into strips, each of which Blender writes as a take."""
    playing = armature.animation_data
    for name, span in frames.items():
        strip = playing.nla_tracks.new().strips.new(name, span[0], playing.action)
        strip.name, strip.use_sync_length = name, False
        strip.action_frame_start, strip.action_frame_end = span[0], span[-1]


def _drop_idle_curves(root: FbxElement, skeleton: Skeleton) -> None:
    """Drop the curves of scales, of places that stay, and of expressions that stay at zero.

    They would be half of a short clip's size, and keep an engine from moving the face.
    """
    objects, links = (child(root, name).elems for name in (b"Objects", b"Connections"))
    by_id = {each.props[0]: each for each in objects}
    travelling = {skeleton.names[bone].encode() for bone in skeleton.travelling}
    idle = set()
    for _, source, target, *channel in (link.props for link in links):
        if channel == [b"d|DeformPercent"]:
            if not any(child(by_id[source], b"KeyValueFloat").props[0]):
                idle.add(target)
        elif channel == [b"Lcl Scaling"] or (
            channel == [b"Lcl Translation"] and name_of(by_id[target]) not in travelling
        ):
            idle.add(source)
    idle |= {link.props[1] for link in links if link.props[2] in idle}  # those nodes' curves
    objects[:] = [each for each in objects if each.props[0] not in idle]
    links[:] = [each for each in links if each.props[1] not in idle]


def _neutralize_textured(root: FbxElement) -> None:
    """Blender writes the colour that a texture replaces, and readers tint skin and gloss by it."""
    links = (link.props for link in child(root, b"Connections").elems)
    textured = {material for _, _, material, *channel in links if channel == [b"DiffuseColor"]}
    for material in (each for each in child(root, b"Objects").elems if each.props[0] in textured):
        for setting in child(material, b"Properties70").elems:
            if grey := _GREYS.get(setting.props[0]):
                setting.props[-3:] = [grey] * 3


def _group_levels(temporary: ExportScene, character: Character) -> None:
    for name, levels in character.parts.items():
        group = add_object(name, None, temporary.scene.collection)
        temporary.name(group, name)
        group["fbx_type"] = "LodGroup"
        for mesh in levels:
            mesh.parent = group
