"""The sequence's unknowns, and forward kinematics of 22 rigid bones in all frames at once."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import JOINTS
from bodycast_core.body.model import BodyModel, blend, chain_joints
from bodycast_core.body.skeleton import BODY_JOINT_COUNT, JOINT, JOINT_COUNT, MOVES, PARENTS, SIDES
from bodycast_core.geometry.rotations import rotvecs_to_matrices

from ..fitting.anatomy import anatomy_of
from ..fitting.config import Config
from ..fitting.markers import keypoint_anchors, marker_bones, with_markers
from ..fitting.unknowns import camera_rotation
from .rows import Rows

SHAPE_COMPONENTS = 16  # at most: an SMPL-X file may have 10
BODY_PARENTS = np.array(PARENTS[:BODY_JOINT_COUNT])
# For each of the 55 joints, the last of the body's 22 that moves it.
_BODY_BONES = BODY_JOINT_COUNT - 1 - MOVES[:BODY_JOINT_COUNT][::-1].argmax(0)
_ANKLES, _TOES = ([JOINT[f"{side}_{name}"] for side in SIDES] for name in ("ankle", "foot"))
_HEEL_SHARE = 0.7  # of the way back from the ankle, where a heel bears weight


@dataclass(frozen=True, eq=False)
class Poses(Rows):
    """What each of T frames has of its own, in the camera's frame."""

    pelvis: Array  # (T, 3)
    root: Array  # (T, 3, 3) the pelvis's rotation
    rotvecs: Array  # (T, 21, 3) of the other joints, each relative to its parent


@dataclass(frozen=True, eq=False)
class Setting:
    """What all frames share: one shape, one lens and one floor."""

    shape: Array  # (S,)
    intrinsics: Array  # (3, 3)
    tilt: Array  # (2,) the camera's roll and pitch
    height: float  # of the camera over the floor

    @property
    def camera_from_world(self) -> Array:
        """The (3, 3) rotation. The world's origin is under the camera, which looks along -Z."""
        return camera_rotation(np.append(self.tilt, 0))

    @property
    def up(self) -> Array:
        return self.camera_from_world[:, 1]

    def heights(self, points_camera: Array) -> Array:
        return points_camera @ self.up + self.height


@dataclass(frozen=True, eq=False)
class Points:
    """Points that each follow one bone rigidly."""

    bones: Array  # (...)
    offsets: Array  # (..., 3) from the bone's joint, in the T-pose

    def __getitem__(self, rows: Array | list[int] | slice) -> "Points":
        return Points(self.bones[rows], self.offsets[rows])


