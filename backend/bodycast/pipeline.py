"""From a photo to results. The CLI, the server and the Python API all call this."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from bodycast_core.body.model import BodyModel, pose_body
from bodycast_core.body.open_body import open_body
from bodycast_core.body.smplx_file import load_smplx
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.camera import Camera, project, transform
from bodycast_core.measurements import measure
from bodycast_core.options import KINDS, Kind, Options
from bodycast_core.records.parsing import Outfit
from bodycast_core.records.result import Result

from .avatars.builder import make_avatar
from .fitting.fit_warnings import doubts
from .fitting.fitter import Fit, fit_body
from .fitting.ground_plane import fit_together
from .fitting.visibility import guessed_sizes
from .geometry.raster import rasterize_mesh
from .networks.loading import load_networks
from .networks.parsing import classes_in_photo, parse_crop, worn_outfit
from .perception.holistic import load_detector
from .perception.keypoints import COCO_ORDER
from .perception.person_detection import shows_others
from .perception.scene import Progress, Scene, Subject, observe, quietly
from .photo import encode_jpeg, encode_png
from .photo.parsing_file import encode_parsing
from .runtime.kernel_cache import drop_truncated
from .runtime.left_out import LeftOut
from .runtime.threads import one_blas_thread
from .scanning.scanner import scan_person

__all__ = [
    "Kind",
    "Options",
    "load_body",
    "make_result",
    "observe",
    "run",
    "run_people",
    "warm_up",
]

_TURNED = (  # the warning for each number of quarter turns
    (),
    ("The photo seemed to lie on its side, and was turned to the left.",),
    ("The photo seemed to be upside down, and was turned round.",),
    ("The photo seemed to lie on its side, and was turned to the right.",),
)


def load_body(options: Options) -> BodyModel:
    return (
        open_body(options.gender)
        if options.body is None
        else load_smplx(Path(options.body), options.gender)
    )


def run(
    source: Path | BinaryIO,
    kind: Kind,
    options: Options,
    *,
    name: str | None = None,
    progress: Progress = quietly,
) -> Result:
    """Make a "fit", a "scan" or an "avatar". `progress` may cancel by raising `CancelledError`."""
    if options.person == "all":
        raise BodycastError("One result is of one person: give a number, or use `everyone`.")
    return run_people(source, kind, options, name=name, progress=progress)[0]


def run_people(
    source: Path | BinaryIO,
    kind: Kind,
    options: Options,
    *,
    name: str | None = None,
    progress: Progress = quietly,
) -> list[Result]:
    """The result of `options.person`, or those of all, who then share the camera and the floor."""
    if kind not in KINDS:
        raise BodycastError(f"The result must be {' or '.join(KINDS)}, not {kind!r}.")
    load_body(options)  # so that a wrong file is named at once
    return results_of(
        observe(source, options, name=name, progress=progress), kind, options, progress
    )


def results_of(
    scene: Scene, kind: Kind, options: Options, progress: Progress = quietly
) -> list[Result]:
    """All that follows `observe`."""
    model = load_body(options)
    if options.person == "all":
        return _everyone(model, scene, kind, options, progress)
    subject = scene.subject(int(options.person))
    fit = _fit(model, subject, scene, share_of(progress, 0.4, 0.7, 0, 1))
    return [make_result(scene, subject, fit, kind, options, share_of(progress, 0.7, 1, 0, 1))]


def _fit(model: BodyModel, subject: Subject, scene: Scene, progress: Progress) -> Fit:
    progress(0.0, "Fitting")
    return fit_body(model, subject.evidence, scene.config, lambda done: progress(done, "Fitting"))


def _everyone(
    model: BodyModel, scene: Scene, kind: Kind, options: Options, progress: Progress
) -> list[Result]:
    """Each keeps their number. The first result's warnings name whoever is left out, and why."""
    left_out, subjects, fits, results = LeftOut(), [], [], []
    for index in range(count := len(scene.boxes)):
        own = share_of(progress, 0.3, 0.7, index, count)
        own(0.0, f"Finding person {index + 1}")
        with left_out.on_error(f"Person {index + 1}"):
            subject = scene.subject(index + 1)
            fits.append(_fit(model, subject, scene, own))
            subjects.append(subject)
    if len(fits) > 1:
        fits = fit_together(model, [each.evidence for each in subjects], fits, scene.config)
    for index, (subject, fit) in enumerate(zip(subjects, fits, strict=True)):
        own = share_of(progress, 0.7, 1, index, len(fits))
        with left_out.on_error(f"Person {subject.number}"):
            results.append(make_result(scene, subject, fit, kind, options, own))
    if not results:
        raise BodycastError(" ".join(left_out))
    masks = [each.perception.mask > 127 for each in subjects]
    named = np.delete(scene.boxes, [each.number - 1 for each in subjects], 0)
    if scene.given.box is not None:
        left_out.add("Anyone else", "Given keypoints or a given mask are one person's.")
    elif shows_others(scene.votes, masks, named):
        reason = "More people seem to be there, too many or too close to tell apart. Crop closer."
        left_out.add("Anyone else", reason)
    return [replace(results[0], warnings=(*left_out, *results[0].warnings)), *results[1:]]


