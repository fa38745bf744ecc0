"""A body model's regions: where clothes and hair may lie on it, and what they hide."""

from collections.abc import Callable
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
from ...geometry.laplacians import Laplacians, edges_of, harmonic_fill, solver
from ...geometry.raster import vertex_normals
from .cache import for_each_surface
from .charts import EYES, FEET, HANDS, PART, head_centre, part_shares
from .shoes import Shoe

_FAIRING_METRES = 0.022  # cloth does not show forms smaller than about twice this
_DIRECTION_METRES = (0.03, 0.08)  # over which normals are averaged, so that cloth does not fold
_EAR_METRES = 0.036
_MOST_METRES = {"trunk": 0.16, "head": 0.1, "arm": 0.07, "leg": 0.1, "foot": 0.027}
_ASYMMETRY_METRES = (0.015, 0.05), 0.025  # of sleeves and hair, and the rest: more is a bag
_TROUSER_LEG_METRES = 0.072  # its radius
_SINKING = 0.35  # of the way to the bone: how far a fit that is too large may shrink


@dataclass(frozen=True, eq=False)
class BodyRegions:
    """Arrays are over the V vertices. Regions are from 0 to 1."""

    parts: Array  # (V, parts) shares, as in `texturing.charts`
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
    trousers: Array  # bool: the legs and the trunk, round which a skirt may hang
    trouser_legs: Array  # metres by which straight ones would stand off
    laplacians: Laplacians
    _fair: Callable[[Array], Array]
    _without_ears: Callable[[Array], Array]
    _shoes: list[Shoe]

    def draped(self, vertices: Array) -> Array:
        """(V, 3) bind vertices as under thin cloth: no navel, nipples or toes."""
        return _shod(self._shoes, vertices, self._fair(vertices))

    def without_ears(self, vertices: Array) -> Array:
        return self._without_ears(vertices)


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
    shoes = [Shoe.of(rest.vertices, model.faces, parts[:, foot] > 0.5) for foot in FEET]
    shod = _shod(shoes, model.template, model.template.astype(float))

    laplacians = Laplacians.of(shod, model.faces)
    areas = laplacians.areas[:, None]
    # Skin that clothes seldom cover is a hundred times as hard to move.
    firmness = laplacians.areas * (1 + 100 * np.maximum(np.maximum(kept, head), feet))
    fair = solver(sparse.diags(firmness) + _FAIRING_METRES**4 * laplacians.bending)
    loose = 1 - np.maximum(np.maximum(kept, head), feet)[:, None]
    normals = areas * vertex_normals(shod, model.faces)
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
    near[:, 1] *= 1 - feet * smoothstep(
        0.03, 0.012, shod[:, 1] - shod[:, 1].min()
    )  # soles stay flat
    arms = sum(parts[:, PART[f"{side}_arm"]] * (np.abs(places[:, 0]) > 0.3) for side in SIDES)
    legs, from_bones = sum(parts[:, PART[f"{side}_leg"]] for side in SIDES), _from_bones(rest)
    lower = [PART[name] for name in PART if name.endswith(("trunk", "leg", "foot"))]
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
        trousers=parts[:, lower].sum(1) > 0.9,
        trouser_legs=legs * (_TROUSER_LEG_METRES - from_bones),
        laplacians=laplacians,
        _fair=lambda points: points + loose * (fair(firmness[:, None] * points) - points),
        _without_ears=harmonic_fill(edges_of(model.faces, len(ears)), ears > 0),
        _shoes=shoes,
    )


def _shod(shoes: list[Shoe], bare: Array, draped: Array) -> Array:
    for shoe in shoes:
        shoe.put_on(bare, draped)
    return draped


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
