"""MediaPipe's landmark models, run on regions that the tracker chooses.

Holistic would find its own region, by a face: it loses someone seen from behind, and takes up
whoever else passes.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import SIDES
from bodycast_core.geometry.rotations import unit

from ..perception.holistic import FACE_MESH_POINTS, POSE_POINTS, Detection, quiet_stderr
from ..perception.keypoints import FACE, HAND, KEYPOINT, MIRRORED, NAMES, indices
from ..perception.landmark_graphs import landmark_graph, run_graph
from .patches import Patch, Pyramid, box_round, longer_side

_POSE_SIZE, _HAND_SIZE, _FACE_SIZE = 256, 224, 192  # the models' inputs
_OURS, _THEIRS = indices(*POSE_POINTS), list(POSE_POINTS.values())
_KNUCKLES = {"left": [17, 19], "right": [18, 20]}  # of the pose model: the pinky's and the index's
_HIPS, _SHOULDERS = indices("left_hip", "right_hip"), indices("left_shoulder", "right_shoulder")
_EYES, _EARS = indices("left_eye", "right_eye"), indices("left_ear", "right_ear")
_IRISES = [473, 468]
_LEAST_HAND_PIXELS, _LEAST_FACE_PIXELS = 32, 32  # long, and wide
_HAND_METRES = 0.18
_LEAST_FACING = 0.3  # the cosine between the face's direction and that to the camera


@dataclass(frozen=True, eq=False)
class Pose:
    """What the pose model finds."""

    detection: Detection  # of the body alone
    knuckles: dict[str, Array]  # (2,) pixels of each hand's
    region: Array  # (2, 2) the centre and the top of the circle round the person


class LandmarkModels:
    def __init__(self, pose: Any, hand: Any, face: Any) -> None:
        self._pose, self._hand, self._face = pose, hand, face

    def pose(self, frame: Pyramid, region: Array, mirrored: bool) -> Pose | None:
        """Find the body within a `Pose.region`."""
        up = region[1] - region[0]
        patch = Patch.square(region[0], 2.5 * np.hypot(*up), up, _POSE_SIZE, mirrored)
        if (found := run_graph(self._pose, frame.take(patch))) is None:
            return None
        own = _in_frame(found.landmarks, patch)[:, :2]
        pixels, points = np.zeros((len(NAMES), 2)), np.zeros((len(NAMES), 3))
        visibility = np.zeros(len(NAMES))
        pixels[_OURS] = own[_THEIRS]
        points[_OURS] = _turned(found.world_landmarks, patch)[_THEIRS]
        visibility[_OURS] = [found.landmarks.landmark[k].visibility for k in _THEIRS]
        visibility *= frame.shows(pixels)
        order = MIRRORED if mirrored else slice(None)
        knuckles = [own[_KNUCKLES[side]].mean(0) for side in SIDES][:: -1 if mirrored else 1]
        return Pose(
            Detection(pixels[order], visibility[order], points[order]),
            dict(zip(SIDES, knuckles, strict=True)),
            _in_frame(found.auxiliary_landmarks, patch)[:, :2],
        )

    def with_details(self, frame: Pyramid, pose: Pose, last: Detection | None) -> Detection:
        """Add the hands and the face, where they are large enough. `last` is the frame before."""
        body = pose.detection
        whole = Detection(body.pixels.copy(), body.visibility.copy(), body.points.copy())
        density = _pixels_a_metre(body)
        for side, part in HAND.items():
            patch = _hand_patch(pose, last, side, density)
            if patch and (found := run_graph(self._hand, frame.take(patch))):
                pixels = _in_frame(found.landmarks, patch)[:, :2]
                miss = np.hypot(*(pixels[0] - body.pixels[KEYPOINT[f"{side}_wrist"]])) / density
                whole.pixels[part], whole.visibility[part] = pixels, miss < 0.5 * _HAND_METRES
                whole.points[part] = _turned(found.world_landmarks, patch)
        patch = _face_patch(body, last)
        if patch and (found := run_graph(self._face, frame.take(patch))):
            mesh = _in_frame(found.landmarks, patch)
            whole.pixels[FACE], whole.points[FACE] = (
                mesh[FACE_MESH_POINTS, :2],
                mesh[FACE_MESH_POINTS],
            )
            whole.points[_EYES] = mesh[_IRISES]
            whole.visibility[FACE] = frame.shows(mesh[:, :2]).mean() > 0.9
        return whole


@contextmanager
def landmark_models() -> Iterator[LandmarkModels]:
    with ExitStack() as stack:
        with quiet_stderr():
            graphs = [
                stack.enter_context(each)
                for each in (
                    landmark_graph(
                        "PoseLandmarkByRoiCpu", "WORLD_LANDMARKS", "AUXILIARY_LANDMARKS"
                    ),
                    landmark_graph("HandLandmarkCpu", "WORLD_LANDMARKS"),
                    landmark_graph("FaceLandmarkCpu"),
                )
            ]
            for graph in graphs:  # they log as they start
                run_graph(graph, np.zeros((8, 8, 3), np.uint8))
        yield LandmarkModels(*graphs)


def region_round(keypoints: Array) -> Array:
    """Make a `Pose.region` from the (135, 2) pixels of a body's keypoints."""
    centre, known = keypoints[_HIPS].mean(0), keypoints[keypoints.any(1)]
    radius = 1.15 * np.linalg.norm(known - centre, axis=1).max()
    return np.array([centre, centre + radius * unit(keypoints[_SHOULDERS].mean(0) - centre)])


