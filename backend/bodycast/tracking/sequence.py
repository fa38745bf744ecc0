"""Solving a video of any length: its setting from a few excerpts, then its frames in windows."""

from dataclasses import replace

import numpy as np

from bodycast_core.arrays import Array

from ..runtime.progress import Reporter
from .kinematics import Poses, Rig, Setting
from .observations import Observations
from .setting_prior import SettingPrior
from .solver import Stretch
from .start import first_poses

_WINDOW, _LOOK_AHEAD = 300, 30  # frames that are solved at once, and solved again with the next
_JOINING = 2  # frames of one window that the next keeps, to go on from them smoothly
_EXCERPTS = 6
_BRIDGED_SECONDS = 1.0  # the longest gap that is solved through


def in_sight(observations: Observations) -> Observations:
    """Leave out the frames in which the person is long out of sight."""
    samples = observations.samples
    seen = np.concatenate([[-np.inf], samples.times[samples.seen], [np.inf]])
    after = np.searchsorted(seen, samples.times)
    return observations[samples.seen | (seen[after] - seen[after - 1] <= _BRIDGED_SECONDS)]


def solve_sequence(
    observations: Observations, rig: Rig, prior: SettingPrior, on_floor: bool, progress: Reporter
) -> tuple[Poses, Setting]:
    """Solve the frames that are `in_sight`."""
    count, setting = len(observations.samples), prior.likeliest
    poses = first_poses(observations, rig, setting.intrinsics)
    starts = range(0, count - _LOOK_AHEAD, _WINDOW - _LOOK_AHEAD) if count > _WINDOW else ()
    first, rest = progress.split(1, len(starts))
    rows = _excerpts(count)
    stretch = Stretch(observations[rows], rig, on_floor, np.zeros(len(rows), bool), prior)
    solved, setting = stretch.solve(poses[rows], setting, progress=first)
    if not starts:
        return solved, setting

    rig = replace(rig, shape=setting.shape)
    poses = first_poses(observations, rig, setting.intrinsics)
    for start, own in rest.each(starts):
        rows = np.arange(max(start - _JOINING, 0), min(start + _WINDOW, count))
        stretch = Stretch(observations[rows], rig, on_floor, rows < start)
        poses[rows] = stretch.solve(poses[rows], setting, progress=own)[0]
    return poses, setting


def _excerpts(count: int) -> Array:
    if count <= _WINDOW:
        return np.arange(count)
    length = _WINDOW // _EXCERPTS
    starts = np.linspace(0, count - length, _EXCERPTS).astype(int)
    return (starts[:, None] + np.arange(length)).ravel()
