"""What is likely of any motion: usual poses, joints within their limits, and smoothness.

The smoothness is robust: it flattens jitter, and lets go of a kick or a landing.
"""

from functools import cache

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import BODY_JOINT_COUNT, JOINT
from bodycast_core.geometry.rotations import (
    matrices_to_quaternions,
    matrices_to_rotvecs,
    rotvecs_to_matrices,
    unit,
)

from ..fitting.priors import joint_limits, pose_prior, precisions_of
from .kinematics import Setting, Skeletons
from .normal_equations import ROTVECS, SPAN, TURN, NormalEquations, Residuals
from .weights import STEP_SECONDS, TrackWeights, durations, robust

LONGEST_STEP_SECONDS = 0.5  # frames that lie farther apart are not tied to each other
_POSE_SLACK = 0.06
_LEAN = 2  # the pose prior's first numbers: the pelvis's
_SWITCH_SECONDS = 0.15
_FAST_MOVE, _FAST_TURN = 4.0, 20.0  # the kernels' scales, in m/s² and radians/s²
_BEYOND_JITTER, _LEAST_SHARE = 20, 0.7
_SMOOTHED = np.array(
    [
        JOINT[name]
        for name in JOINT
        if name.endswith(("hip", "knee", "ankle", "shoulder", "elbow", "wrist", "head"))
    ]
)


def add_pose_prior(
    equations: NormalEquations,
    body: Skeletons,
    setting: Setting,
    times: Array,
    weights: TrackWeights,
) -> None:
    """Add the mixture's components, each by its share in the frames near by, and the limits."""
    prior, precisions = pose_prior(), _whole_and_leanless()
    root, shares = setting.camera_from_world.T @ body.poses.root, durations(times, 0.2)
    lean = _lean(root)
    nudged = rotvecs_to_matrices(1e-4 * setting.camera_from_world)[:, None] @ root
    by_turn = ((_lean(nudged) - lean) / 1e-4).transpose(1, 2, 0).clip(-3, 3)
    pose = np.hstack([lean, body.poses.rotvecs.reshape(len(lean), -1)])

    chosen = np.array([prior.responsibilities(each) for each in pose])
    near = np.exp(-(((times - times[:, None]) / _SWITCH_SECONDS) ** 2) / 2)
    mixture = near @ chosen / near.sum(1, keepdims=True) * (weights.pose**2 * shares)[:, None]
    # Past a quarter turn the prior has seen no lean, and would stand an acrobat on their feet.
    upright = np.exp(-((np.linalg.norm(lean, axis=1) / 1.5) ** 4))
    mixture = np.hstack([mixture * upright[:, None], mixture * (1 - upright[:, None])])
    hessians = np.tensordot(mixture, precisions, 1)
    pulls = (precisions @ np.tile(prior.means, (2, 1))[..., None])[..., 0]
    gradient = (hessians @ pose[..., None])[..., 0] - mixture @ pulls

    blocks, to_turn = equations.blocks(), by_turn.swapaxes(1, 2)
    blocks[:, TURN, TURN] += to_turn @ hessians[:, :_LEAN, :_LEAN] @ by_turn
    blocks[:, TURN, ROTVECS] += to_turn @ hessians[:, :_LEAN, _LEAN:]
    blocks[:, ROTVECS, ROTVECS] += hessians[:, _LEAN:, _LEAN:]
    equations.gradient[:, TURN] += (to_turn @ gradient[:, :_LEAN, None])[..., 0]
    equations.gradient[:, ROTVECS] += gradient[:, _LEAN:]

    rotvecs = pose[:, _LEAN:]
    excess = rotvecs - rotvecs.clip(*joint_limits()[:, 1:BODY_JOINT_COUNT].reshape(2, -1))
    stiffness = weights.limits**2 * shares[:, None] * (excess != 0)
    equations.add_diagonal(stiffness, ROTVECS)
    equations.gradient[:, ROTVECS] += stiffness * excess


