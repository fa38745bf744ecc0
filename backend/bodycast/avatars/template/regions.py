"""A body model's regions: its face, ears and hands, and how far a scan may move its skin."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, PosedBody, pose_body
from bodycast_core.body.skeleton import BODY_JOINT_COUNT, JOINT, PARENTS, SIDES
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import unit
from bodycast_core.registration import landmark_vertices_of

from ...geometry.colours import mix
from ...geometry.laplacians import Laplacians, solver
from ...geometry.raster import vertex_normals
from .body_parts import EYES, FEET, HANDS, PART, head_centre, part_shares
from .cache import for_each_surface

_DIRECTION_METRES = (0.03, 0.08)  # over which normals are averaged, so that cloth does not fold
_EAR_METRES = 0.036
_MOST_METRES = {"trunk": 0.16, "head": 0.1, "arm": 0.07, "leg": 0.1, "foot": 0.027}
_ASYMMETRY_METRES = (0.015, 0.05), 0.025  # of sleeves and hair, and the rest: more is a bag
_SINKING = 0.35  # of the way to the bone: how far a fit that is too large may shrink


@dataclass(frozen=True, eq=False)
class BodyRegions:
    """Arrays are over the V vertices. Regions are from 0 to 1."""

    parts: Array  # (V, parts) shares, as in `body_parts.part_shares`
    places: Array  # (V, 3) from the middle of the skull, in the T-pose
    mirror: Array  # the vertex on the other side
    landmarks: dict[str, int]
    directions: Array  # (V, 3) in which cloth stands off, in the bind pose
    limits: Array  # (2, V) metres that it may sink and stand off
    asymmetry_limit: Array  # metres by which one side may stand off more than the other
    kept: Array  # the face, eyes and hands, which stay the model's
    face: Array
    ears: Array
    hair_and_shoes: Array
    laplacians: Laplacians


@for_each_surface
def regions_of(model: BodyModel) -> BodyRegions:
    rest = pose_body(model, BodyParams.t_pose())
    parts, landmarks = part_shares(model, rest), landmark_vertices_of(model)
    places = rest.vertices - head_centre(rest.joints)
    head, eyes = parts[:, PART["head"]], parts[:, EYES].sum(1)
    face = np.maximum(_face(places) * smoothstep(0.05, 0.5, head), eyes > 0)
    kept = np.maximum(face, smoothstep(0.05, 0.6, parts[:, HANDS].sum(1)))
    ears = _ears(places, head)
    feet = parts[:, FEET].sum(1)

    laplacians = Laplacians.of(model.template, model.faces)
    areas = laplacians.areas[:, None]
    normals = areas * vertex_normals(model.template, model.faces)
    near, wide = (
        unit(solver(sparse.diags(laplacians.areas) + metres**2 * laplacians.cotangent)(normals))
        for metres in _DIRECTION_METRES
    )
    # Hair fills the hollow from the jaw to the shoulder, whose own normals would cross.
    neck = smoothstep(0.16, 0.08, np.abs(places[:, 1] + 0.12)) * smoothstep(
        0.22, 0.12, np.abs(places[:, 0])
    )
    wide[:, 1] = np.where(wide[:, 1] < 0.25, 0.25, wide[:, 1].clip(max=0.6))
    most = sum(
        metres * parts[:, index]
        for name, index in PART.items()
        if (metres := _MOST_METRES.get(name.rpartition("_")[2]))
    )
    arms = sum(parts[:, PART[f"{side}_arm"]] * (np.abs(places[:, 0]) > 0.3) for side in SIDES)
    from_bones = _from_bones(rest)
    return BodyRegions(
        parts=parts,
        places=places,
        mirror=cKDTree(places).query(places * (-1, 1, 1))[1],
        landmarks=landmarks,
        directions=mix(unit(mix(near, unit(wide), neck * (1 - face))), near, feet),
        limits=np.stack([-_SINKING * from_bones * (1 - 0.7 * np.maximum(head, feet)), most]),
        asymmetry_limit=np.select([arms > 0.5, places[:, 1] > -0.2], *_ASYMMETRY_METRES),
        kept=kept,
        face=face,
        ears=ears,
        hair_and_shoes=np.maximum(smoothstep(-0.17, -0.12, places[:, 1]) * (1 - face), feet),
        laplacians=laplacians,
    )


def _face(places: Array) -> Array:
    """Mark the face, from the brows to under the chin, with the mouth and the eye sockets."""
    x, y, z = places.T
    return smoothstep(-0.02, 0.018, z - 0.55 * np.abs(x)) * smoothstep(0.075, 0.035, y + 6 * x**2)


def _ears(places: Array, head: Array) -> Array:
    beside = np.abs(places[:, 0]) * (head > 0.9)
    tips = places[beside > beside.max() - 0.008]
    centre = np.append(beside.max(), tips[:, 1:].mean(0)) - (0.014, 0.008, -0.008)
    distances = np.linalg.norm(np.column_stack([beside, places[:, 1:]]) - centre, axis=1)
    return smoothstep(_EAR_METRES, _EAR_METRES - 0.006, distances)


def _from_bones(rest: PosedBody) -> Array:
    joints = np.append(np.arange(1, BODY_JOINT_COUNT), JOINT["jaw"])
    bones = np.linspace(rest.joints[joints], rest.joints[np.array(PARENTS)[joints]], 12)
    return cKDTree(bones.reshape(-1, 3)).query(rest.vertices)[0]
