"""The sequence's first poses: the commonest one, turned and placed as each look says."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.camera import cell_frames
from bodycast_core.geometry.rotations import (
    matrices_to_quaternions,
    quaternions_to_rotvecs,
    rotvecs_to_matrices,
    without_flips,
)
from bodycast_core.motion.track import interpolated

from ..fitting.priors import pose_prior
from ..fitting.start import weak_perspective_positions
from .flips import trunks
from .kinematics import Poses, Rig, Skeletons
from .observations import Observations


def first_poses(observations: Observations, rig: Rig, intrinsics: Array) -> Poses:
    """Start each frame. The observations must hold a look."""
    cues, times = observations.cues, observations.samples.times
    shares = cues.joint_confidence[..., None] ** 2 + 1e-6
    middles = (shares * cues.joints).sum(1) / shares.sum(1)
    root = cell_frames(middles, intrinsics) @ trunks(cues)
    rotvecs = np.tile(pose_prior().commonest[2:].reshape(-1, 3), (len(cues), 1, 1))
    centred = Skeletons.of(rig, Poses(np.zeros((len(cues), 3)), root, rotvecs))
    pelvis = weak_perspective_positions(
        centred.locate(rig.network_joints), cues.joints, cues.joint_confidence, intrinsics
    )
    return resampled(Poses(pelvis, root, rotvecs), observations.look_times, times)


def resampled(poses: Poses, known_times: Array, times: Array) -> Poses:
    """Interpolate poses to other times. Before the first and after the last, they are held."""
    turns = without_flips(matrices_to_quaternions(poses.root))
    pelvis, turns, rotvecs = (
        interpolated(times, known_times, each) for each in (poses.pelvis, turns, poses.rotvecs)
    )
    return Poses(pelvis, rotvecs_to_matrices(quaternions_to_rotvecs(turns)), rotvecs)
