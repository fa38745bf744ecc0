"""The weights of the sequence's terms."""

from dataclasses import dataclass

import numpy as np

from bodycast_core.arrays import Array

from ..fitting.terms import Penalty

STEP_SECONDS = 1 / 30


@dataclass(frozen=True)
class TrackWeights:
    """One over the error that each term tolerates, for a thirtieth of a second of video.

    Units are metres, radians and seconds. Errors in the picture count in metres at the person.
    """

    keypoints: float = 26.0  # MediaPipe's
    keypoint_depths: float = 6.0  # of its bones, lifted to 3D
    details: float = 20.0  # the palms' and the face's axes
    joints: float = 48.0  # this and the next four are the network's
    cells: float = 23.0
    relief: float = 3.8
    bone_directions: float = 6.0
    bone_twists: float = 1.6
    flow: float = 140.0  # each cell's move in one step
    tolerance: float = 1.0  # times the robust kernels' scales, of all those
    pose: float = 0.52
    limits: float = 40.0
    acceleration: float = 0.12  # of the joints
    depth_acceleration: float = 0.6  # of the pelvis along the line of sight, which shows least
    angular_acceleration: float = 0.03
    angular_velocity: float = 0.15
    slide: float = 0.0  # the speed of a planted heel or ball
    floor: float = 0.0  # and its height
    floor_reach: float = 0.05  # metres: the scale of its kernel
    # Shares of each prior's own certainty. The network errs alike in all frames of a video.
    shape: float = 0.6
    lens: float = 1.5
    tilt: float = 0.9


def robust(weights: Array | float, sizes: Array, kernel: str, scale: float) -> Array:
    """Reweight residuals of these sizes, so that their squares act as a `Penalty`'s kernel."""
    return Penalty(np.asarray(weights), kernel, scale).reweighted(sizes)


def durations(times: Array, longest: float) -> Array:
    """Give how many steps each time stands for: the (N,) gaps round it, but `longest` at most."""
    gaps = np.diff(times).clip(max=longest) if len(times) > 1 else np.full(1, STEP_SECONDS)
    gaps = np.pad(gaps, 1, "edge")[: len(times) + 1]
    return (gaps[1:] + gaps[:-1]) / 2 / STEP_SECONDS
