"""A result as glTF models. glTF's frame is the world's: Y-up, facing +Z, in metres.

The body is stored in its bind pose, standing on the ground, and the joints hold the photo's pose.
Their rotations are SMPL-X's own, so clearing them gives the T-pose.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from bodycast.raster import vertex_normals
from bodycast_core import __version__
from bodycast_core.arrays import Array
from bodycast_core.body import BodyModel, blend
from bodycast_core.result import Result
from bodycast_core.rotations import matrices_to_quaternions, rotvecs_to_matrices
from bodycast_core.scan import ScanMesh
from bodycast_core.skeleton import JOINT_COUNT, JOINT_NAMES, PARENTS

from .glb import INDEX_DATA, VERTEX_DATA, GlbWriter

_CLAY_LINEAR_RGBA = [0.55, 0.55, 0.58, 1.0]
_ASSET = {"version": "2.0", "generator": f"Bodycast {__version__}"}
_LINEAR, _TRILINEAR, _CLAMP = 9729, 9987, 33071


def skinned_glbs(result: Result) -> dict[str, bytes]:
    """body.glb, and an avatar's avatar.glb, by name.

    Shape and this pose's correctives are baked in; expressions are morph targets.
    """
    files = {"body.glb": _skinned_glb(result, "clay", None)}
    if avatar := result.avatar:
        dressed = replace(result, model=avatar.model, params=avatar.params)
        files["avatar.glb"] = _skinned_glb(dressed, "avatar", avatar.albedo_png)
    return files


def _skinned_glb(result: Result, material: str, texture_png: bytes | None) -> bytes:
    writer = GlbWriter()
    lift = np.array([0, -result.body.bind_vertices[:, 1].min(), 0])
    skin = {
        "name": "rig",
        "joints": list(range(JOINT_COUNT)),
        "skeleton": 0,
        "inverseBindMatrices": writer.accessor(_inverse_bind_matrices(result, lift)),
    }
    document = {
        "asset": _ASSET,
        "scene": 0,
        "scenes": [{"nodes": [0, JOINT_COUNT]}],
        "nodes": [*_joint_nodes(result), {"name": "body", "mesh": 0, "skin": 0}],
        "skins": [skin],
        "meshes": [_mesh(writer, result, lift)],
    }
    return writer.finish(document | _material(writer, material, texture_png))


def scan_glb(mesh: ScanMesh, vertices_world: Array) -> bytes:
    """scan.glb: the textured scan, where the posed body of body.glb is."""
    writer = GlbWriter()
    primitive, _ = _primitive(writer, vertices_world, mesh)
    document = {
        "asset": _ASSET,
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"name": "scan", "mesh": 0}],
        "meshes": [{"name": "scan", "primitives": [primitive]}],
    }
    return writer.finish(document | _material(writer, "scan", mesh.texture_png))


def _joint_nodes(result: Result) -> list[dict[str, Any]]:
    parents, bind_joints = np.array(PARENTS), result.body.bind_joints
    bones = bind_joints - bind_joints[parents]
    translations = np.einsum("jab,ja->jb", result.model.bind_rotations[parents], bones)
    translations[0] = result.body.joints[0]
    quaternions = matrices_to_quaternions(rotvecs_to_matrices(result.params.pose_rotvecs))
    nodes = []
    for joint, name in enumerate(JOINT_NAMES):
        node = {
            "name": name,
            "translation": translations[joint].tolist(),
            "rotation": np.roll(quaternions[joint], -1).tolist(),
        }
        children = np.flatnonzero(parents == joint).tolist()
        nodes.append(node | ({"children": children} if children else {}))
    return nodes


def _inverse_bind_matrices(result: Result, lift: Array) -> Array:
    """(55, 4, 4), column by column as glTF stores them."""
    rotations = result.model.bind_rotations
    columns = np.zeros((JOINT_COUNT, 4, 4), np.float32)
    columns[:, :3, :3] = rotations
    columns[:, 3, :3] = -np.einsum("jab,ja->jb", rotations, result.body.bind_joints + lift)
    columns[:, 3, 3] = 1
    return columns


def _mesh(writer: GlbWriter, result: Result, lift: Array) -> dict[str, Any]:
    model, expression = result.model, result.params.expression
    neutral: Array = result.body.bind_vertices + lift - blend(expression, model.expression_basis)
    primitive, vertex = _primitive(writer, neutral, model)
    for name, values in _influences(model.weights).items():
        primitive["attributes"][name] = writer.accessor(values[vertex], VERTEX_DATA)
    mesh: dict[str, Any] = {"name": "body", "primitives": [primitive]}
    if count := len(model.expression_basis):
        primitive["targets"] = [
            {"POSITION": writer.offsets(offsets.take(vertex, 0))}
            for offsets in model.expression_basis
        ]
        mesh["weights"] = np.pad(expression, (0, count - len(expression))).tolist()
        mesh["extras"] = {"targetNames": model.expression_names}
    return mesh


def _primitive(
    writer: GlbWriter, vertices: Array, mesh: BodyModel | ScanMesh
) -> tuple[dict[str, Any], Array]:
    """Triangles with normals and UVs, and which of the vertices each stored one is."""
    vertex, uv, indices = _split_at_seams(mesh.faces.ravel(), mesh.uv_faces.ravel(), len(vertices))
    normals = vertex_normals(vertices, mesh.faces).astype(np.float32)
    normals[np.einsum("ij,ij->i", normals, normals) < 0.5] = (0, 1, 0)  # triangles without area
    texture_points = mesh.uv.take(uv, 0).astype(np.float32)
    texture_points[:, 1] = 1 - texture_points[:, 1]
    primitive = {
        "attributes": {
            "POSITION": writer.positions(vertices.take(vertex, 0).astype(np.float32)),
            "NORMAL": writer.accessor(normals.take(vertex, 0), VERTEX_DATA),
            "TEXCOORD_0": writer.accessor(texture_points, VERTEX_DATA),
        },
        "indices": writer.accessor(indices.astype(np.uint32), INDEX_DATA),
        "material": 0,
    }
    return primitive, vertex


def _split_at_seams(corners: Array, uv_corners: Array, count: int) -> tuple[Array, Array, Array]:
    """glTF has one index a corner, so a vertex is stored again for each further UV that it has.

    Gives the vertex and the UV of each stored one, and each corner's index.
    """
    usual = np.zeros(count, uv_corners.dtype)
    usual[corners] = uv_corners
    is_other = usual.take(corners) != uv_corners
    pairs = uv_corners[is_other].astype(np.int64) * count + corners[is_other]
    distinct, numbers = np.unique(pairs, return_inverse=True)
    indices = corners.copy()
    indices[is_other] = count + numbers
    other_uv, other_vertex = np.divmod(distinct, count)
    return np.append(np.arange(count), other_vertex), np.append(usual, other_uv), indices


def _influences(weights: Array) -> dict[str, Array]:
    """(V, 55) weights as (V, 4) sets of joints and weights, the strongest first."""
    vertices, joints = np.nonzero(weights > 0)
    order = np.lexsort((-weights[vertices, joints], vertices))
    vertices, joints = vertices[order], joints[order]
    ranks = np.arange(len(vertices)) - np.searchsorted(vertices, vertices)
    set_count = int(ranks.max()) // 4 + 1
    ranked_joints = np.zeros((len(weights), 4 * set_count), np.uint8)
    ranked_weights = np.zeros(ranked_joints.shape)
    ranked_joints[vertices, ranks] = joints
    ranked_weights[vertices, ranks] = weights[vertices, joints]
    ranked_weights /= ranked_weights.sum(1, keepdims=True)
    return {
        f"{name}_{index}": values[:, 4 * index : 4 * index + 4]
        for name, values in (
            ("JOINTS", ranked_joints),
            ("WEIGHTS", ranked_weights.astype(np.float32)),
        )
        for index in range(set_count)
    }


def _material(writer: GlbWriter, name: str, texture_png: bytes | None) -> dict[str, Any]:
    surface: dict[str, Any] = {"metallicFactor": 0.0, "roughnessFactor": 0.8}
    if texture_png is None:
        surface["baseColorFactor"] = _CLAY_LINEAR_RGBA
        return {"materials": [{"name": name, "pbrMetallicRoughness": surface}]}
    surface["baseColorTexture"] = {"index": 0}
    sampler = {"magFilter": _LINEAR, "minFilter": _TRILINEAR, "wrapS": _CLAMP, "wrapT": _CLAMP}
    return {
        "materials": [{"name": name, "pbrMetallicRoughness": surface}],
        "textures": [{"source": 0, "sampler": 0}],
        "samplers": [sampler],
        "images": [
            {"name": "atlas", "mimeType": "image/png", "bufferView": writer.view(texture_png)}
        ],
    }