def share_of(progress: Progress, low: float, high: float, index: int, count: int) -> Progress:
    """The progress of one of `count` equal parts of a span."""
    return lambda done, step: progress(low + (high - low) * (index + done) / count, step)


@one_blas_thread()
def make_result(
    scene: Scene,
    subject: Subject,
    fit: Fit,
    kind: Kind,
    options: Options,
    progress: Progress = quietly,
    others: Sequence[Result] = (),
) -> Result:
    """All that follows the fit. An avatar also wears the scans of `others`, of the same person."""
    if kind == "avatar":
        scanned = make_result(
            scene, subject, fit, "scan", options, share_of(progress, 0, 0.5, 0, 1)
        )
        dressing = share_of(progress, 0.5, 1, 0, 1)
        avatar = make_avatar([scanned, *others], atlas_size=options.atlas, progress=dressing)
        return replace(scanned, avatar=avatar)
    photo, evidence, faces = scene.photo, subject.evidence, fit.model.faces
    posed = pose_body(fit.model, fit.params)
    vertices_camera = transform(fit.camera_from_world, posed.vertices)
    mask, scan, size = evidence.mask, None, (photo.rgb.shape[1], photo.rgb.shape[0])
    parsing_png, outfit = None, Outfit()
    if kind == "scan":
        body_camera = vertices_camera, faces, transform(fit.camera_from_world, posed.joints)
        scan = scan_person(scene, subject, body_camera, options, progress)
        assert mask is not None
        look = subject.perception
        parsed = parse_crop(scene.networks.decoders, look.crop_rgb, look.features, look.place)
        classes = classes_in_photo(parsed.front, look.crop, mask > 127)
        parsing_png, outfit = encode_parsing(classes), worn_outfit(parsed.outfit)
    if mask is None:
        mask = 255 * rasterize_mesh(vertices_camera, faces, evidence.intrinsics, size).covered
    enlarge, found = np.divide(photo.size, photo.rgb.shape[1::-1]), evidence.keypoints
    return Result(
        name=scene.name,
        model=fit.model,
        params=fit.params,
        camera=Camera(scene.intrinsics, photo.size, fit.camera_from_world),
        focal_source=scene.focal_source,
        scale_is_guess=options.height is None,
        measurements=measure(fit.model, fit.params.shape),
        keypoints=project(fit.keypoints_camera[COCO_ORDER], scene.intrinsics),
        photo_jpeg=encode_jpeg(photo.rgb),
        mask_png=encode_png((mask > 127) * np.uint8(255)),
        scan=scan,
        parsing_png=parsing_png,
        outfit=outfit,
        people_boxes=scene.boxes * np.tile(enlarge, 2),
        person=subject.number,
        found_keypoints=np.column_stack([found.pixels * enlarge, found.confidence]),
        warnings=(*_TURNED[scene.quarter_turns], *doubts(fit, vertices_camera, evidence)),
        completed_png=subject.completion.png(photo.size) if subject.completion else None,
        guessed_sizes=guessed_sizes(fit, evidence, size),
    )


def warm_up() -> None:
    """Load the body, the detector and the networks, so that the first photo need not wait."""
    drop_truncated()
    open_body()
    load_detector()
    load_networks()
