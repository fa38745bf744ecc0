"""The stages in order: perceive, fit, scan, avatar. The CLI, the server and Python call these."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
import torch

from bodycast_core.errors import BodycastError
from bodycast_core.options import Kind, Options, check_kind
from bodycast_core.records.result import Result

from .avatars.builder import make_avatar, prepare_template
from .fitting.evidence import Subject
from .fitting.fitter import Fit, fit_body
from .fitting.ground_plane import fit_on_ground_plane
from .job import Job, load_job
from .networks.devices import torch_threads
from .perception.given import Given
from .perception.human_parsing import parse_person
from .perception.person_detection import shows_others
from .perception.scene import Scene, perceive_scene
from .photo import Photo, read_photo
from .results import encode_fit, encode_scan
from .runtime.left_out import LeftOut
from .runtime.progress import SILENT, Reporter
from .runtime.threads import one_blas_thread
from .scanning.scanner import ScannedView, scan_person
from .subjects import Subjects

Source = Path | BinaryIO


def run(source: Source, kind: Kind, options: Options, progress: Reporter = SILENT) -> Result:
    """Make one person's "fit", "scan" or "avatar" from a photo."""
    if options.person == "all":
        raise BodycastError("One result is of one person: give a number, or use `everyone`.")
    return run_people(source, kind, options, progress=progress)[0]


def run_people(
    source: Source,
    kind: Kind,
    options: Options,
    name: str | None = None,
    progress: Reporter = SILENT,
) -> list[Result]:
    """Make the result of `options.person`, or those of all."""
    check_kind(kind)
    perceiving, rest = progress.split(3, 7)
    job = load_job(options, perceiving)
    return results_of(Subjects(observe(source, job, name, perceiving), job), kind, job, rest)


def observe(
    source: Source,
    job: Job,
    name: str | None = None,
    progress: Reporter = SILENT,
    photo: Photo | None = None,
) -> Scene:
    """Read a photo, unless it is passed, with the user's keypoints and mask, and perceive it."""
    path = source if isinstance(source, Path) else Path(f"{name or 'photo'}.jpg")
    progress("Reading the photo")
    photo = photo or read_photo(source)
    given, settings = Given.read(photo, path, job.options), (job.options, job.config.camera)
    return perceive_scene(name or path.stem, photo, given, *settings, job.networks, progress)


def results_of(
    subjects: Subjects, kind: Kind, job: Job, progress: Reporter = SILENT
) -> list[Result]:
    """Run the stages that follow perception, for the job's person or for all."""
    fitting, finishing = progress.split(4, 3)
    if job.options.person == "all":
        return _everyone(subjects, kind, job, fitting, finishing)
    subject = subjects.get(int(job.options.person))
    if kind == "fit":
        fit = fit_body(job.model, subject.evidence, job.config, fitting)
    else:  # the fit takes one core, and the parser the rest
        # Both limit BLAS, whose setting is the whole process's, and either may restore it last.
        threads = torch_threads(torch.get_num_threads() - 1)
        with one_blas_thread(), threads, ThreadPoolExecutor(1) as beside:
            seen = subject.scene.photo.rgb, subject.perception, job.networks.decoders
            parsed = beside.submit(parse_person, *seen)
            if kind == "avatar":
                beside.submit(prepare_template, job.model)
            fit = fit_body(job.model, subject.evidence, job.config, fitting)
        subject = replace(subject, parsed=parsed.result())
    return [make_result(subject, fit, kind, job, finishing)]


@one_blas_thread()
def make_result(
    subject: Subject,
    fit: Fit,
    kind: Kind,
    job: Job,
    progress: Reporter = SILENT,
    others: Sequence[ScannedView] = (),
) -> Result:
    """Run the stages that follow the fit. An avatar also uses `others`, of the same person."""
    scanning, rest = progress.split(3, 7 if kind == "avatar" else 2)
    result = encode_fit(subject, fit, job.options)
    if kind == "fit":
        return result
    view = scan_person(subject, fit, job.networks, scanning)
    rest("Meshing")
    if kind == "scan":
        return encode_scan(result, view, kind, job.options)
    with ThreadPoolExecutor(1) as beside:  # the avatar needs the maps, and not their mesh
        scanned = beside.submit(encode_scan, result, view, kind, job.options)
        avatar = make_avatar(
            [view, *others],
            atlas_size=job.options.atlas,
            chosen=job.options.worn,
            hair_cards=job.options.hair_cards,
            progress=rest,
        )
    return replace(scanned.result(), avatar=avatar)


def _everyone(
    subjects: Subjects, kind: Kind, job: Job, fitting: Reporter, finishing: Reporter
) -> list[Result]:
    """Fit all on one floor. The first result's warnings name whoever is left out, and why."""
    people, left_out, fitted, fits, results = subjects.scene.people, LeftOut(), [], [], []
    for number, progress in fitting.each(range(1, len(people.boxes) + 1)):
        progress(f"Finding person {number}")
        with left_out.on_error(f"Person {number}"):
            subject = subjects.get(number)
            fits.append(fit_body(job.model, subject.evidence, job.config, progress))
            fitted.append(subject)
    if len(fits) > 1:
        fits = fit_on_ground_plane(job.model, [each.evidence for each in fitted], fits, job.config)
    for (subject, progress), fit in zip(finishing.each(fitted), fits, strict=True):
        with left_out.on_error(f"Person {subject.number}"):
            results.append(make_result(subject, fit, kind, job, progress))
    if not results:
        raise BodycastError(" ".join(left_out))
    masks = [each.perception.mask > 127 for each in fitted]
    named = np.delete(people.boxes, [each.number - 1 for each in fitted], 0)
    if subjects.scene.given.box is not None:
        left_out.add("Anyone else", "Given keypoints or a given mask are one person's.")
    elif shows_others(people.votes, masks, named):
        reason = "More people seem to be there, too many or too close to tell apart. Crop closer."
        left_out.add("Anyone else", reason)
    return [replace(results[0], warnings=(*left_out, *results[0].warnings)), *results[1:]]
