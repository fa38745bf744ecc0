"""The person's own head: the face space's nearest, and then a smooth residual."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import solve

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, blend, pose_body
from bodycast_core.body.open_body import open_body
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.geometry.camera import project, transform
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import unit
from bodycast_core.records.parsing import Label
from bodycast_core.registration import on_open_body

from ...geometry.distance_transforms import metres_from
from ...geometry.raster import rasterize_mesh
from ...perception.face_mesh import BROW_LOOPS, detect_face_mesh
from ..registration.portrait import PIXEL_METRES, Portrait, portrait_of
from ..registration.stance import Stance
from ..template.body_parts import PART
from ..template.regions import regions_of
from .face_fitting import Sitting, fit_identity
from .face_space import face_mesh_model, face_space, head_of, mean_head, view_weights
from .gaze import gaze_of
from .smile import for_own_smile, with_own_smile

_AIM = np.array([0, -0.03, 0.02])  # of a portrait, from the head's centre
_LEAST_FACING = -0.1  # MediaPipe also finds faces on the backs of heads
_PROFILE_FACING = 0.5
_ASTRAY_METRES = 0.04  # a mesh that is so far off the fit is not of this face
_HAND_METRES = 0.012  # how far a fitted hand may be from the photo's
_RESIDUAL_METRES = 0.009  # its finest change
_NOISE_METRES = 0.002  # a point that errs by so much says as much as the residual's prior
_DOUBTED_METRES = 0.005  # a longer way counts less
_ASYMMETRY = 0.6  # the share of it that a frontal photo gives the mesh
_FACE_JOINTS = [JOINT["jaw"], *(JOINT[f"{side}_eye_smplhf"] for side in SIDES)]


def fit_head(model: BodyModel, stances: Sequence[Stance]) -> tuple[BodyModel, list[Stance]]:
    """Give a model the person's neutral head, and each stance its portrait and its expression."""
    head = mean_head()
    bind = pose_body(model, BodyParams.t_pose(stances[0].params.shape)).bind_vertices
    neutral = head_of(stances[0].view.model, bind)
    centre = head.centre_of(neutral)
    neutral = neutral - centre
    started = {
        number: sitting
        for number, stance in enumerate(stances)
        if (sitting := _sitting(model, stance, centre)) is not None
    }
    if not started:
        return model, list(stances)
    # Without a face mesh, only a profile's outline says more than the body's fit.
    telling = {
        number: each
        for number, each in started.items()
        if each.portrait.landmarks is not None or abs(_facing(each)) < _PROFILE_FACING
    }
    identity = np.zeros(len(face_space().identity))
    if telling:
        identity, sittings = fit_identity(list(telling.values()), neutral)
        started |= zip(telling, sittings, strict=True)
    heads = {number: each.points(identity) for number, each in started.items()}
    residuals = {
        number: _residual(each, heads[number])
        for number, each in started.items()
        if each.portrait.landmarks is not None
    }
    moves, at_rest = blend(identity, face_space().identity), np.zeros(len(head.expressions))
    if meshed := [started[number] for number in residuals]:
        weights = [_facing(s) ** 4 * min(s.portrait.sharpness, 1000) + 1e-9 for s in meshed]
        at_rest = np.average([each.at_rest for each in meshed], 0, weights)
        of_heads = [each @ started[number].camera_from_head for number, each in residuals.items()]
        residual = np.average([*map(_of_identity, meshed, of_heads)], 0, weights)
        moves = moves + blend(at_rest, head.expressions)
        moves = moves + _along_eyeballs(neutral + moves, residual)
        broadest = int(np.argmax([each.smile[0] * _facing(each) for each in meshed]))
        model = with_own_smile(model, meshed[broadest], of_heads[broadest] - residual)
    stances = list(stances)
    for number, sitting in started.items():
        points = heads[number] + residuals.get(number, 0)
        stances[number] = _with_portrait(stances[number], sitting, points, at_rest)
    # The head sinks or rises on its neck, so that the person stays as tall.
    moves[:, 1] -= ((neutral + moves)[:, 1].max() - neutral[:, 1].max()) * head.freedom
    return _moved(model, stances[0].view.model, moves), stances


def _without_expression(params: BodyParams) -> BodyParams:
    pose = params.pose_rotvecs.copy()
    pose[_FACE_JOINTS] = 0
    return replace(params, pose_rotvecs=pose, expression=0 * params.expression)


def _sitting(model: BodyModel, stance: Stance, centre: Array) -> Sitting | None:
    """A stance's head as the body has it, with its portrait and any face mesh."""
    body, joint = pose_body(model, _without_expression(stance.params)), JOINT["head"]
    turn = body.bone_rotations[joint]
    origin = turn @ centre + body.bone_offsets[joint]
    portrait = portrait_of(stance.view, stance.scan, origin + turn @ _AIM, turn[:, 1])
    if portrait is None:
        return None
    portrait = _behind_arms(portrait, stance, body.vertices)
    places, view = (head_of(stance.view.model, body.vertices) - origin) @ turn, portrait.camera
    rotation = view.camera_from_world[:3, :3] @ turn
    position = transform(view.camera_from_world, origin)
    standing = places, rotation, position, stance.is_close_up
    sitting = Sitting.start(portrait, *standing)
    if _facing(sitting) < _LEAST_FACING:
        return sitting
    marks = face_mesh_model()
    points = places[marks.vertices] @ rotation.T + position
    found = detect_face_mesh(portrait.rgb, project(points, view.intrinsics), marks.mirror)
    if found is None:
        return sitting
    meshed = Sitting.start(replace(portrait, landmarks=found), *standing)
    gaps = meshed.mesh_gaps(places @ rotation.T + position)
    return meshed if np.linalg.norm(gaps, axis=1).mean() < _ASTRAY_METRES else sitting


