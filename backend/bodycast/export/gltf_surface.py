"""The parts of a glTF document that describe a surface: triangles, weights and materials."""

from collections.abc import Collection
from typing import Any

import numpy as np

from bodycast.geometry.raster import vertex_normals
from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.export.glb import INDEX_DATA, VERTEX_DATA, GlbWriter, as_indices
from bodycast_core.export.presets import LASHES
from bodycast_core.geometry.rotations import unit
from bodycast_core.records.avatar import ALPHA_CUTOFF, SHEEN_ROUGHNESS, Part
from bodycast_core.records.parsing import Label
from bodycast_core.records.scan import ScanMesh

_CLAY_LINEAR_RGBA = [0.55, 0.55, 0.58, 1.0]
_LINEAR, _TRILINEAR, _CLAMP = 9729, 9987, 33071


def primitive(
    writer: GlbWriter, vertices: Array, mesh: BodyModel | ScanMesh, tangents: bool = False
) -> tuple[dict[str, Any], Array]:
    """Triangles with normals and UVs, and which of the vertices each stored one is."""
    vertex, uv, indices = _split_at_seams(mesh.faces.ravel(), mesh.uv_faces.ravel(), len(vertices))
    normals = vertex_normals(vertices, mesh.faces).astype(np.float32)
    normals[np.einsum("ij,ij->i", normals, normals) < 0.5] = (0, 1, 0)  # triangles without area
    points, normals = vertices.take(vertex, 0).astype(np.float32), normals.take(vertex, 0)
    texture_points = mesh.uv.take(uv, 0).astype(np.float32)
    values = {"NORMAL": normals}
    if tangents:
        values["TANGENT"] = _tangents(points, normals, texture_points, indices.reshape(-1, 3))
    values["TEXCOORD_0"] = np.column_stack([texture_points[:, 0], 1 - texture_points[:, 1]])
    attributes = {name: writer.accessor(rows, VERTEX_DATA) for name, rows in values.items()}
    return {
        "attributes": {"POSITION": writer.positions(points), **attributes},
        "indices": writer.accessor(as_indices(indices), INDEX_DATA),
        "material": 0,
    }, vertex


def influences(weights: Array) -> dict[str, Array]:
    """(V, B) weights as (V, 4) sets of joints and weights, the strongest first."""
    places = np.flatnonzero(weights > 0)
    vertices = places // weights.shape[1]
    places = places[np.argsort(2 * vertices - weights.take(places), kind="stable")]
    counts = np.bincount(vertices)
    ranks = np.arange(len(vertices)) - (counts.cumsum() - counts)[vertices]
    set_count = int(ranks.max()) // 4 + 1
    ranked_joints = np.zeros((len(weights), 4 * set_count), np.uint8)
    ranked_weights = np.zeros(ranked_joints.shape)
    ranked_joints[vertices, ranks] = places - vertices * weights.shape[1]
    ranked_weights[vertices, ranks] = weights.take(places)
    ranked_weights /= ranked_weights.sum(1, keepdims=True)
    return {
        f"{name}_{index}": values[:, 4 * index : 4 * index + 4]
        for name, values in (
            ("JOINTS", ranked_joints),
            ("WEIGHTS", ranked_weights.astype(np.float32)),
        )
        for index in range(set_count)
    }


def material(name: str, maps: Collection[str], roughness: float = 0.8) -> dict[str, Any]:
    """A material of the document's textures, which have these names. Without any it is clay."""
    surface: dict[str, Any] = {"metallicFactor": 0.0, "roughnessFactor": roughness}
    described: dict[str, Any] = {"name": name, "pbrMetallicRoughness": surface}
    textures = {each: {"index": index} for index, each in enumerate(maps)}
    if "albedo" in maps:
        surface["baseColorTexture"] = textures["albedo"]
    else:
        surface["baseColorFactor"] = _CLAY_LINEAR_RGBA
    if "roughness" in maps:  # glTF reads green, and scales blue by the metallic factor
        surface |= {"metallicRoughnessTexture": textures["roughness"], "roughnessFactor": 1.0}
    if "normals" in maps:
        described["normalTexture"] = textures["normals"]
    return described


def part_material(part: Part, maps: Collection[str]) -> dict[str, Any]:
    """A part's material. What is worn shows its inside too."""
    described = material(part.name, maps, part.roughness)
    if part.label != Label.SKIN or part.cards or part.name == LASHES:
        described["doubleSided"] = True
    if part.cards:
        described |= {"alphaMode": "MASK", "alphaCutoff": ALPHA_CUTOFF}
    described["extensions"] = {
        "KHR_materials_specular": {"specularFactor": min(2 * part.specular, 1)}
    }
    if part.sheen:
        sheen = {"sheenColorFactor": [part.sheen] * 3, "sheenRoughnessFactor": SHEEN_ROUGHNESS}
        described["extensions"]["KHR_materials_sheen"] = sheen
    return described


def appearance(
    writer: GlbWriter, materials: list[dict[str, Any]], maps: dict[str, bytes]
) -> dict[str, Any]:
    """The document's materials, with the textures and the extensions that they use."""
    extensions = sorted({name for each in materials for name in each.get("extensions", ())})
    sampler = {"magFilter": _LINEAR, "minFilter": _TRILINEAR, "wrapS": _CLAMP, "wrapT": _CLAMP}
    lists = {
        "materials": materials,
        "extensionsUsed": extensions,
        "textures": [{"source": index, "sampler": 0} for index in range(len(maps))],
        "samplers": [sampler] if maps else [],
        "images": [
            {"name": name, "mimeType": "image/png", "bufferView": writer.view(png)}
            for name, png in maps.items()
        ],
    }
    return {name: items for name, items in lists.items() if items}


def _split_at_seams(corners: Array, uv_corners: Array, count: int) -> tuple[Array, Array, Array]:
    """Store a vertex again for each further UV that it has: glTF has one index a corner.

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


def _tangents(points: Array, normals: Array, uv: Array, faces: Array) -> Array:
    """(V, 4): the direction of u in the surface, and on which side of it v rises."""
    edges, steps = (values[faces[:, 1:]] - values[faces[:, :1]] for values in (points, uv))
    sides = np.sign(steps[:, 0, :1] * steps[:, 1, 1:] - steps[:, 0, 1:] * steps[:, 1, :1])
    along_u = sides * unit(steps[:, 1, 1:] * edges[:, 0] - steps[:, 0, 1:] * edges[:, 1])
    columns = np.hstack([along_u, sides]).repeat(3, 0).T
    sums = np.column_stack([np.bincount(faces.ravel(), each, len(points)) for each in columns])
    sums[:, :3] += np.array([1e-4, 2e-4, 3e-4])  # some direction, where the UVs give none
    tangents = unit(np.cross(normals, np.cross(sums[:, :3], normals)))
    return np.column_stack([tangents, np.where(sums[:, 3] < 0, -1, 1)]).astype(np.float32)
