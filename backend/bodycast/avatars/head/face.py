"""The face brought onto the photo's landmarks: the mesh smoothly, and the texture exactly."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import SEEN_CONFIDENCE
from bodycast_core.body.model import BodyModel, PosedBody, pose_body
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import unit

from ...perception.keypoints import FACE, FACE_NAMES, JAW_LINE
from ...scanning.scanner import ScannedView
from ..registration.depth_maps import DepthMaps
from ..registration.icp import Landmarks
from ..registration.stance import Stance
from ..template.regions import BodyRegions, regions_of

MESH_METRES, TEXTURE_METRES = 0.03, 0.011  # the finest change of each
_NOISE = 0.08  # of a landmark's variance
_JAW_WEIGHT = 0.15  # a detector's jaw line slides with the view
_CLOSING_METRES = 0.006  # at most
_DOUBTED_METRES = 0.008  # a longer way counts less
_ASTRAY_METRES = 0.08  # landmarks that are so far off the fit are not of this face
_EYE_JOINTS = [JOINT[f"{side}_eye_smplhf"] for side in SIDES]


def with_face(model: BodyModel, stances: Sequence[Stance]) -> BodyModel:
    """The model with the proportions of the face, from the photo that shows it best."""
    stance, regions = max(stances, key=_face_pixels), regions_of(stances[0].view.model)
    closing = closing_of_mouth(model, stance.body, stance.face, stance.scan, regions.landmarks)
    model = replace(model, template=(model.template + closing).astype(np.float32))
    body, head = pose_body(model, stance.params), JOINT["head"]
    points = np.vstack([body.vertices, body.joints[_EYE_JOINTS]])
    moves = toward_landmarks(points, body.vertices, stance.face, stance.scan, MESH_METRES)
    moves = (moves @ body.bone_rotations[head]).astype(np.float32)
    moves, of_eyes = moves[: len(model.template)], moves[len(model.template) :]
    moves *= smoothstep(-0.2, -0.12, regions.places[:, 1:2])
    for joint, move in zip(_EYE_JOINTS, of_eyes, strict=True):  # an eyeball stays round
        moves[model.weights[:, joint] > 0.5] = move
    joints = model.joint_template.copy()
    joints[_EYE_JOINTS] += of_eyes
    return replace(model, template=model.template + moves, joint_template=joints)


def face_landmarks(view: ScannedView, regions: BodyRegions) -> Landmarks:
    """Turn the detected face landmarks into rays; none if the face is turned away or cut off."""
    vertices = np.array([regions.landmarks[name] for name in FACE_NAMES])
    found = view.found_keypoints[FACE] if len(view.found_keypoints) else np.zeros((68, 3))
    pixels = np.column_stack([found[:, :2], np.ones(len(found))])
    rays = unit(pixels @ np.linalg.inv(view.camera.intrinsics).T)
    weights = (found[:, 2] > SEEN_CONFIDENCE).astype(float)
    weights[: JAW_LINE.stop - JAW_LINE.start] *= _JAW_WEIGHT
    points = view.vertices_camera[vertices]
    weights *= np.linalg.norm(np.cross(points, rays), axis=1) < _ASTRAY_METRES
    is_used = (weights > 0) & (np.mean(weights > 0) > 0.5)
    rays = rays @ view.camera.camera_from_world[:3, :3]
    return Landmarks(vertices[is_used], rays[is_used], weights[is_used])


def closing_of_mouth(
    model: BodyModel, body: PosedBody, landmarks: Landmarks, scan: DepthMaps, named: dict[str, int]
) -> Array:
    """(V, 3) bind moves of the jaw, if the fit's lips are farther apart than the photo's."""
    gaps = dict(zip(landmarks.vertices, _gaps(body.vertices, landmarks, scan), strict=True))
    upper, lower, jaw = named["face_62"], named["face_66"], JOINT["jaw"]
    up, metres = body.bone_rotations[JOINT["head"], :, 1], 0.0
    if upper in gaps and lower in gaps:
        parted = (body.vertices[upper] - body.vertices[lower]) @ up
        metres = np.clip((gaps[lower] - gaps[upper]) @ up, 0, np.clip(parted, 0, _CLOSING_METRES))
    arms = body.bind_vertices - body.bind_joints[jaw]
    return model.weights[:, jaw, None] * np.cross((-metres / arms[lower, 2], 0, 0), arms)


def toward_landmarks(
    points: Array, vertices: Array, landmarks: Landmarks, scan: DepthMaps, reach_metres: float
) -> Array:
    """(N, 3) moves of points: a smooth field that takes the mesh's landmarks onto their rays."""
    marked, gaps = vertices[landmarks.vertices], _gaps(vertices, landmarks, scan)

    def nearness(places: Array) -> Array:
        distances = cdist(places, marked, "sqeuclidean") / reach_metres**2
        return np.exp(-distances / 2) + 0.5 * np.exp(-distances / 12)

    weights = landmarks.weights / (1 + (gaps**2).sum(1) ** 2 / _DOUBTED_METRES**4)
    moves = np.zeros(points.shape)
    if len(marked):
        near = np.linalg.norm(points - marked.mean(0), axis=1) < 0.1 + 5 * reach_metres
        system = nearness(marked) + np.diag(_NOISE / weights)
        moves[near] = nearness(points[near]) @ np.linalg.solve(system, gaps)
    return moves


def _gaps(vertices: Array, landmarks: Landmarks, scan: DepthMaps) -> Array:
    """(N, 3) the shortest way from each landmark's vertex to its ray."""
    from_camera = scan.to_camera(vertices[landmarks.vertices]) @ scan.rotation
    return landmarks.rays * (from_camera * landmarks.rays).sum(1, keepdims=True) - from_camera


def _face_pixels(stance: Stance) -> float:
    head = stance.body.bone_rotations[JOINT["head"]]
    facing = -head[:, 2] @ stance.scan.rays_to(stance.body.joints[JOINT["head"]])
    return len(stance.face.vertices) * facing**3 / stance.scan.pixel_metres