def _turned(landmarks: Any, patch: Patch) -> Array:
    """Give (N, 3) landmarks in the frame's axes."""
    points = np.array([(each.x, each.y, each.z) for each in landmarks.landmark])
    points[:, :2] = points[:, :2] @ patch.axes.T / patch.scale
    return points


def _in_frame(landmarks: Any, patch: Patch) -> Array:
    """Give (N, 3) landmarks in the frame's pixels."""
    points = _turned(landmarks, patch) * patch.size[0] * patch.scale
    points[:, :2] += patch.to_frame(np.zeros(2))
    return points


def _pixels_a_metre(body: Detection) -> float:
    shares = body.visibility + 1e-6 * np.isin(np.arange(len(NAMES)), _OURS)
    pixels, points = (
        np.cov(each.T[:2], aweights=shares).trace() for each in (body.pixels, body.points)
    )
    return float(np.sqrt(pixels / points))


def _hand_patch(pose: Pose, last: Detection | None, side: str, density: float) -> Patch | None:
    body, wrist = pose.detection, KEYPOINT[f"{side}_wrist"]
    if _HAND_METRES * density < _LEAST_HAND_PIXELS or body.visibility[wrist] < 0.5:
        return None
    centre, up = pose.knuckles[side], pose.knuckles[side] - body.pixels[wrist]
    if last is not None and last.visibility[HAND[side].start]:
        hand = last.pixels[HAND[side]] + body.pixels[wrist] - last.pixels[wrist]
        centre, up = box_round(hand).reshape(2, 2).mean(0), hand[9] - hand[0]
    return Patch.square(centre, 1.9 * _HAND_METRES * density, up, _HAND_SIZE)


def _face_patch(body: Detection, last: Detection | None) -> Patch | None:
    nose = KEYPOINT["nose"]
    facing = -unit(body.points[nose] - body.points[_EARS].mean(0))[2]
    ears = body.pixels[_EARS]
    width = np.linalg.norm([ears[0] - ears[1], *1.2 * (ears - body.pixels[nose])], axis=1).max()
    if width < _LEAST_FACE_PIXELS or facing < _LEAST_FACING or not body.visibility[nose]:
        return None
    if last is not None and last.visibility[FACE.start]:
        face = last.pixels[FACE] + body.pixels[nose] - last.pixels[nose]
        up = (face[45] - face[36])[::-1] * (1, -1)
        side = longer_side(box_round(face))  # from the brows down: the model's has a forehead
        centre = box_round(face).reshape(2, 2).mean(0) + 0.08 * side * unit(up)
        return Patch.square(centre, 1.75 * side, up, _FACE_SIZE)
    eyes = body.pixels[_EYES]
    up = (eyes[0] - eyes[1])[::-1] * (1, -1)
    return Patch.square(body.pixels[nose], 2.2 * width, up, _FACE_SIZE)
