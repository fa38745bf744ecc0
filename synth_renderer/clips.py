"""A clip: one sample whose person moves, before a fixed camera that sees all of their path."""

from dataclasses import replace

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.skeleton import BODY_JOINT_COUNT, JOINT
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import matrices_to_rotvecs, rotvecs_to_matrices
from bodycast_core.motion import BodyProportions, Motion, play, read_motion
from bodycast_core.motion.editing import trim
from bodycast_core.options import Playback

from .clothes.footwear import HEEL_RADIANS
from .common.geometry import turn
from .common.rng import Rng
from .people.persons import Person
from .people.poses import in_heels
from .plan import ClipPlan
from .sampling import Sample, Sampler

MOST_FRAMES = 3000
_SPLIT = "validation"  # garments, skins and rooms that the networks have not learned from
_TURN_SECONDS = 8.0
_SWAYING = [JOINT[name] for name in ("spine1", "neck", "left_shoulder", "right_shoulder")]
_SWAY_RADIANS = 0.06
_FRAMED_MOMENTS = 12


class Clip:
    def __init__(self, sampler: Sampler, plan: ClipPlan, index: int) -> None:
        self._base_body = sampler.base_body
        self._standing = sampler.draw_person(_SPLIT, index)
        self._skeleton = self._base_body.model.with_vertices(np.arange(0))
        rng = Rng(sampler.plan.seed, "clip", index)
        self.motion = self._turn(rng, plan) if plan.motion == "turn" else self._captured(plan)
        if len(self.motion) > MOST_FRAMES:
            raise BodycastError(f"A clip has at most {MOST_FRAMES:,} frames: give an --end.")
        # The camera and the walls are placed round the person at several moments together.
        moments = np.linspace(0, len(self.motion) - 1, _FRAMED_MOMENTS).round().astype(int)
        surfaces = [each for frame in moments for each in self._person(frame).surfaces]
        self.stage = sampler.draw_around(replace(self._standing, surfaces=surfaces), _SPLIT, index)

    def frame(self, frame: int) -> Sample:
        return replace(self.stage, person=self._person(frame))

    def joints(self) -> Array:
        """(N, 55, 3) in the world."""
        frames = range(len(self.motion))
        return np.stack([pose_body(self._skeleton, self._params(at)).joints for at in frames])

    def _params(self, frame: int) -> BodyParams:
        standing = self._standing
        moved = standing.params.translation + self.motion.translation[frame] - standing.joints[0]
        pose = self.motion.pose_rotvecs[frame]
        return replace(standing.params, pose_rotvecs=pose, translation=moved)

    def _person(self, frame: int) -> Person:
        params = self._params(frame)
        at_origin = self._base_body.figure(replace(params, translation=np.zeros(3)))
        body, matrix = at_origin.body, np.eye(4)
        matrix[:3, 3] = params.translation
        posed = replace(
            self._standing,
            params=at_origin.params,
            vertices=body.vertices,
            joints=body.joints,
            surfaces=self._standing.surfaces_on(at_origin),
        )
        return posed.moved(matrix)

    def _turn(self, rng: Rng, plan: ClipPlan) -> Motion:
        """Once round, as on a turntable, with the trunk, the head and the arms swaying."""
        times = np.arange(round(_TURN_SECONDS * plan.fps) + 1) / plan.fps
        poses = np.tile(self._standing.params.pose_rotvecs, (len(times), 1, 1))
        rates = rng.numpy.uniform(0.5, 2, (len(_SWAYING), 3))
        poses[:, _SWAYING] += _SWAY_RADIANS * np.sin(times[:, None, None] * rates)
        headings = rng.sign() * 2 * np.pi * smoothstep(0, _TURN_SECONDS, times)
        turned = rotvecs_to_matrices(np.outer(headings, (0, 1, 0)))
        poses[:, 0] = matrices_to_rotvecs(turned @ rotvecs_to_matrices(poses[:, 0]))
        path = np.tile(self._standing.joints[0], (len(times), 1))
        return trim(Motion(poses, path, plan.fps), plan.start, plan.end)

    def _captured(self, plan: ClipPlan) -> Motion:
        """A file's motion on this person: it starts facing +z, and is centred on the origin."""
        standing, model = self._standing, self._base_body.model
        bound = pose_body(model, BodyParams.t_pose(standing.params.shape))
        proportions = BodyProportions.of(
            bound.bind_vertices, bound.bind_joints, model.bind_rotations
        )
        playback = Playback(plan.start, plan.end)
        motion = play(read_motion(plan.motion), proportions, plan.fps, playback)
        poses, roots = motion.pose_rotvecs.copy(), rotvecs_to_matrices(motion.pose_rotvecs[:, 0])
        facing = turn(1, np.arctan2(roots[0, 2, 0], roots[0, 0, 0]))
        poses[:, 0], path = matrices_to_rotvecs(facing @ roots), motion.translation @ facing.T
        path = path - (path.min(0) + path.max(0)) * np.array([0.5, 0, 0.5])
        # Captures hold no fingers or face, and were made barefoot.
        poses[:, BODY_JOINT_COUNT:] = standing.params.pose_rotvecs[BODY_JOINT_COUNT:]
        flat = standing.params
        if standing.attributes.get("shoes") == "heel":
            poses = np.stack([in_heels(pose, HEEL_RADIANS) for pose in poses])
            flat = replace(flat, pose_rotvecs=in_heels(flat.pose_rotvecs, -HEEL_RADIANS))
        path[:, 1] += pose_body(model, flat).vertices[:, 1].min()
        return Motion(poses, path, plan.fps)
