"""A cape's form: cloth that falls from the shoulders, outside the arms as they hang."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, PosedBody, pose_body
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.meshes import grid_faces
from bodycast_core.geometry.rotations import unit

from ...geometry.laplacians import Laplacians
from ...geometry.raster import vertex_normals
from ..registration.icp import blended_rotations
from ..template.cache import for_each_surface
from ..template.forms import ANKLE, ARM, SHOULDER, Form, body_places, reach_of, shares_among
from ..template.lofts import ring
from .dress_form import DressForm
from .hanging import hull_radii

_COLUMNS = 56
_LEVELS = np.append(np.arange(0.6, 0.44, -0.012), np.arange(0.43, ANKLE, -0.03))
_ARMS_DOWN = 1.35  # radians from the T-pose
_ELBOW = 0.26  # metres from the shoulder joint
_ROOM_METRES = 0.008


def dress_cape(model: BodyModel, body: PosedBody) -> DressForm:
    """Put the cape's form on a body of a bare model."""
    form, mean = _cape_form(model)
    vertices = form.faired(mean + form.shares @ (body.bind_vertices - model.template))
    directions, none = unit(form.spread(vertex_normals(vertices, form.faces))), 0 * form.limb
    up = np.tile([0.0, 1, 0], (len(vertices), 1))
    return DressForm(
        form, vertices, directions, none, none, body.bind_joints[0], none, up, form.places[:, 2]
    )


@for_each_surface
def _cape_form(model: BodyModel) -> tuple[Form, Array]:
    """The form, and its (N, 3) bind vertices on the mean body. Its sides follow the upper arms."""
    pose = np.zeros((len(JOINT), 3))
    pose[[JOINT[f"{side}_shoulder"] for side in SIDES], 2] = -_ARMS_DOWN, _ARMS_DOWN
    body, on_body = (
        pose_body(model, replace(BodyParams.t_pose(), pose_rotvecs=pose)),
        body_places(model),
    )
    hip, shoulder = body.joints[[JOINT["left_hip"], JOINT["left_shoulder"]]]
    origin, scale = np.array([0, hip[1], shoulder[2] - 0.01]), (shoulder[1] - hip[1]) / SHOULDER
    skin, reach = (body.vertices - origin) / scale, reach_of(on_body)
    solid = (reach < ARM) & (skin[:, 1] > -0.2) & (skin[:, 1] < 0.6 - 0.33 * skin[:, 2].clip(0))

    outward, levels = np.tile(ring(_COLUMNS), (len(_LEVELS), 1)), _LEVELS.repeat(_COLUMNS)
    points = np.vstack([outward + np.outer(levels, (0, 1, 0)), skin[solid]])
    is_skin = np.arange(len(points)) >= len(levels)
    radii = hull_radii(points[:, ::2], -points[:, 1], is_skin, 0.0)[~is_skin] + _ROOM_METRES
    places = outward * radii[:, None] + np.outer(levels, (0, 1, 0))

    on_arms = smoothstep(0.1, 0.26, np.abs(places[:, 0])) * smoothstep(-0.15, 0.25, levels)
    arms = shares_among(places, skin, (reach > -0.03) & (reach < _ELBOW - 0.04))
    trunk = shares_among(places, skin, solid & (reach < -0.03) & (on_body[:, 1] > 0.08))
    shares = sparse.csr_array(sparse.diags(on_arms) @ arms + sparse.diags(1 - on_arms) @ trunk)
    faces, posed = grid_faces(len(_LEVELS), _COLUMNS, closed=True), origin + scale * places
    limb, hanging = np.zeros(len(places)), levels < SHOULDER - 0.1
    form = Form(
        shares, faces, places, shares @ model.weights, hanging, limb, Laplacians.of(posed, faces)
    )
    weights = form.spread(form.weights).clip(0)
    weights /= weights.sum(1, keepdims=True)
    unturned = np.linalg.inv(blended_rotations(weights, body))
    vertices = np.einsum("nab,nb->na", unturned, posed - weights @ body.bone_offsets)
    return replace(form, weights=weights), vertices
