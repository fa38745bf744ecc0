"""A result as glTF models. glTF's frame is the world's: Y-up, facing +Z, in metres.

The body is stored in its bind pose, standing on the ground, and the joints hold the photo's pose.
Their rotations are SMPL-X's own, so clearing them gives the T-pose. A preset has its own skeleton.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bodycast_core import __version__
from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, blend
from bodycast_core.export.glb import VERTEX_DATA, Document, GlbWriter
from bodycast_core.export.gltf_clips import add_clips
from bodycast_core.export.presets import ARMATURE, Preset, asset_name, preset_for
from bodycast_core.export.rigging import ExportRig
from bodycast_core.export.skeleton import RestPose, Skeleton
from bodycast_core.export.skinning import BoundMesh, in_t_pose, over_origin
from bodycast_core.export.vrm import add_vrm
from bodycast_core.motion import Motion
from bodycast_core.motion.face import face_weights
from bodycast_core.options import ExportOptions
from bodycast_core.records.avatar import Avatar, Part
from bodycast_core.records.result import Result
from bodycast_core.records.scan import ScanMesh

from .correctives import condense
from .gltf_surface import appearance, influences, material, part_material, primitive

_ASSET = {"version": "2.0", "generator": f"Bodycast {__version__}"}
_CORRECTIVE = "Corrective{:02}"


@dataclass(frozen=True, eq=False)
class _PartMesh(BoundMesh):
    """A part at the person's shape. Its morphs are expressions, then the correctives' changes."""

    morph_names: list[str]
    model: BodyModel  # for its faces and UVs
    part: Part | None  # or it is the bare body


def skinned_glbs(result: Result) -> dict[str, bytes]:
    """body.glb, and an avatar's avatar.glb, by name."""
    people = {"body.glb": result, "avatar.glb": result.avatar}
    return {
        name: skinned_glb(person, Path(name), {}, ExportOptions())
        for name, person in people.items()
        if person
    }


def skinned_glb(
    person: Result | Avatar, path: Path, clips: Mapping[str, Motion], options: ExportOptions
) -> bytes:
    """A fit's bare body or an avatar as a .glb or a .vrm, with clips that were placed on it.

    Each part of an avatar is a mesh, without its hidden faces. The shape is baked in and
    expressions are morph targets. Pose correctives are baked in too, but for the clips' changes
    to them, which are a few more morph targets.
    """
    preset, params = preset_for(options, path.suffix.lower()), person.params
    still = Motion.still(params.pose_rotvecs, person.body.joints[0])
    resting = dict(zip(person.model.expression_names, params.expression, strict=False))
    resting = {} if preset.game else resting
    meshes, motions = _part_meshes(person, [*clips.values()] or [still], resting, preset)
    rest = RestPose(person.body.bind_joints, person.model.bind_rotations)
    if preset.t_pose:
        rest, meshes = in_t_pose(rest, meshes, preset.skeleton is not None)
    rest, meshes = over_origin(rest, meshes, min(each.vertices[:, 1].min() for each in meshes))
    rig = ExportRig.build(rest, rest.rotations, meshes, options, preset)

    writer, first = GlbWriter(), None if preset.game else motions[0].at(np.zeros(1, int))
    maps = person.maps if isinstance(person, Avatar) else {}
    document = _rigged_scene(writer, rig.skeleton, first, meshes, preset)
    document["meshes"] = [
        _skinned_mesh(writer, mesh, rig.weights_of(mesh), number, "normals" in maps)
        | _morph_weights(mesh, first, resting)
        for number, mesh in enumerate(meshes)
    ]
    materials = [part_material(m.part, maps) if m.part else material("clay", ()) for m in meshes]
    document |= appearance(writer, materials, maps)
    if preset.skeleton:
        for each in (*materials, *document.get("images", ())):
            each["name"] = asset_name(path, each["name"])
    add_clips(writer, document, rig.skeleton, dict(zip(clips, motions, strict=False)))
    if path.suffix.lower() == ".vrm":
        add_vrm(document, rig, path.stem, options)
    return writer.finish(document)


def scan_glb(mesh: ScanMesh, vertices_world: Array) -> bytes:
    """scan.glb: the textured scan, where the posed body of body.glb is."""
    writer = GlbWriter()
    surface, _ = primitive(writer, vertices_world, mesh)
    document = {
        "asset": _ASSET,
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"name": "scan", "mesh": 0}],
        "meshes": [{"name": "scan", "primitives": [surface]}],
    }
    maps = {"albedo": mesh.texture_png}
    return writer.finish(document | appearance(writer, [material("scan", maps)], maps))


