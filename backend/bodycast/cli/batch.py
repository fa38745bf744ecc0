"""The commands that go through many photos or videos."""

import sys
from collections import Counter
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from tqdm import tqdm

from bodycast_core.errors import BodycastError
from bodycast_core.formats.video_files import is_video
from bodycast_core.motion.track import Track
from bodycast_core.options import Footage, Kind, Options
from bodycast_core.process.staging import staged
from bodycast_core.records.result import Result

from .. import pipeline
from ..export import write_folder
from ..fitting.calibration import calibrate, calibration_toml
from ..fitting.fitter import Evidence
from ..job import check_options, load_job
from ..photo import find_photos
from ..photo.finding import find_videos
from ..runtime.progress import NOTICES, Reporter, progress_bar
from ..same_person import check_photos, combine
from ..subjects import Subjects
from .scheduling import process_each, workers_for
from .workers import Workers

_PHOTOS_FOR_A_WORKER = {"fit": 20, "scan": 14, "avatar": 8}  # fewer would not repay its start


def process_photos(
    paths: list[Path], kind: Kind, options: Options, output: Path, footage: Footage
) -> int:
    def make(photo: Path, name: str, progress: Reporter) -> list[Result]:
        if is_video(photo):
            from .. import videos  # photos need not wait for FFmpeg and the tracker to load

            return [replace(videos.result_of(photo, kind, footage, options, progress), name=name)]
        return workers.run(partial(pipeline.run_people, photo, kind, options, name), progress)

    def deliver(photo: Path, name: str, results: list[Result]) -> None:
        for result in results:
            several = options.person == "all" and result.person > 1
            _deliver(result, output / (name + several * f"_person{result.person}"))
        if not is_video(photo):
            _mention_others(result, str(photo), options, "--person N or --person all")

    _check_output(output)
    check_options(options, NOTICES)
    photos = _photos_with_companions(paths, options)
    job = load_job(options)
    with closing(Workers()) as workers:
        if job.completes or any(is_video(photo) for photo, _ in photos):  # these fill the cores
            return process_each(photos, make, deliver)
        on_cpu = job.networks.decoders.device.type == "cpu"
        count = on_cpu * workers_for(len(photos), _PHOTOS_FOR_A_WORKER[kind])
        for _ in range(count):
            workers.start(partial(check_options, options), torch.get_num_threads() // (count + 1))
        return process_each(photos, make, deliver, workers)


def track_videos(paths: list[Path], footage: Footage, options: Options, output: Path) -> int:
    from .. import videos

    def make(video: Path, name: str, progress: Reporter) -> Track:
        return videos.track(video, footage, options, progress)

    def deliver(video: Path, name: str, track: Track) -> None:
        if (folder := videos.write_track(track, output / name)) != output / name:
            tqdm.write(f"{output / name} is kept: it holds another motion, or work of yours.")
        seconds, seen = track.times[-1] - track.times[0], track.seen.mean()
        tqdm.write(f"{folder}: {len(track):,} frames, {seconds:.1f} s, {seen:.0%} with the person")
        for warning in track.warnings:
            tqdm.write(f"{folder}: warning: {warning}", sys.stderr)

    _check_output(output)
    return process_each(find_videos(paths), make, deliver)


def process_one_person(paths: list[Path], kind: Kind, options: Options, output: Path) -> int:
    _check_output(output)
    photos, names = zip(*_photos_with_companions(paths, options), strict=True)
    check_photos(len(photos), options)
    check_options(options, NOTICES)
    with progress_bar() as progress:
        combined = combine(photos, kind, options, progress=progress)
    _deliver(replace(combined.result, name=names[0]), output / names[0])
    _mention_others(combined.result, names[0], options, "--person N")
    return 1 if combined.left_out else 0


def _mention_others(result: Result, label: str, options: Options, flags: str) -> None:
    if options.person == 1 and (others := len(result.people_boxes) - 1):
        tqdm.write(f"{label}: {others} more found; choose with {flags}")


def _check_output(output: Path) -> None:
    if output.is_file():
        raise BodycastError(f"{output} is a file: the output must be a folder.")


def _deliver(result: Result, wanted: Path) -> None:
    if (folder := write_folder(result, wanted)) != wanted:
        tqdm.write(f"{wanted} is kept: it holds another result, a fuller one, or work of yours.")
    tqdm.write(f"{folder}: {_summary(result)}")
    for warning in result.warnings:
        tqdm.write(f"{folder}: warning: {warning}", sys.stderr)


def calibrate_on_photos(paths: list[Path], options: Options, output: Path) -> int:
    if output.exists():
        raise BodycastError(f"{output} exists already: name a new file.")
    if not output.parent.is_dir():
        raise BodycastError(f"The folder {output.parent} does not exist.")
    check_options(options, NOTICES)
    job, cases = load_job(options), list[Evidence]()

    def gather(path: Path, name: str, progress: Reporter) -> Evidence:
        evidence = Subjects(pipeline.observe(path, job, progress=progress), job).get().evidence
        if evidence.mask is None:
            raise BodycastError("No silhouette was found: give one with --mask.")
        if evidence.keypoints.detector == "network":
            raise BodycastError("MediaPipe found nobody.")
        return replace(evidence, dense=None)  # or it would hide the detector's habits

    photos = _photos_with_companions(paths, options)
    status = process_each(photos, gather, lambda path, name, evidence: cases.append(evidence))
    if not cases:
        raise BodycastError("No photo could be used.")
    with progress_bar() as progress:
        found = calibrate(job.model, cases, job.config, progress)
    with staged(output) as stand_in:
        stand_in.write_text(calibration_toml(found))
    tqdm.write(f"{output}: (1 - IoU) x RMSE went from {found.before:.2f} to {found.after:.2f} mm")
    return status


def _photos_with_companions(paths: list[Path], options: Options) -> list[tuple[Path, str]]:
    """The photos and their output names, if each can have its own given files."""
    photos = find_photos(paths)
    if options.mask or options.parsing:  # those that lie among the photos are not photos
        stems = {photo.stem for photo, _ in photos}
        masks = {f"{stem}_{ending}" for stem in stems for ending in ("mask", "parsing")}
        photos = [(photo, name) for photo, name in photos if photo.stem not in masks]
    stem, count = Counter(photo.stem for photo, _ in photos).most_common(1)[0]
    for name in ("keypoints", "mask", "parsing"):
        flag, path = f"--{name}", getattr(options, name)
        if path and not path.exists():
            raise BodycastError(f"{flag} {path} does not exist.")
        if path and path.is_file() and len(photos) > 1:
            raise BodycastError(f"With several photos, {flag} must be a folder: a file for each.")
        if path and count > 1:
            raise BodycastError(f"{count} photos are named {stem}: {flag} cannot tell them apart.")
    return photos


def _summary(result: Result) -> str:
    sizes = ", ".join(
        f"{name} {metres:.2f}" + " (guessed)" * (name in result.guessed_sizes)
        for name, metres in vars(result.measurements).items()
    )
    return f"{sizes} m" + (" (the scale is a guess: give --height)" * result.scale_is_guess)
