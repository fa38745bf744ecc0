"""One result from a video: a sharp frame of each side that its person shows to the camera."""

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.rotations import rotvecs_to_matrices
from bodycast_core.motion.track import Track
from bodycast_core.options import Kind
from bodycast_core.records.result import Result

from ..fitting.fitter import Fit, fit_body
from ..job import Job
from ..perception import checks
from ..perception.given import Given, shrink_of, shrunk_intrinsics
from ..perception.inference import detect_people, perceive_person
from ..perception.lens import CameraEstimate, choose_intrinsics, estimate_tilt
from ..perception.scene import People, Scene
from ..photo.video import Video
from ..runtime.left_out import LeftOut
from ..runtime.progress import Reporter
from ..subjects import Subjects
from .combining import join
from .views import FittedView, Notes

SIDES = {"front": 0, "back": 180, "right side": 90, "left side": -90}  # the person's headings
_WITHIN_DEGREES = 35
_MOST_DISAGREEMENT_DEGREES = 60  # past this, a frame would paint one side on another
_CANDIDATES = 5  # frames of each side whose sharpness is measured
_ATTEMPTS = 3  # and that are fitted, until one agrees with the track
_CROP_PIXELS = (256, 512)
_NO_BACK = "No frame shows the person's back clearly, so it is a guess. Have them turn round."


def combine_frames(
    video: Video, track: Track, kind: Kind, job: Job, progress: Reporter
) -> tuple[Result, list[Array]]:
    """Make the tracked person's result, in the most frontal frame. Gives the other frames too."""
    looking, rest = progress.split(1, 1)
    looking("Choosing frames")
    notes, views = Notes(), dict[str, FittedView]()
    for (side, frames), own in looking.each(list(choose_frames(video, track).items())):
        failures = LeftOut()
        for frame in frames[:_ATTEMPTS]:
            own(f"Fitting the {side}")
            label = f"The frame at {video.times[frame]:.1f} s"
            with failures.on_error(label):
                view = _view(video, track, frame, label, job)
                if views and _turn_between(view.fit, track, frame) > _MOST_DISAGREEMENT_DEGREES:
                    raise BodycastError("It is unclear which way the person faces.")
                views[side] = view
                break
        else:
            notes.left_out.extend(failures[:1])
    if not views:
        raise BodycastError(" ".join(["No frame shows a body to fit.", *notes.left_out]))
    if kind != "fit" and "back" not in views:
        notes.warnings.append(_NO_BACK)
    used = list(views.values())
    result = join(used, [], video.path.stem, kind, job, notes, rest).result
    return result, [view.subject.scene.photo.rgb for view in used[1:]]


def choose_frames(video: Video, track: Track) -> dict[str, list[int]]:
    """Rank a few frames of each side that shows. Without a front, the nearest stand in."""
    headings = np.degrees([track.heading(frame) for frame in range(len(track))])
    flaws, candidates = _flaws(track), {}
    for side, heading in SIDES.items():
        off = np.abs((headings - heading + 180) % 360 - 180) / _WITHIN_DEGREES
        rows = np.flatnonzero(track.seen & ((off < 1) | (side == "front")))
        costs = flaws[rows] + off[rows] ** 2
        if best := np.argsort(costs)[:_CANDIDATES].tolist():
            candidates[side] = dict(zip(rows[best].tolist(), costs[best], strict=True))
    rows = np.unique([row for each in candidates.values() for row in each])
    blurs = {
        frame.index: _blur(frame.rgb, track.boxes[frame.index] * len(frame.rgb) / video.size[1])
        for frame in video.frames(rows)
    }
    ranked: dict[str, list[int]] = {}
    for side, costs in candidates.items():
        taken = [best[0] for best in ranked.values()]
        if others := [row for row in costs if row not in taken]:
            ranked[side] = sorted(others, key=lambda row: costs[row] + blurs[row])
    return ranked


def _flaws(track: Track) -> Array:
    """(N,) costs of being cut off, small, crouched or fast. One is as bad as a side's limit."""
    pixels, size = track.keypoint_pixels, track.camera.image_size
    outside = ((pixels < 0) | (pixels > size)).any(2).mean(1)
    distances = track.joints_camera[:, 0, 2].clip(0.1)
    farther = np.log(distances / distances[track.seen].min())
    crouch = np.abs(track.pelvis[:, 1] - np.quantile(track.pelvis[track.seen, 1], 0.8))
    steps = np.linalg.norm(np.diff(track.joints_camera, axis=0), axis=2).mean(1)
    speeds = np.pad(steps / np.diff(track.times), 1, "edge")
    speeds = np.maximum(speeds[:-1], speeds[1:])  # a frame that was tracked wrongly is fast too
    return 20 * outside + 2 * farther + 5 * crouch + 0.5 * speeds


def _blur(rgb: Array, box: Array) -> float:
    """Minus the logarithm of fine detail over coarse, in a box. Contrast does not change it."""
    left, top, right, bottom = box.clip(0, rgb.shape[1::-1] * 2).astype(int)
    if min(right - left, bottom - top) < 2:
        return np.inf
    crop = cv2.cvtColor(rgb[top:bottom, left:right], cv2.COLOR_RGB2GRAY).astype(np.float32)
    grey = cv2.resize(crop, _CROP_PIXELS, interpolation=cv2.INTER_AREA)
    fine, coarse = (
        np.square(cv2.Laplacian(cv2.GaussianBlur(grey, (0, 0), sigma), -1)).mean() + 1e-6
        for sigma in (0.7, 3)
    )
    return float(np.log(coarse / fine))


def _view(video: Video, track: Track, frame: int, label: str, job: Job) -> FittedView:
    """Fit the person in the track's box, through the track's lens."""
    photo, decoders = video.photo(frame), job.networks.decoders
    shrink = shrink_of(photo)
    box = (track.boxes[frame] * np.tile(shrink, 2)).clip(0, photo.rgb.shape[1::-1] * 2)
    overview, look = detect_people(photo.rgb, decoders), perceive_person(photo.rgb, box, decoders)
    if not checks.shows_someone(look):
        raise BodycastError("Too little of the person shows.")
    guesses, intrinsics = (overview.camera, look.camera), track.camera.intrinsics
    _, source = choose_intrinsics(photo, job.options, job.config.camera, guesses)
    tilt = estimate_tilt(guesses, shrunk_intrinsics(photo, intrinsics))
    camera = CameraEstimate(intrinsics, source, tilt, guesses)
    scene = Scene(label, photo, Given(), camera, People(box[None], overview.votes), look)
    subject = Subjects(scene, job).get()
    return FittedView(label, subject, fit_body(job.model, subject.evidence, job.config))


def _turn_between(fit: Fit, track: Track, frame: int) -> float:
    """The degrees between the ways that a frame's own fit and the track face."""
    bodies = (
        (fit.camera_from_world, fit.params),
        (track.camera.camera_from_world, track.params(frame)),
    )
    one, other = (
        view[:3, :3] @ rotvecs_to_matrices(body.pose_rotvecs[0])[:, 2] for view, body in bodies
    )
    return float(np.degrees(np.arccos(np.clip(one @ other, -1, 1))))
