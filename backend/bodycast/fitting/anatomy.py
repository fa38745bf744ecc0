"""The places on a body model that the terms refer to, found once for each model."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, pose_body
from bodycast_core.body.skeleton import JOINT, JOINT_COUNT, MOVES, SIDES
from bodycast_core.registration import landmark_vertices_of

from .terms import Anchors


@dataclass(frozen=True, eq=False)
class Anatomy:
    points: dict[str, int]  # each joint's and landmark's number as a point
    t_pose: Array  # (55 + V, 3) points of the mean body
    bones: Array  # (V,) the joint that moves each vertex most

    def at(self, *names: str) -> Anchors:
        return Anchors.at(np.array([self.points[name] for name in names]))

    def between(self, *names: str) -> Anchors:
        """One anchor: the mean of the named points."""
        points = np.array([[self.points[name] for name in names]])
        return Anchors(points, np.full(points.shape, 1 / len(names)))

    def below(self, joint: str) -> Array:
        """(V,) whether each vertex hangs from the joint."""
        return MOVES[JOINT[joint]][self.bones]


@lru_cache(maxsize=4)
def anatomy_of(model: BodyModel) -> Anatomy:
    body = pose_body(model, BodyParams.t_pose())
    vertices = landmark_vertices_of(model) | {"crown": int(body.vertices[:, 1].argmax())}
    on_left = body.vertices[:, 0] > body.joints[0, 0]
    vertices["left_sole"] = int(np.where(on_left, body.vertices[:, 1], np.inf).argmin())
    points = JOINT | {name: JOINT_COUNT + vertex for name, vertex in vertices.items()}
    points |= {f"{side}_hand": JOINT[f"{side}_wrist"] for side in SIDES}
    return Anatomy(points, np.vstack([body.joints, body.vertices]), model.weights.argmax(1))
