"""What a video gives: a person's motion, or a result made from all the sides that they show."""

import os
from pathlib import Path

import numpy as np

from bodycast_core.errors import BodycastError
from bodycast_core.motion.track import FILE_NAME, Track
from bodycast_core.options import Footage, Kind, Options, check_kind
from bodycast_core.process.staging import staged
from bodycast_core.records.result import Result

from . import tracking
from .job import Job, check_options, load_job
from .photo.finding import numbered_names
from .photo.video import Video, open_video
from .runtime.progress import SILENT, Reporter
from .same_person.video_frames import combine_frames

_TURN_FPS = 10  # enough to follow someone who turns round
_FRAMES_PER_RESULT = 80  # that are tracked in the time that a result takes
_SAME_BOXES = 0.01  # of their height: another take of the same length differs by more


def track(path: Path, footage: Footage, options: Options, progress: Reporter = SILENT) -> Track:
    video = open_video(path, footage.start, footage.end, footage.fps)
    return tracking.track_video(video, load_video_job(options, progress), progress)


def result_of(
    path: Path, kind: Kind, footage: Footage, options: Options, progress: Reporter = SILENT
) -> Result:
    """Make one person's "fit", "scan" or "avatar" from a video in which they turn round."""
    check_kind(kind)
    video = open_video(path, footage.start, footage.end, footage.fps).thinned(_TURN_FPS)
    (following, rest), job = split_progress(video, progress), load_video_job(options, progress)
    found = tracking.track_video(video, job, following)
    return combine_frames(video, found, kind, job, rest)[0]


def load_video_job(options: Options, progress: Reporter) -> Job:
    """`load_job`, for the options that a video can take."""
    if options.person == "all":
        raise BodycastError("A video is followed for one person: give their number, not all.")
    if given := [name for name in ("keypoints", "mask", "parsing") if getattr(options, name)]:
        raise BodycastError(f"A video takes no {given[0]}: that belongs to one photo.")
    check_options(options, progress)
    return load_job(options)


def split_progress(video: Video, progress: Reporter) -> list[Reporter]:
    """The spans of tracking, and of making a result."""
    return progress.split(len(video), _FRAMES_PER_RESULT)


def write_track(track: Track, folder: Path) -> Path:
    """Write motion.npz and return its folder, which is numbered if something would be lost.

    Only an unpinned track of the same person in the same frames is replaced.
    """
    folders = (folder.with_name(name) for name in numbered_names(folder.name))
    free = next(each for each in folders if _has_room(each, track))
    with staged(free / FILE_NAME) as stand_in:
        track.save(stand_in)
    return free


def _has_room(folder: Path, track: Track) -> bool:
    if not os.path.lexists(folder / FILE_NAME):
        return folder.is_dir() or not os.path.lexists(folder)
    try:
        earlier = Track.load(folder / FILE_NAME, with_evidence=False)
    except BodycastError:  # it stays, whatever it is
        return False
    if earlier.edits or not np.array_equal(earlier.times, track.times):
        return False
    apart = np.abs(earlier.boxes - track.boxes).max(1)
    return bool((apart <= _SAME_BOXES * (track.boxes[:, 3] - track.boxes[:, 1])).all())