def add_smoothness(
    equations: NormalEquations, body: Skeletons, times: Array, weights: TrackWeights
) -> None:
    """Add the joints' angular velocity and acceleration, and the acceleration of their places."""
    if len(times) < SPAN:
        return
    poses = body.poses
    turns = matrices_to_rotvecs(poses.root[1:] @ poses.root[:-1].swapaxes(1, 2))
    angles = np.concatenate([np.vstack([np.zeros(3), turns]).cumsum(0)[:, None], poses.rotvecs], 1)
    for order, weight, scale in (
        (1, weights.angular_velocity, 1.0),
        (2, weights.angular_acceleration, _FAST_TURN),
    ):
        frames, factors, shares = differences(times, order)
        rates = np.einsum("nk,nkji->nji", factors, angles[frames])
        strengths = _yielding(weight * shares[:, None], np.linalg.norm(rates, axis=2), scale)
        stiffness, rates = (strengths**2).repeat(3, 1), rates.reshape(len(rates), angles[0].size)
        for first in range(order + 1):
            own = np.pad(stiffness * factors[:, first, None], ((first, 0), (0, 0)))
            equations.gradient[first : len(own), TURN.start :] += own[first:] * rates
            for second in range(first, order + 1):
                other = np.pad(factors[:, second, None], ((first, 0), (0, 0)))
                equations.add_diagonal(own * other, slice(TURN.start, None), second - first)

    frames, factors, shares = differences(times, 2)
    points = body.joints[:, _SMOOTHED][frames].swapaxes(1, 2)  # (N, B, 3 frames, 3)
    values = np.einsum("nk,nbki->nbi", factors, points)
    sizes = np.linalg.norm(values, axis=2, keepdims=True)
    strengths = _yielding(weights.acceleration * shares[:, None, None], sizes, _FAST_MOVE)
    gradients = np.eye(3)[:, None] * factors[:, None, None, :, None]
    equations.add(
        Residuals(
            values, strengths, frames[:, None], _SMOOTHED[:, None], points[:, :, None], gradients
        )
    )
    gradients = factors[..., None] * unit(poses.pelvis[frames[:, 1]])[:, None]
    values = (gradients * poses.pelvis[frames]).sum((1, 2))[:, None]
    strengths = robust(weights.depth_acceleration * shares[:, None], values, "l1", 2.0)
    equations.add(
        Residuals(
            values,
            strengths,
            frames,
            0 * frames,
            poses.pelvis[frames][:, None],
            gradients[:, None],
        )
    )


def _yielding(weights: Array, sizes: Array, scale: float) -> Array:
    """Reweight as L1 past a scale. Where no jitter reaches, yield more, but not to a teleport."""
    yielding = robust(1.0, sizes, "cauchy", _BEYOND_JITTER * scale).clip(_LEAST_SHARE)
    return robust(weights, sizes, "l1", scale) * yielding


def differences(times: Array, order: int) -> tuple[Array, Array, Array]:
    """Make the finite differences of the first or second order, for uneven times.

    Gives their (N, order + 1) frames and factors, and (N,) weights for the time that each spans.
    """
    frames = np.arange(len(times) - order)[:, None] + np.arange(order + 1)
    steps = np.diff(times[frames])
    factors = np.pad(1 / steps, ((0, 0), (1, 0))) - np.pad(1 / steps, ((0, 0), (0, 1)))
    if order == 2:
        factors = factors * (-1, 0, 1) - np.outer((1 / steps).sum(1), (0, 1, 0))
        factors /= steps.mean(1, keepdims=True)
    is_tied = steps.max(1, initial=0) <= LONGEST_STEP_SECONDS
    return frames, factors, np.sqrt(steps.mean(1) / STEP_SECONDS) * is_tied


def _lean(roots: Array) -> Array:
    """Give the (..., 2) turns about X and Z of the world's (..., 3, 3), without their heading."""
    quaternions = matrices_to_quaternions(roots)
    heading = 2 * np.arctan2(quaternions[..., 2:3], quaternions[..., :1])
    return matrices_to_rotvecs(rotvecs_to_matrices(heading * (0, -1, 0)) @ roots)[..., ::2]


@cache
def _whole_and_leanless() -> Array:
    """Give the (2 K, 65, 65) precisions of the components: whole, then marginal to the lean."""
    whole = precisions_of(pose_prior(), _POSE_SLACK)
    lean = whole[:, :_LEAN]
    leanless = whole - lean.swapaxes(1, 2) @ np.linalg.solve(lean[..., :_LEAN], lean)
    return np.concatenate([whole, leanless])
