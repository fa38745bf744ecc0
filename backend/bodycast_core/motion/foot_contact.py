"""Putting a motion on one person's body, with their feet on the floor.

The work is done at the size of the mean open body, so that a body may be in any unit. Arrays
have the joint or the foot first and the frame second.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Array
from ..body.model import global_rotations
from ..body.skeleton import BODY_JOINT_COUNT, JOINT, SIDES
from ..geometry.rotations import matrices_to_rotvecs, rotation_between, rotvecs_to_matrices, unit
from .anatomy import ANKLES, HIPS, KNEES, TOES, clear_hips
from .clip import FLESH_METRES, Motion, floor_level, joint_paths, t_posed_body
from .proportions import BodyProportions

_ABOVE_FEET = [joint for joint in range(BODY_JOINT_COUNT) if joint not in ANKLES + TOES]
_UP = np.array([0.0, 1.0, 0.0])
# A foot is planted if it is this near the floor, this near the body's lowest point, and slow.
_NEAR_FLOOR_METRES, _NEAR_LOWEST_METRES = 0.08, 0.03
_SLOW_METRES_PER_SECOND, _SLOW_SHARE_OF_PACE = 0.3, 0.2
_MOST_SLIDE_METRES = 0.06  # what is undone of it; a slide past this was meant
_SOLE_SOFTNESS_METRES = 0.005
_FULL_REACH = 0.997  # of a leg's length: a knee is not pulled straighter
_NEARLY_STRAIGHT_RADIANS = 0.55
_SMOOTHING_SECONDS = 0.1


def place(motion: Motion, proportions: BodyProportions, adapt: bool = True) -> Motion:
    """Put a file's motion on one body, standing on the floor and starting over the origin.

    With `adapt`, the legs bend so that a planted foot neither floats, sinks nor slides,
    and hanging arms swing clear of wide hips. A single pose is only stood on the floor.
    """
    poses = motion.pose_rotvecs.copy()
    rotations = global_rotations(rotvecs_to_matrices(poses.swapaxes(0, 1).astype(np.float32)))
    # The same legs take the same steps, wherever the pelvis joint lies above the hips.
    higher = t_posed_body().joints[HIPS].mean(0) - proportions.joints[HIPS].mean(0)
    has_path = bool(np.ptp(motion.translation[:, 1]) > 1e-6)
    pelvis = motion.translation + rotations[0] @ higher
    pelvis -= pelvis[0]
    paths = joint_paths(pelvis, rotations, proportions.joints)
    soles = _sole_paths(proportions, paths, rotations)
    heights = np.vstack([soles[..., 1].min(2), paths[_ABOVE_FEET, :, 1].min(0) - FLESH_METRES])
    # A clip that never rises or falls holds poses only, each of which rests on the floor.
    floor = np.full(len(motion), floor_level(heights)) if has_path else heights.min(0)
    lift = -floor
    if adapt and len(motion) > 1:
        rise, shifts = _plant(soles, heights - floor, paths, motion.fps)
        moved = _bend_legs(poses, rotations, paths, shifts - rise[:, None] * _UP, motion.fps)
        lift += rise
        lift -= (heights[:2] + lift + moved[..., 1]).min(0).clip(max=0)  # what the knees left
        _spread_arms(poses, rotations, proportions.arm_spread)
    return Motion(poses, proportions.scale * (pelvis + lift[:, None] * _UP), motion.fps)


def _sole_paths(proportions: BodyProportions, paths: Array, rotations: Array) -> Array:
    """Pose the soles: (2, N, 2K, 3), in float32 as they are most of a long clip's memory."""
    paths, soles = paths.astype(np.float32), proportions.soles.astype(np.float32)
    parts = [
        paths[joints][:, :, None] + soles[:, None, part] @ rotations[joints].swapaxes(2, 3)
        for part, joints in enumerate((ANKLES, TOES))
    ]
    return np.concatenate(parts, 2)


def _plant(soles: Array, heights: Array, paths: Array, fps: float) -> tuple[Array, Array]:
    """Find how far the body must rise, (N,), and each foot must move, (2, N, 3).

    The (3, N) heights over the floor are each foot's and the rest of the body's.
    """
    levels = soles[..., 1]
    contact = np.exp((levels.min(2, keepdims=True) - levels) / _SOLE_SOFTNESS_METRES)
    contact /= contact.sum(2, keepdims=True)
    slips = (
        np.einsum("fnk,fnkd->fnd", contact[:, 1:] + contact[:, :-1], np.diff(soles, axis=1)) / 2
    )
    speeds = np.linalg.norm(slips, axis=2) * fps
    pace = np.linalg.norm(np.diff(paths[0], axis=0), axis=1) * fps
    slow = np.pad(speeds < _SLOW_METRES_PER_SECOND + _SLOW_SHARE_OF_PACE * pace, ((0, 0), (1, 1)))
    feet, lowest = heights[:2], heights.min(0)
    planted = (slow[:, 1:] | slow[:, :-1]) & (feet < _NEAR_FLOOR_METRES)
    planted &= feet - lowest < _NEAR_LOWEST_METRES
    planted = _windows(planted, fps).mean(-1) > 0.5

    shifts = np.zeros((*feet.shape, 3))
    for shift, foot, slip, is_planted in zip(shifts, feet, slips, planted, strict=True):
        shift[:, 1] = np.maximum(_interpolate_gaps(-foot, is_planted), -foot)
        for axis in (0, 2):
            shift[:, axis] = _interpolate_gaps(-_slide(slip[:, axis], is_planted), is_planted)
    rise = _windows(_interpolate_gaps(-lowest, planted.any(0)), fps).mean(-1)
    rise = rise - _upper_envelope(
        (_overreach(paths, shifts - rise[:, None] * _UP) * planted).max(0), fps
    )
    return rise + _upper_envelope((-heights[2] - rise).clip(0), fps), shifts