def _behind_arms(portrait: Portrait, stance: Stance, vertices: Array) -> Portrait:
    """The portrait with the skin of a hand or an arm before the head labelled as a thing held."""
    arms = [PART[f"{side}_{limb}"] for side in SIDES for limb in ("arm", "hand")]
    is_arm = regions_of(stance.view.model).parts[:, arms].sum(1) > 0.99
    camera, faces = portrait.camera, stance.view.model.faces
    points = transform(camera.camera_from_world, vertices)
    is_before = is_arm & (points[:, 2] < camera.intrinsics[0, 0] * PIXEL_METRES + 0.04)
    faces = faces[is_before[faces].all(1)]
    covered = rasterize_mesh(points, faces, camera.intrinsics, camera.image_size).covered
    if stance.is_close_up or not covered.any():
        return portrait
    is_held = metres_from(covered, PIXEL_METRES) < _HAND_METRES
    is_held &= portrait.classes == Label.SKIN
    return replace(portrait, classes=np.where(is_held, np.uint8(Label.BAG), portrait.classes))


def _facing(sitting: Sitting) -> float:
    """From 1, if the face looks at the camera, to -1."""
    return float(-sitting.camera_from_head[2, 2])


def _residual(sitting: Sitting, points: Array) -> Array:
    """(H, 3) moves across the view that take a head onto its face mesh, by a Gaussian process."""
    model, gaps = face_mesh_model(), sitting.mesh_gaps(points)[:, :2]
    gaps *= sitting.clearness[:, None]
    spreads = np.tensordot(view_weights(sitting.camera_from_head)[:-1], model.spreads, 1)[:, :2]
    noise = 0.05 + (spreads**2).sum(1) / _NOISE_METRES**2
    noise *= 1 + (gaps**2).sum(1) ** 2 / _DOUBTED_METRES**4
    noise[np.ravel(BROW_LOOPS)] *= 100  # a brow may lie anywhere on the skin
    near = np.flatnonzero((mean_head().places[:, 2] > -0.02) & (mean_head().freedom > 0))
    scaled = ((points - points.mean(0)) / _RESIDUAL_METRES).astype(np.float32)
    marked = scaled[model.vertices]

    def kernel(places: Array) -> Array:
        squares = places @ (-2 * marked.T) + (marked**2).sum(1) + (places**2).sum(1)[:, None]
        return np.square(6 / (6 + squares), out=squares) ** 2  # rational quadratic

    moves = np.zeros(points.shape)
    weights = solve(kernel(marked) + np.diag(noise), gaps, assume_a="pos")
    moves[near, :2] = kernel(scaled[near]) @ weights.astype(np.float32)
    return moves * mean_head().freedom[:, None]


def _of_identity(sitting: Sitting, residual: Array) -> Array:
    """(H, 3) the part of a residual that is the person's, and not of their expression or view."""
    moves, facing = residual.copy(), _facing(sitting)
    expressed = np.linalg.norm(
        blend(sitting.expression - sitting.at_rest, mean_head().expressions), axis=1
    )
    moves *= (smoothstep(0.006, 0.001, expressed) * smoothstep(0.4, 0.85, np.array(facing)))[
        :, None
    ]
    even = (moves + moves[face_space().mirror] * (-1, 1, 1)) / 2
    return even + _ASYMMETRY * smoothstep(0.9, 0.99, np.array(facing)) * (moves - even)


def _along_eyeballs(places: Array, moves: Array) -> Array:
    """(H, 3) moves changed so that each eyeball keeps its shape, and its lids slide on it."""
    moves = moves.copy()
    for ball in mean_head().eyeballs:
        arms, shift = places - places[ball].mean(0), moves[ball].mean(0)
        lengths = np.linalg.norm(arms, axis=1, keepdims=True)
        slid = unit(arms + moves - shift) * lengths - arms + shift
        moves += smoothstep(0.009, 0.003, lengths - lengths[ball].max()) * (slid - moves)
        moves[ball] = shift
    return moves


def _with_portrait(stance: Stance, sitting: Sitting, points: Array, at_rest: Array) -> Stance:
    """The stance with a fitted portrait; on the open body, also with its expression and gaze."""
    params = stance.params
    if sitting.portrait.landmarks is not None and stance.view.model.kind == "open":
        expression = for_own_smile(sitting.expression - at_rest)
        expression = expression[: len(stance.view.model.expression_basis)]
        params = replace(_without_expression(params), expression=expression)
        params.pose_rotvecs[_FACE_JOINTS[1:]] = gaze_of(sitting, points)
    portrait = replace(
        sitting.portrait, points=points, smile=float(smoothstep(0.15, 0.7, sitting.smile[0]))
    )
    return replace(stance, params=params, portrait=portrait)


def _moved(model: BodyModel, fitted: BodyModel, moves: Array) -> BodyModel:
    """The model with (H, 3) moves of its head, and of its eyes' joints."""
    head, everywhere = mean_head(), np.zeros(open_body().template.shape)
    everywhere[head.vertices] = moves
    template, joints = (
        model.template + on_open_body(fitted).interpolate(everywhere),
        model.joint_template.copy(),
    )
    joints[_FACE_JOINTS[1:]] += [moves[ball].mean(0) for ball in head.eyeballs]
    return replace(model, template=template.astype(np.float32), joint_template=joints)
