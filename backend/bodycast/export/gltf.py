"""A result as glTF models. glTF's frame is the world's: Y-up, facing +Z, in metres.

The body is stored in its bind pose, standing on the ground, and the joints hold the photo's pose.
Their rotations are SMPL-X's own, so clearing them gives the T-pose.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bodycast_core import __version__
from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, PosedBody, blend
from bodycast_core.body.skeleton import JOINT_COUNT, JOINT_NAMES, PARENTS
from bodycast_core.geometry.rotations import rotvecs_to_quaternions, without_flips
from bodycast_core.motion import Motion
from bodycast_core.records.avatar import Avatar
from bodycast_core.records.result import Result
from bodycast_core.records.scan import ScanMesh

from .correctives import condense
from .glb import VERTEX_DATA, GlbWriter
from .gltf_surface import appearance, influences, material, part_material, primitive

_ASSET = {"version": "2.0", "generator": f"Bodycast {__version__}"}


@dataclass(frozen=True, eq=False)
class _Morphed:
    """A mesh at a person's shape, with M morph targets over a motion's N frames."""

    model: BodyModel
    neutral: Array  # (V, 3) in the bind pose
    morphs: dict[str, Array]  # (V, 3) offsets: the expressions, then the correctives' changes
    morph_weights: Array  # (N, M)

    @staticmethod
    def of(model: BodyModel, params: BodyParams, motion: Motion) -> "_Morphed":
        usual, changes, change_weights = condense(model.corrective_basis, motion.pose_rotvecs)
        neutral = model.template + blend(params.shape, model.shape_basis) + usual
        expression = np.zeros((len(motion), len(model.expression_basis)))
        expression[:, : len(params.expression)] = params.expression[: expression.shape[1]]
        morphs = dict(zip(model.expression_names, model.expression_basis, strict=True))
        morphs |= {f"Corrective{index:02}": change for index, change in enumerate(changes)}
        return _Morphed(model, neutral, morphs, np.hstack([expression, change_weights]))


def skinned_glbs(result: Result) -> dict[str, bytes]:
    """body.glb, and an avatar's avatar.glb, by name."""
    files = {"body.glb": skinned_glb(result)}
    return files | ({"avatar.glb": skinned_glb(result.avatar)} if result.avatar else {})


def skinned_glb(person: Result | Avatar, motion: Motion | None = None, clip: str = "") -> bytes:
    """A fit's bare body or an avatar, in its own pose or with a motion that was placed on it.

    Each part of an avatar is a mesh, without its hidden faces. The shape is baked in and
    expressions are morph targets. Pose correctives are baked in too, but for a motion's changes
    to them, which are a few more morph targets.
    """
    writer, model, body = GlbWriter(), person.model, person.body
    motion = motion or Motion.still(person.params.pose_rotvecs, body.joints[0])
    maps = person.maps if isinstance(person, Avatar) else {}
    surfaces = _surfaces(person)
    parts = [_Morphed.of(each, person.params, motion) for each, _ in surfaces.values()]
    lift = np.array([0, -min(each.neutral[:, 1].min() for each in parts), 0])
    meshes = [
        {"name": name, **_skinned_mesh(writer, part, lift, number, "normals" in maps)}
        for number, (name, part) in enumerate(zip(surfaces, parts, strict=True))
    ]
    mesh_nodes = [{"name": name, "mesh": n, "skin": 0} for n, name in enumerate(surfaces)]
    quaternions = np.roll(without_flips(rotvecs_to_quaternions(motion.pose_rotvecs)), -1, -1)
    nodes = _joint_nodes(model, body, quaternions[0], motion.translation[0])
    skin = {
        "name": "rig",
        "joints": list(range(JOINT_COUNT)),
        "skeleton": 0,
        "inverseBindMatrices": writer.accessor(_inverse_bind_matrices(model, body, lift)),
    }
    document = {
        "asset": _ASSET,
        "scene": 0,
        "scenes": [{"nodes": [0, *range(JOINT_COUNT, JOINT_COUNT + len(meshes))]}],
        "nodes": nodes + mesh_nodes,
        "skins": [skin],
        "meshes": meshes,
    }
    if len(motion) > 1:
        tracks = {(joint, "rotation"): quaternions[:, joint] for joint in range(JOINT_COUNT)}
        tracks[0, "translation"] = motion.translation
        for node, part in enumerate(parts, JOINT_COUNT):
            if len(part.morphs) > len(part.model.expression_names):
                tracks[node, "weights"] = part.morph_weights.ravel()
        document["animations"] = [{"name": clip, **_animation(writer, tracks, motion)}]
    materials = [each for _, each in surfaces.values()]
    return writer.finish(document | appearance(writer, materials, maps))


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


def _surfaces(person: Result | Avatar) -> dict[str, tuple[BodyModel, dict[str, Any]]]:
    """The model and the material of each mesh, by its name."""
    if not isinstance(person, Avatar):
        return {"body": (person.model, material("clay", ()))}
    return {
        part.name: (person.model_of(part, with_hidden=False), part_material(part, person.maps))
        for part in person.all_parts
        if len(person.shown_faces(part))
    }


def _joint_nodes(
    model: BodyModel, body: PosedBody, quaternions: Array, pelvis: Array
) -> list[dict[str, Any]]:
    parents = np.array(PARENTS)
    bones = body.bind_joints - body.bind_joints[parents]
    translations = np.einsum("jab,ja->jb", model.bind_rotations[parents], bones)
    translations[0] = pelvis
    nodes = []
    for joint, name in enumerate(JOINT_NAMES):
        node = {
            "name": name,
            "translation": translations[joint].tolist(),
            "rotation": quaternions[joint].tolist(),
        }
        children = np.flatnonzero(parents == joint).tolist()
        nodes.append(node | ({"children": children} if children else {}))
    return nodes


def _inverse_bind_matrices(model: BodyModel, body: PosedBody, lift: Array) -> Array:
    """(55, 4, 4), column by column as glTF stores them."""
    columns = np.zeros((JOINT_COUNT, 4, 4), np.float32)
    columns[:, :3, :3] = model.bind_rotations
    columns[:, 3, :3] = -np.einsum("jab,ja->jb", model.bind_rotations, body.bind_joints + lift)
    columns[:, 3, 3] = 1
    return columns


def _skinned_mesh(
    writer: GlbWriter, part: _Morphed, lift: Array, material_index: int, tangents: bool
) -> dict[str, Any]:
    surface, vertex = primitive(writer, part.neutral + lift, part.model, tangents)
    surface["material"] = material_index
    for name, values in influences(part.model.weights).items():
        surface["attributes"][name] = writer.accessor(values[vertex], VERTEX_DATA)
    if not part.morphs:
        return {"primitives": [surface]}
    surface["targets"] = [
        {"POSITION": writer.offsets(offsets.take(vertex, 0))} for offsets in part.morphs.values()
    ]
    names = {"targetNames": list(part.morphs)}
    return {"primitives": [surface], "weights": part.morph_weights[0].tolist(), "extras": names}


def _animation(
    writer: GlbWriter, tracks: dict[tuple[int, str], Array], motion: Motion
) -> dict[str, Any]:
    """Build a glTF animation from each node's and property's values in every frame."""
    times = writer.times((np.arange(len(motion)) / motion.fps).astype(np.float32))
    return {
        "samplers": [
            {"input": times, "output": writer.accessor(values.astype(np.float32))}
            for values in tracks.values()
        ],
        "channels": [
            {"sampler": index, "target": {"node": node, "path": path}}
            for index, (node, path) in enumerate(tracks)
        ],
    }
