"""The stages of tracking in order: observe, settle sides, solve, then hands and face."""

from dataclasses import replace

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT_COUNT
from bodycast_core.geometry.camera import Camera
from bodycast_core.motion.track import Track, interpolated

from ..fitting.stature import Stature
from ..job import Job
from ..perception.given import shrink_of
from ..perception.lens import CameraGuess, choose_intrinsics
from ..photo.video import Video
from ..runtime.progress import SILENT, Reporter
from ..runtime.threads import one_blas_thread
from .contacts import lowest_floor, raised_to_floor
from .encoding import camera_from_world, encode_poses
from .expressions import expressions_of
from .flips import settle_sides
from .hands import finger_rotvecs
from .kinematics import SHAPE_COMPONENTS, Rig, Skeletons
from .observations import Observations, observe_video
from .sequence import in_sight, solve_sequence
from .setting_prior import SettingPrior, mean_guess
from .start import resampled
from .track_warnings import track_warnings


def track_video(video: Video, job: Job, progress: Reporter = SILENT) -> Track:
    """Track the job's person through a video."""
    observing, solving = progress.split(4, 1)
    number, network = int(job.options.person), job.networks.decoders
    return solve_track(*observe_video(video, number, network, observing), video, job, solving)


@one_blas_thread()
def solve_track(
    observations: Observations,
    camera_moves: bool,
    video: Video,
    job: Job,
    progress: Reporter = SILENT,
) -> Track:
    """Run the stages that follow perception."""
    options, model = job.options, job.model.with_components(SHAPE_COMPONENTS, 0)
    cut_times, observations = observations.cut_times, settle_sides(observations)
    samples, solved = observations.samples, in_sight(observations)
    stature = Stature.of(model, options.sizes) if options.sizes else None
    intrinsics, source = _lens(mean_guess(solved.cues), video, job)
    prior = SettingPrior.of(
        solved.cues, model, job.config, stature, intrinsics, source != "estimated"
    )
    rig = Rig(job.model, job.config, prior.shape)
    poses, setting = solve_sequence(solved, rig, prior, not camera_moves, progress)

    rig, times = replace(rig, shape=setting.shape), solved.samples.times
    body = Skeletons.of(rig, poses)
    setting = replace(setting, height=lowest_floor(body, setting, times))
    poses = poses if camera_moves else raised_to_floor(body, setting, video.size)
    scale = stature.scale if stature else 1.0
    camera = Camera(
        setting.intrinsics, video.size, camera_from_world(setting, poses.pelvis[0], scale)
    )
    rotvecs = np.zeros((len(video), JOINT_COUNT, 3), np.float32)
    rotvecs[:, -30:] = interpolated(video.times, samples.times, finger_rotvecs(samples, rig))
    expressions = interpolated(video.times, samples.times, expressions_of(samples, rig))
    seen = interpolated(video.times, samples.times, samples.seen.astype(float)) == 1
    boxes = interpolated(video.times, samples.times[samples.seen], samples.boxes[samples.seen])
    return Track(
        times=video.times,
        fps=video.fps,
        **encode_poses(resampled(poses, times, video.times), rotvecs, rig, camera, scale),
        expressions=expressions.astype(np.float32),
        expression_names=job.model.expression_names[: expressions.shape[1]],
        seen=seen,
        boxes=boxes,
        shape=setting.shape,
        scale=scale,
        rest_joints=scale * rig.bind_points[:JOINT_COUNT],
        model_digest=job.model.digest,
        camera=camera,
        camera_moves=camera_moves,
        warnings=track_warnings(video.times, seen, camera_moves, cut_times),
        evidence=solved.arrays(),
    )


def _lens(guess: CameraGuess, video: Video, job: Job) -> tuple[Array, str]:
    """Choose the intrinsics as for a photo, whose guesses are in its shrunken picture's pixels."""
    (frame,) = video.frames([0])
    photo = frame.photo
    shrunk = replace(guess, values=guess.values + np.log([shrink_of(photo)[0], 1, 1]))
    return choose_intrinsics(photo, job.options, job.config.camera, (shrunk,))
