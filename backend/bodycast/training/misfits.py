"""True bodies, disturbed as the fitter errs: mostly along the view, and in build."""

from functools import cache

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, pose_body
from bodycast_core.body.skeleton import BODY_JOINT_COUNT, MOVES, PARENTS
from bodycast_core.geometry.camera import transform
from bodycast_core.geometry.rotations import unit

_JOINTS = BODY_JOINT_COUNT
_BONE_SLANT = 0.15  # the spread of a bone's error in depth, over its length
_LEAN = 0.055  # the same of the whole body
_SIDEWAYS_METRES = 0.009
_POSE_RADIANS = np.array([0.06] * 7 + [0.2, 0.2] + [0.06] * 6 + [0.14] * 5 + [0.3] * 35)[:, None]


def misfit(
    model: BodyModel,
    params: BodyParams,
    joints_camera: Array,
    camera_from_world: Array,
    rng: np.random.Generator,
) -> Array:
    """(V, 3) vertices in the camera frame, of a body that a fit to the true one might give."""
    badness = np.exp(rng.normal(-0.1, 0.4))
    shape = params.shape * rng.uniform(0.5, 1.1) + rng.normal(0, 0.5, len(params.shape))
    pose = params.pose_rotvecs + badness * _POSE_RADIANS * rng.normal(size=(len(PARENTS), 3))
    posed = pose_body(model, BodyParams(pose, shape, np.zeros(0), params.translation))
    vertices = transform(camera_from_world, posed.vertices)
    wanted = misplaced_joints(joints_camera[:_JOINTS], badness, rng)
    shifts = wanted - transform(camera_from_world, posed.joints[:_JOINTS])
    return vertices + _joint_shares(model) @ shifts.astype(np.float32)


def misplaced_joints(joints_camera: Array, badness: float, rng: np.random.Generator) -> Array:
    """Draw errors in depth that add up along each limb, with a mean of zero."""
    lengths = np.linalg.norm(joints_camera - joints_camera[[0, *PARENTS[1:_JOINTS]]], axis=1)
    deeper = (_BONE_SLANT * lengths * rng.normal(size=_JOINTS)) @ MOVES[:_JOINTS, :_JOINTS]
    deeper += joints_camera[:, :2] @ rng.normal(0, (2 * _LEAN, _LEAN))
    errors = unit(joints_camera) * (deeper - deeper.mean())[:, None]
    errors += rng.normal(0, _SIDEWAYS_METRES, (_JOINTS, 3))
    return joints_camera + badness * errors


@cache
def _joint_shares(model: BodyModel) -> Array:
    """(V, 22): how each vertex follows the joints at both ends of its bones."""
    ends = np.zeros((len(PARENTS), _JOINTS))
    ends[:_JOINTS] = np.eye(_JOINTS)
    ends[PARENTS[1:_JOINTS], range(1, _JOINTS)] = 1
    for joint in range(_JOINTS, len(PARENTS)):
        ends[joint] = ends[PARENTS[joint]]
    apart = np.linalg.norm(model.template[:, None] - model.joint_template[:_JOINTS], axis=2)
    shares = model.weights @ ends / (apart + 0.01) ** 2
    return (shares / shares.sum(1, keepdims=True)).astype(np.float32)