@dataclass(frozen=True, eq=False)
class Rig:
    """A body of one shape, and the places on it that the evidence speaks of."""

    plain: BodyModel  # with all its components
    config: Config
    shape: Array

    @cached_property
    def model(self) -> BodyModel:
        """The leading components, with MediaPipe's markers."""
        return _marked(self.plain)

    @cached_property
    def bind_points(self) -> Array:
        """(55 + V, 3) joints, then vertices."""
        model = self.model
        joints = model.joint_template + blend(self.shape, model.joint_shape_basis)
        return np.vstack([joints, model.template + blend(self.shape, model.shape_basis)])

    @cached_property
    def joints(self) -> Array:
        """(55, 3) in the T-pose, from the pelvis."""
        return self._unbound(self.bind_points[:JOINT_COUNT])

    @cached_property
    def joint_basis(self) -> Array:
        """(S, 55, 3) how the shape moves those."""
        return self._unbound(self.model.joint_shape_basis)

    @cached_property
    def keypoints(self) -> Points:
        """MediaPipe's 135. Of a hand's, only the palm's are rigid."""
        anchors = keypoint_anchors(self.model, self.config.virtual_joints["mediapipe"])
        return self.rigid(anchors.locate(self.bind_points), marker_bones(self.plain))

    @cached_property
    def network_joints(self) -> Points:
        points = anatomy_of(self.plain).at(*JOINTS).points[:, 0]
        return self.rigid(
            self.bind_points[points], np.where(points < JOINT_COUNT, points, JOINT["head"])
        )

    @cached_property
    def soles(self) -> Points:
        """(6,) the points under the left and right heel, then the balls, then the toes' tips."""
        anatomy = anatomy_of(self.plain)

        def on_foot(*names: str) -> Array:
            places = self.bind_points[anatomy.at(*names).points[:, 0]]
            return self.rigid(places, np.array(_ANKLES[: len(names)])).offsets

        heels, tips = on_foot("left_heel", "right_heel"), on_foot("left_big_toe", "right_big_toe")
        balls = self.joints[_TOES] - self.joints[_ANKLES]
        offsets = np.vstack([_HEEL_SHARE * heels, balls, tips])
        offsets[:, 1] = on_foot("left_sole")[0, 1]
        offsets[2:] -= np.tile(balls, (2, 1))
        return Points(np.array(_ANKLES + 2 * _TOES), offsets)

    @cached_property
    def pivots(self) -> Points:
        """(4,) what planted feet turn about: the heels' soles, and the toes' joints."""
        return Points(self.soles.bones[:4], self.soles.offsets[:4] * np.c_[[1, 1, 0, 0]])

    def rigid(self, bind_points: Array, joints: Array) -> Points:
        """Fasten (..., 3) points of the bind pose to the body's bones that carry these joints."""
        bones = _BODY_BONES[joints]
        reaches = (bind_points - self.bind_points[bones])[..., None, :]
        return Points(bones, (reaches @ self.model.bind_rotations[bones])[..., 0, :].astype(float))

    def _unbound(self, bind_joints: Array) -> Array:
        return chain_joints(self.model.bind_rotations.swapaxes(1, 2), bind_joints).astype(float)


@lru_cache(maxsize=2)
def _marked(model: BodyModel) -> BodyModel:
    return with_markers(model, "mediapipe", SHAPE_COMPONENTS, 0)


@dataclass(frozen=True, eq=False)
class Skeletons:
    """A rig in T poses, in the camera's frame."""

    rig: Rig
    poses: Poses
    rotations: Array  # (T, 22, 3, 3) from the T-pose
    joints: Array  # (T, 22, 3)

    @staticmethod
    def of(rig: Rig, poses: Poses) -> "Skeletons":
        rotations = np.concatenate([poses.root[:, None], rotvecs_to_matrices(poses.rotvecs)], 1)
        for joint in range(1, BODY_JOINT_COUNT):
            rotations[:, joint] = rotations[:, PARENTS[joint]] @ rotations[:, joint]
        joints = _chained(rotations, rig.joints[..., None])[..., 0] + poses.pelvis[:, None]
        return Skeletons(rig, poses, rotations, joints)

    @property
    def joint_basis(self) -> Array:
        """(T, 22, 3, S) how the shape moves the joints."""
        return _chained(self.rotations, self.rig.joint_basis.transpose(1, 2, 0))

    def locate(self, points: Points) -> Array:
        """(T, P, 3) of P points."""
        turned = self.rotations[:, points.bones] @ points.offsets[..., None]
        return self.joints[:, points.bones] + turned[..., 0]

    def locate_on_bones(self, frames: Array, offsets: Array) -> Array:
        """(N, 22, K, 3) of each bone's (N, 22, K, 3) own points, in N frames."""
        return offsets @ self.rotations[frames].swapaxes(2, 3) + self.joints[frames][:, :, None]


def _chained(rotations: Array, t_pose: Array) -> Array:
    """Pose (≥ 22, 3, K) joints of the T-pose: (T, 22, 3, K) from the pelvis."""
    bones = t_pose[1:BODY_JOINT_COUNT] - t_pose[BODY_PARENTS[1:]]
    turned = rotations[:, BODY_PARENTS[1:]] @ bones
    above = MOVES.T[:BODY_JOINT_COUNT, 1:BODY_JOINT_COUNT].astype(float)
    return (above @ turned.reshape(*turned.shape[:2], -1)).reshape(
        len(turned), -1, *bones.shape[1:]
    )