def _part_meshes(
    person: Result | Avatar, motions: list[Motion], resting: dict[str, float], preset: Preset
) -> tuple[list[_PartMesh], list[Motion]]:
    """Shape the shown parts, and add their correctives' curves to the motions."""
    whole = person.model
    shaped = whole.template + blend(person.params.shape, whole.shape_basis)
    whole = replace(whole, template=shaped).with_components(0, len(whole.expression_basis))
    basis = whole.corrective_basis[: 0 if preset.game else None]
    usual, changes, weights = condense(basis, np.vstack([each.pose_rotvecs for each in motions]))
    names = [_CORRECTIVE.format(index) for index in range(len(changes))]
    starts = np.cumsum([len(each) for each in motions])[:-1]
    motions = [
        replace(motion, face=motion.face | dict(zip(names, rows.T, strict=True)))
        for motion, rows in zip(motions, np.split(weights, starts), strict=True)
    ]

    def mesh_of(part: Part | None, model: BodyModel, own: Array | slice) -> _PartMesh:
        vertices = model.template + usual[own]
        morphs, morph_names = model.expression_basis, list(model.expression_names)
        if not preset.morphs:
            vertices += blend(face_weights(motions[0], morph_names, resting)[0], morphs)
            morphs, morph_names = morphs[:0], []
        elif len(model.corrective_basis) and names:
            morphs, morph_names = np.vstack([morphs, changes[:, own]]), morph_names + names
        name, label = (part.name, part.label.name.lower()) if part else ("body", "skin")
        return _PartMesh(name, label, vertices, morphs, model.weights, morph_names, model, part)

    if not isinstance(person, Avatar):
        return [mesh_of(None, whole, slice(None))], motions
    avatar = replace(person, model=whole)
    return [
        mesh_of(part, avatar.model_of(part, with_hidden=False), np.unique(whole.faces[faces]))
        for part in avatar.all_parts
        if len(faces := avatar.shown_faces(part))
    ], motions


def _rigged_scene(
    writer: GlbWriter,
    skeleton: Skeleton,
    pose: Motion | None,
    meshes: list[_PartMesh],
    preset: Preset,
) -> Document:
    """The nodes of the bones, in a pose or else at rest, and then those of the meshes."""
    quaternions, places = (each[0] for each in skeleton.play(pose)) if pose else skeleton.at_rest()
    nodes: list[Document] = []
    for bone, (name, turn) in enumerate(
        zip(skeleton.names, np.roll(quaternions, -1, 1), strict=True)
    ):
        nodes.append(
            {"name": name, "translation": places[bone].tolist(), "rotation": turn.tolist()}
        )
        if children := np.flatnonzero(skeleton.parents == bone).tolist():
            nodes[-1]["children"] = children
    skin = {
        "name": "rig",
        "joints": list(range(len(nodes))),
        "skeleton": 0,
        "inverseBindMatrices": writer.accessor(_inverse_bind_matrices(skeleton)),
    }
    tops = [0, *range(len(nodes), len(nodes) + len(meshes))]
    nodes += [{"name": mesh.name, "mesh": n, "skin": 0} for n, mesh in enumerate(meshes)]
    if preset.armature_node:
        nodes.append({"name": ARMATURE, "children": tops})
        tops = [len(nodes) - 1]
    scenes = {"scene": 0, "scenes": [{"nodes": tops}]}
    return {"asset": _ASSET, **scenes, "nodes": nodes, "skins": [skin]}


def _inverse_bind_matrices(skeleton: Skeleton) -> Array:
    """(B, 4, 4), column by column as glTF stores them."""
    columns = np.zeros((len(skeleton.bones), 4, 4), np.float32)
    for matrix, bone in zip(columns, skeleton.bones, strict=True):
        matrix[:3, :3], matrix[3, :3], matrix[3, 3] = bone.axes, -bone.head @ bone.axes, 1
    return columns


def _skinned_mesh(
    writer: GlbWriter, mesh: _PartMesh, weights: Array, material_index: int, tangents: bool
) -> Document:
    surface, vertex = primitive(writer, mesh.vertices, mesh.model, tangents)
    surface["material"] = material_index
    for name, values in influences(weights).items():
        surface["attributes"][name] = writer.accessor(values[vertex], VERTEX_DATA)
    if mesh.morph_names:
        surface["targets"] = [
            {"POSITION": writer.offsets(offsets, vertex)} for offsets in mesh.morphs
        ]
    return {"name": mesh.name, "primitives": [surface]}


def _morph_weights(mesh: _PartMesh, pose: Motion | None, resting: dict[str, float]) -> Document:
    """The names of a mesh's morph targets, and their weights in a pose or else at zero."""
    if not (names := mesh.morph_names):
        return {}
    weights = face_weights(pose, names, resting)[0] if pose else np.zeros(len(names))
    return {"weights": weights.tolist(), "extras": {"targetNames": names}}
