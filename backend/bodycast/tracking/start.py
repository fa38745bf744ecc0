"""The sequence's first poses: the commonest one, turned and placed as each look says."""

import numpy as np
from scipy.ndimage import median_filter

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
from .flips import trunks
from .kinematics import Poses, Rig, Skeletons
from .observations import Observations

_NEAREST_METRES = 0.5


def first_poses(observations: Observations, rig: Rig, intrinsics: Array) -> Poses:
    """Start each frame. The observations must hold a look."""
    cues, prior, times = observations.cues, pose_prior(), observations.samples.times
    shares = cues.joint_confidence**2 + 1e-6
    shares /= shares.sum(1, keepdims=True)

    def mean(values: Array) -> Array:
        return np.einsum("lj,lji->li", shares, values)

    def spread(values: Array) -> Array:
        return np.sqrt(mean((values - mean(values)[:, None]) ** 2).sum(1))

    commonest = prior.means[prior.shares.argmax(), 2:].reshape(-1, 3)
    root = cell_frames(mean(cues.joints), intrinsics) @ trunks(cues)
    centred = Poses(np.zeros((len(cues), 3)), root, np.tile(commonest, (len(cues), 1, 1)))
    points = Skeletons.of(rig, centred).locate(rig.network_joints)
    rays = (cues.joints - intrinsics[:2, 2]) / np.diag(intrinsics)[:2]
    depths = median_filter(spread(points[..., :2]) / (spread(rays) + 1e-9), 5, mode="nearest")
    pelvis = np.insert(mean(rays), 2, 1, 1) * depths.clip(_NEAREST_METRES)[:, None] - mean(points)
    return resampled(Poses(pelvis, root, centred.rotvecs), observations.look_times, times)


def resampled(poses: Poses, known_times: Array, times: Array) -> Poses:
    """Interpolate poses to other times. Before the first and after the last, they are held."""
    turns = without_flips(matrices_to_quaternions(poses.root))
    pelvis, turns, rotvecs = (
        interpolated(times, known_times, each) for each in (poses.pelvis, turns, poses.rotvecs)
    )
    return Poses(pelvis, rotvecs_to_matrices(quaternions_to_rotvecs(turns)), rotvecs)
