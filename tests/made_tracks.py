"""What perception would find in a video of a known motion, with noise, and without pictures."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from bodycast.fitting.config import load_config
from bodycast.job import Job, load_body
from bodycast.perception.dense import BONE_AXES
from bodycast.photo.video import Video
from bodycast.tracking.cues import Cues
from bodycast.tracking.kinematics import Poses, Rig, Setting, Skeletons
from bodycast.tracking.observations import Observations, Samples
from bodycast.tracking.tracker import solve_track
from bodycast_core.body.open_body import open_body
from bodycast_core.geometry.camera import cell_frames, intrinsics_from_focal_mm, project
from bodycast_core.geometry.rotations import matrices_to_rotvecs, rotvecs_to_matrices, unit
from bodycast_core.motion import BodyProportions, place, read_motion, resample
from bodycast_core.motion.editing import close_loop, repeat
from bodycast_core.options import Options

SIZE, FOCAL_MM, PITCH = (1280, 720), 28.0, 0.2
INTRINSICS = intrinsics_from_focal_mm(FOCAL_MM, *SIZE)
FEET = [7, 8, 10, 11]


@cache
def rig():
    return Rig(open_body(), load_config("default", None), np.zeros(16))


def made_motion(name, count, fps=30, heading=0.0):
    """A built-in clip on the mean body, looped."""
    model, motion = open_body(), read_motion(name)
    motion = resample(
        repeat(close_loop(motion), int(count / fps * motion.fps / len(motion)) + 2), fps
    )
    body = BodyProportions.of(model.template, model.joint_template, model.bind_rotations)
    motion, turn = (
        place(motion, body).at(np.arange(count)),
        rotvecs_to_matrices(np.array([0, heading, 0])),
    )
    motion.pose_rotvecs[:, 0] = matrices_to_rotvecs(
        turn @ rotvecs_to_matrices(motion.pose_rotvecs[:, 0])
    )
    return replace(motion, translation=motion.translation @ turn.T)


@dataclass
class Filmed:
    observations: Observations
    joints_camera: np.ndarray  # (N, 22, 3)
    fps: float

    def tracked(self, camera_moves=False, focal_mm=FOCAL_MM, size=SIZE, **options):
        times = self.observations.samples.times

        def read(rows, size):
            return (lambda: np.zeros((*size[::-1], 3), np.uint8) for _ in rows)

        video = Video(Path("made.mp4"), size, times, self.fps, focal_mm, read)
        chosen = Options(**options)
        job = Job(chosen, load_body(chosen), rig().config, None)
        return solve_track(self.observations, camera_moves, video, job)

    def errors(self, track):
        """(N, 22) metres."""
        return np.linalg.norm(track.joints_camera[:, :22] - self.joints_camera, axis=2)


def filmed(motion, noise=2.0, stride=2, seed=0):
    """Film a motion from 4.5 m. `noise` is in pixels, where the person is about 370 high."""
    random, count = np.random.default_rng(seed), len(motion)
    turn = Setting(rig().shape, INTRINSICS, np.array([0, PITCH]), 1.8).camera_from_world
    middle = motion.translation.mean(0) * (1, 0, 1)
    pelvis = (motion.translation - middle - (0, 1.8, 4.5)) @ turn.T
    rotvecs = motion.pose_rotvecs
    body = Skeletons.of(
        rig(), Poses(pelvis, turn @ rotvecs_to_matrices(rotvecs[:, 0]), rotvecs[:, 1:22])
    )

    def seen(points):
        return project(points, INTRINSICS) + random.normal(0, noise, (*points.shape[:-1], 2))

    frames, keypoints = np.arange(count), body.locate(rig().keypoints)
    samples, looks = Samples.blank(frames, frames / motion.fps), frames[::stride]
    samples.seen[:], samples.confidence[:, :25] = True, 1
    samples.pixels[:], samples.points[:] = seen(keypoints), keypoints - pelvis[:, None]
    samples.boxes[:] = np.hstack([samples.pixels.min(1), samples.pixels.max(1)])

    own = [np.flatnonzero(open_body().weights.argmax(1) == bone) for bone in range(22)]
    vertices = np.array([random.choice(each, 5) for each in own])
    offsets = rig().rigid(rig().bind_points[55 + vertices], np.arange(22)[:, None]).offsets
    cells = body.locate_on_bones(frames, offsets)
    pixels = project(cells, INTRINSICS)
    samples.flow[1:, ..., :2], samples.flow[1:, ..., 4] = pixels[:-1], 1
    samples.flow[1:, ..., 2:4] = np.diff(pixels, axis=0) + random.normal(
        0, noise / 3, pixels[1:].shape
    )

    cues, aimed = Cues.blank(len(looks)), cell_frames(pixels[looks, :, 0], INTRINSICS)
    axes = BONE_AXES @ body.rotations[looks].swapaxes(2, 3) @ aimed
    relief = ((cells - pelvis[:, None, None]) * unit(cells)).sum(3)[looks]
    cues.joints[:], cues.cell_pixels[:] = (
        seen(body.locate(rig().network_joints)[looks]),
        seen(cells[looks]),
    )
    cues.axes[:] = unit(axes + random.normal(0, 0.05 * noise, axes.shape))
    cues.relief[:] = relief + random.normal(0, 0.02 * noise, relief.shape)
    cues.coordinates[:] = open_body().template[vertices]
    for ones in (cues.joint_confidence, cues.axis_strengths, cues.cell_strengths):
        ones[:] = 1
    cues.side_certainty[:], cues.masculine[:], cues.build[:, 1] = 0.9, 0.5, 0.3
    cues.camera[:] = np.log(INTRINSICS[0, 0]), PITCH + 0.04, 0, 0.3, 0.08, 0.03, SIZE[1] / 2
    return Filmed(Observations(samples, cues, samples.times[looks]), body.joints, motion.fps)
