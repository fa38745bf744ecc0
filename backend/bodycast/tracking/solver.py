"""Solving a stretch of frames as a whole, by reweighted Gauss-Newton steps in stages."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.rotations import rotvecs_to_matrices

from ..runtime.progress import SILENT, Reporter
from .contacts import Contacts, contact_terms, find_contacts, floor_height
from .image_terms import ImageTerms
from .kinematics import Poses, Rig, Setting, Skeletons
from .motion_priors import add_pose_prior, add_smoothness
from .normal_equations import (
    FOCAL,
    HEIGHT,
    MOVE,
    SHAPE,
    TILT,
    TURN,
    WIDTH,
    NormalEquations,
    Residuals,
)
from .observations import Observations
from .setting_prior import SettingPrior
from .weights import TrackWeights, durations

_MOST_TURN, _MOST_DEPTH_SHARE = 0.6, 0.25  # in one step
_FIXED = 1e12
_BASE = TrackWeights()


@dataclass(frozen=True)
class Stage:
    steps: int
    damping: float  # against squared radians
    weights: TrackWeights


# fmt: off
# The bones' directions come first: the picture alone would let a limb point either way in depth.
# The smoothness comes late, or a fast move would be left so far behind that it seemed an outlier.
POINTED = Stage(4, 1.0, replace(
    _BASE, keypoints=2.0, joints=4.0, cells=2.0, flow=0.0, tolerance=8.0, pose=0.24, limits=10.0,
    acceleration=0.01, angular_acceleration=0.004))
ROUGH = Stage(3, 2.0, replace(
    POINTED.weights, keypoints=15.0, joints=25.0, cells=10.0, tolerance=5.0,
    acceleration=0.03, angular_acceleration=0.008))
FREE = Stage(3, 2.0, replace(_BASE, tolerance=2.0))
GROUNDED = Stage(4, 2.0, replace(_BASE, slide=6.0, floor=22.0))
PLANTED = Stage(5, 10.0, replace(
    GROUNDED.weights, slide=150.0, floor=70.0, floor_reach=0.005,
    acceleration=0.2, angular_acceleration=0.055))
# fmt: on
STAGES = (POINTED, ROUGH, FREE, GROUNDED, PLANTED)


@dataclass(frozen=True, eq=False)
class Stretch:
    """The frames that are solved together."""

    observations: Observations
    rig: Rig
    on_floor: bool  # under a moving camera, no foot is still and the floor has no one place
    fixed: Array  # (T,) bool: frames that are kept as they are, to join their neighbours
    prior: SettingPrior | None = None  # without one, the setting is kept
    extra_terms: Callable[[Skeletons, Setting], Iterable[Residuals]] = lambda body, setting: ()

    def solve(
        self, poses: Poses, setting: Setting, progress: Reporter = SILENT
    ) -> tuple[Poses, Setting]:
        times, rig = self.observations.samples.times, self.rig
        pictures = ImageTerms(self.observations, rig, setting.intrinsics)
        body, contacts = Skeletons.of(rig, poses), None
        for stage, own in progress.each(STAGES):
            if stage.weights.slide and self.on_floor:
                is_first, contacts = contacts is None, find_contacts(body, setting, times)
                if is_first and self.prior:
                    setting = replace(setting, height=floor_height(body, setting, contacts))
            prior = self.prior if contacts or stage is STAGES[-1] else None
            for step in range(stage.steps):
                own("Solving the motion", step / stage.steps)
                equations, others = (NormalEquations(body, prior is not None) for _ in range(2))
                with ThreadPoolExecutor(1) as beside:
                    added = beside.submit(self._add_others, others, body, setting, contacts, stage)
                    equations.add_all(pictures.at(body, setting, stage.weights))
                    added.result()
                equations.merge(others)
                if prior:
                    prior.add(equations, setting, stage.weights, durations(times, 0.2).sum())
                steps, shared = equations.solve()
                if prior:
                    setting = _moved_setting(setting, shared)
                    rig = replace(rig, shape=setting.shape)
                body = Skeletons.of(rig, moved_poses(body.poses, steps))
        if self.prior and not self.on_floor:
            setting = replace(
                setting, height=floor_height(body, setting, Contacts.none(len(times)))
            )
        return body.poses, setting

    def _add_others(
        self,
        equations: NormalEquations,
        body: Skeletons,
        setting: Setting,
        contacts: Contacts | None,
        stage: Stage,
    ) -> None:
        times, weights = self.observations.samples.times, stage.weights
        add_pose_prior(equations, body, setting, times, weights)
        add_smoothness(equations, body, times, weights)
        touching = contact_terms(body, setting, times, contacts, weights) if contacts else ()
        equations.add_all([*touching, *self.extra_terms(body, setting)])
        damping = np.full(WIDTH, stage.damping)
        damping[MOVE] *= 0.01
        equations.add_diagonal(np.where(self.fixed[:, None], _FIXED, damping), slice(None))


def moved_poses(poses: Poses, steps: Array) -> Poses:
    """Take the (T, 69) steps, each only as far as its linearization can be trusted."""
    turns = steps[:, TURN.start :].reshape(len(steps), -1, 3)
    turns = turns / (np.linalg.norm(turns, axis=2, keepdims=True) / _MOST_TURN).clip(1)
    reach = _MOST_DEPTH_SHARE * np.linalg.norm(poses.pelvis, axis=1, keepdims=True)
    moves = steps[:, MOVE] / (np.linalg.norm(steps[:, MOVE], axis=1, keepdims=True) / reach).clip(
        1
    )
    root = rotvecs_to_matrices(turns[:, 0]) @ poses.root
    return Poses(poses.pelvis + moves, root, poses.rotvecs + turns[:, 1:])


def _moved_setting(setting: Setting, step: Array) -> Setting:
    intrinsics = setting.intrinsics.copy()
    intrinsics[[0, 1], [0, 1]] *= 1 + step[FOCAL].clip(-_MOST_DEPTH_SHARE, _MOST_DEPTH_SHARE)
    return Setting(
        setting.shape + step[SHAPE],
        intrinsics,
        setting.tilt + step[TILT],
        setting.height + step[HEIGHT],
    )
