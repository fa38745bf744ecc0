"""glTF and VRM. Blender writes the meshes and materials, and the core adds the rest."""

from pathlib import Path

import bpy

from bodycast_core.export.glb import Document, GlbWriter
from bodycast_core.export.gltf_clips import add_clips
from bodycast_core.export.order import ExportOrder
from bodycast_core.export.vrm import add_vrm
from bodycast_core.process.scratch import scratch_folder
from bodycast_core.records.avatar import ALPHA_CUTOFF

from ..scene.bodies import CARDS
from .character import Character
from .completeness import written_whole
from .export_scene import ExportScene


def write_gltf(temporary: ExportScene, character: Character | None, order: ExportOrder) -> None:
    path = order.stand_in
    with scratch_folder(path.parent) as inner:
        temporary.unpack_pictures(inner / path.name)  # which names them
        content = _draft(inner / "draft.glb", order.preset.game)
    if character:
        writer, document = GlbWriter.reopen(content)
        _name_skeleton_root(document)
        _cut_out_cards(document, character)
        _set_levels_aside(document, character)
        if not order.preset.armature_node:
            _lift_skinned_meshes(document)
        add_clips(writer, document, character.rig.skeleton, character.clips)
        if path.suffix.lower() == ".vrm":
            add_vrm(document, character.rig, path.stem, order.options)
        content = writer.finish(document)
    path.write_bytes(content)


def _draft(path: Path, game: bool) -> bytes:
    with written_whole(path):
        bpy.ops.export_scene.gltf(
            filepath=str(path),
            use_active_scene=True,
            export_animations=False,
            export_rest_position_armature=game,
            export_current_frame=True,
            export_all_influences=not game,
            export_tangents=True,
            export_morph_normal=False,
        )
    return path.read_bytes()


def _name_skeleton_root(document: Document) -> None:
    """Make the armature's node the skin's `skeleton`, which Blender's writer leaves out.

    Without it, Blender's importer moves the rest pose to the posed pelvis.
    """
    children = [node.get("children", ()) for node in document["nodes"]]
    for skin in document["skins"]:
        skin["skeleton"] = next(n for n, each in enumerate(children) if skin["joints"][0] in each)


def _cut_out_cards(document: Document, character: Character) -> None:
    """Blender blends a linked alpha, and blended cards would need sorting."""
    meshes = (mesh.data for mesh, *_ in character.parts.values() if CARDS in mesh.data.attributes)
    names = {material.name for mesh in meshes for material in mesh.materials if material}
    for material in document.get("materials", ()):
        if material["name"] in names and material.get("alphaMode") == "BLEND":
            material |= {"alphaMode": "MASK", "alphaCutoff": ALPHA_CUTOFF}


def _set_levels_aside(document: Document, character: Character) -> None:
    """List the lighter meshes under MSFT_lod, so that a reader without it draws only the first."""
    nodes = document["nodes"]
    numbers = {node["name"]: number for number, node in enumerate(nodes) if "mesh" in node}
    armature = nodes[document["skins"][0]["skeleton"]]
    chains = [[numbers[each.name] for each in levels] for levels in character.parts.values()]
    for first, *lighter in (each for each in chains if len(each) > 1):
        nodes[first]["extensions"] = {"MSFT_lod": {"ids": lighter}}
        armature["children"] = [each for each in armature["children"] if each not in lighter]
    if max(map(len, chains)) > 1:
        document.setdefault("extensionsUsed", []).append("MSFT_lod")


def _lift_skinned_meshes(document: Document) -> None:
    """Make them roots of the scene, as glTF advises: they ignore a parent's transform."""
    nodes, (scene,) = document["nodes"], document["scenes"]
    armature = nodes[document["skins"][0]["skeleton"]]
    scene["nodes"] += [each for each in armature["children"] if "skin" in nodes[each]]
    armature["children"] = [each for each in armature["children"] if "skin" not in nodes[each]]
