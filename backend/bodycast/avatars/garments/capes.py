"""A cape's form: cloth that falls from the shoulders, outside the arms as they hang."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, PosedBody, pose_body, skin
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.meshes import grid_faces
from bodycast_core.geometry.rotations import unit

from ...geometry.laplacians import Laplacians
from ...geometry.raster import vertex_normals
from ..registration.icp import blended_rotations
from ..template.cache import for_each_surface
from ..template.forms import (
    ANKLE,
    ARM,
    SHOULDER,
    Form,
    body_places,
    following_legs,
    reach_of,
    shares_among,
)
from ..template.lofts import ring
from .dress_form import DressForm
from .hanging import hull_radii
from .sewing import Garment

_COLUMNS = 56
_LEVELS = np.append(np.arange(0.6, 0.44, -0.012), np.arange(0.43, ANKLE, -0.03))
_ARMS_DOWN = 1.35  # radians from the T-pose
_ELBOW = 0.26  # metres from the shoulder joint
_ROOM_METRES = 0.012


def dress_cape(model: BodyModel, body: PosedBody) -> DressForm:
    """Put the cape's form on a body of a bare model."""
    form, mean = _cape_form(model)
    vertices = form.faired(mean + form.shares @ (body.bind_vertices - model.template))
    directions, none = unit(form.spread(vertex_normals(vertices, form.faces))), 0 * form.limb
    up = np.tile([0.0, 1, 0], (len(vertices), 1))
    axis, forward = body.bind_joints[0], form.places[:, 2]
    return DressForm(form, vertices, directions, none, none, axis, none, up, forward, vertices)


def cape_floor(
    dress: DressForm, under: Sequence[Garment], model: BodyModel, shape: Array
) -> Array:
    """(N,) the offsets at which a cape falls outside other garments while the arms hang."""
    body = _arms_down(model, shape)
    bones = body.bone_rotations, body.bone_offsets
    cape, inner = skin(dress.vertices, dress.form.weights, *bones), [body.joints[:1]]
    for each in under:
        there = each.cut.beyond(each.dress.form.places) < 0.02
        inner.append(skin(each.vertices[there], each.dress.form.weights[there], *bones))
    points = np.vstack([cape, *inner]) - body.joints[0]
    is_inner = np.arange(len(points)) >= len(cape)
    radii = hull_radii(points[:, ::2], -points[:, 1], is_inner, 0.0) + _ROOM_METRES
    lacking = (radii - np.linalg.norm(points[:, ::2], axis=1))[~is_inner]
    return lacking * smoothstep(SHOULDER + 0.03, SHOULDER - 0.05, dress.form.places[:, 1])


def _arms_down(model: BodyModel, shape: Array) -> PosedBody:
    pose = np.zeros((len(JOINT), 3))
    pose[[JOINT[f"{side}_shoulder"] for side in SIDES], 2] = -_ARMS_DOWN, _ARMS_DOWN
    return pose_body(model, replace(BodyParams.t_pose(shape), pose_rotvecs=pose))


@for_each_surface
def _cape_form(model: BodyModel) -> tuple[Form, Array]:
    """The form, and its (N, 3) bind vertices on the mean body. Its sides follow the arms."""
    body, on_body = _arms_down(model, np.zeros(0)), body_places(model)
    hip, shoulder = body.joints[[JOINT["left_hip"], JOINT["left_shoulder"]]]
    origin, scale = np.array([0, hip[1], shoulder[2] - 0.01]), (shoulder[1] - hip[1]) / SHOULDER
    bare, reach = (body.vertices - origin) / scale, reach_of(on_body)
    solid = (reach < ARM) & (bare[:, 1] > -0.2) & (bare[:, 1] < 0.6 - 0.33 * bare[:, 2].clip(0))

    outward, levels = np.tile(ring(_COLUMNS), (len(_LEVELS), 1)), _LEVELS.repeat(_COLUMNS)
    points = np.vstack([outward + np.outer(levels, (0, 1, 0)), bare[solid]])
    is_body = np.arange(len(points)) >= len(levels)
    radii = hull_radii(points[:, ::2], -points[:, 1], is_body, 0.0)[~is_body] + _ROOM_METRES
    places = outward * radii[:, None] + np.outer(levels, (0, 1, 0))

    on_arms = smoothstep(0.15, 0.27, np.abs(places[:, 0])) * smoothstep(-0.25, 0.25, levels)
    arms = shares_among(places, bare, (reach > -0.03) & (reach < _ELBOW - 0.04))
    trunk = shares_among(places, bare, solid & (reach < -0.03) & (on_body[:, 1] > 0.08))
    on_legs = smoothstep(0.12, 0.04, levels) * np.interp(places[:, 2], (-0.1, 0.05), (0.5, 1))
    shares = _mixed(trunk, following_legs(places, on_body), on_legs)
    shares = _mixed(shares, arms, on_arms)
    faces, posed = grid_faces(len(_LEVELS), _COLUMNS, closed=True), origin + scale * places
    limb, hanging = np.zeros(len(places)), levels < SHOULDER - 0.1
    weights, laplacians = shares @ model.weights, Laplacians.of(posed, faces)
    form = Form(shares, faces, places, weights, hanging, limb, laplacians, _COLUMNS)
    weights = form.spread(form.weights).clip(0)
    weights /= weights.sum(1, keepdims=True)
    unturned = np.linalg.inv(blended_rotations(weights, body))
    vertices = np.einsum("nab,nb->na", unturned, posed - weights @ body.bone_offsets)
    return replace(form, weights=weights), vertices


def _mixed(first: sparse.csr_array, second: sparse.csr_array, share: Array) -> sparse.csr_array:
    return sparse.csr_array(sparse.diags(1 - share) @ first + sparse.diags(share) @ second)