def _slide(slips: Array, planted: Array) -> Array:
    """Sum (N - 1,) slips into how far a foot has slid from the middle of each contact."""
    slid = np.concatenate([[0], slips.cumsum(dtype=float)])
    stay = np.concatenate([[0], np.diff(planted).cumsum()])
    middles = np.bincount(stay, slid) / np.bincount(stay)
    return (slid - middles[stay]).clip(-_MOST_SLIDE_METRES, _MOST_SLIDE_METRES)


def _overreach(paths: Array, shifts: Array) -> Array:
    """Measure by how much each leg is too short for its foot's shift: (2, N)."""
    hips, knees, ankles = paths[HIPS], paths[KNEES], paths[ANKLES]
    thigh, shin, now, wanted = np.linalg.norm(
        [knees - hips, ankles - knees, ankles - hips, ankles + shifts - hips], axis=-1
    )
    return (wanted - np.maximum(now, _FULL_REACH * (thigh + shin))).clip(0)


def _bend_legs(poses: Array, rotations: Array, paths: Array, shifts: Array, fps: float) -> Array:
    """Shift the ankles of (N, 55, 3) poses by two-bone IK, without rotating the feet.

    Gives the (2, N, 3) shifts that were reached.
    """
    thigh, shin = paths[KNEES] - paths[HIPS], paths[ANKLES] - paths[KNEES]
    hinge = rotations[HIPS][..., 0]

    def dot(first: Array, second: Array) -> Array:
        return (first * second).sum(-1)

    goal = thigh + shin + shifts
    along_hinge = dot(thigh, hinge) * dot(shin, hinge)
    bend = (dot(thigh, shin) - along_hinge) + 1j * dot(np.cross(thigh, shin), hinge)
    wanted = (dot(goal, goal) - dot(thigh, thigh) - dot(shin, shin)) / 2 - along_hinge
    more = np.arccos((wanted / np.abs(bend)).clip(-1, 1)) - np.abs(np.angle(bend))
    # Near its full reach, a knee would jerk by degrees to gain a millimetre.
    steady = _windows(_windows(more, fps).mean(-1), fps).mean(-1)
    more += (steady - more) * np.exp(-((np.angle(bend) / _NEARLY_STRAIGHT_RADIANS) ** 4))
    flex = rotvecs_to_matrices(more[..., None] * unit(hinge))
    leg = thigh + (flex @ shin[..., None])[..., 0]
    swing = rotation_between(leg, goal)
    above = rotations[0]
    for joints, turn in (
        (HIPS, swing @ rotations[HIPS]),
        (KNEES, swing @ flex @ rotations[KNEES]),
        (ANKLES, rotations[ANKLES]),
    ):
        poses[:, joints] = matrices_to_rotvecs(above.swapaxes(-1, -2) @ turn).swapaxes(0, 1)
        above = turn
    return (swing @ leg[..., None])[..., 0] - thigh - shin


def _spread_arms(poses: Array, rotations: Array, radians: float) -> None:
    for side, sign in zip(SIDES, (1, -1), strict=True):
        collar, shoulder = JOINT[f"{side}_collar"], JOINT[f"{side}_shoulder"]
        clear_hips(rotations, [shoulder], sign, radians)
        poses[:, shoulder] = matrices_to_rotvecs(
            rotations[collar].swapaxes(1, 2) @ rotations[shoulder]
        )


def _interpolate_gaps(values: Array, known: Array) -> Array:
    """Interpolate (N,) values linearly between the known ones; zero if none is."""
    frames = np.arange(len(values))
    return np.interp(frames, frames[known], values[known]) if known.any() else 0 * values


def _upper_envelope(values: Array, fps: float) -> Array:
    """Find a smooth curve that is nowhere under the (N,) values."""
    return _windows(_windows(values, fps).max(-1), fps).mean(-1)


def _windows(values: Array, fps: float) -> Array:
    """View the sliding window round each frame: (..., N, W)."""
    half = min(max(round(_SMOOTHING_SECONDS * fps / 2), 1), values.shape[-1])
    padding = [(0, 0)] * (values.ndim - 1) + [(half, half)]
    return sliding_window_view(np.pad(values, padding, "edge"), 2 * half + 1, axis=-1)
