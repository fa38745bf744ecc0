"""From a photo to results. The CLI, the server and the Python API all call this."""

from pathlib import Path
from typing import BinaryIO

import numpy as np

from bodycast_core.avatar import Avatar
from bodycast_core.body import BodyModel, pose_body
from bodycast_core.camera import Camera, project, transform
from bodycast_core.errors import BodycastError
from bodycast_core.measurements import measure
from bodycast_core.open_body import open_body
from bodycast_core.result import Result
from bodycast_core.smplx_file import load_smplx

from .fitting.fitter import Fit, fit_body
from .observation import Progress, Scene, Subject, observe, quietly
from .options import KINDS, Kind, Options
from .perception.holistic import load_detector
from .perception.keypoints import COCO_ORDER
from .photo import encode_jpeg, encode_png
from .texturing import make_texture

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


def load_body(options: Options) -> BodyModel:
    return load_smplx(options.body, options.gender) if options.body else open_body(options.gender)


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
    model = load_body(options)
    scene = observe(source, options, name=name, progress=progress)
    subject = scene.subject(1 if options.person == "all" else int(options.person))
    progress(0.4, "Fitting")
    fit = fit_body(
        model, subject.evidence, scene.config, lambda done: progress(0.4 + 0.3 * done, "Fitting")
    )
    return [make_result(scene, subject, fit, kind, options, progress)]


def make_result(
    scene: Scene,
    subject: Subject,
    fit: Fit,
    kind: Kind,
    options: Options,
    progress: Progress = quietly,
) -> Result:
    """All that follows the fit. Takes the progress from 0.7 to 0.95."""
    photo, evidence, faces = scene.photo, subject.evidence, fit.model.faces
    assert evidence.mask is not None
    posed = pose_body(fit.model, fit.params)
    vertices_camera = transform(fit.camera_from_world, posed.vertices)
    texture = scan = None
    if kind == "scan":
        from .scanning import scanner

        scan = scanner.scan_person(
            subject.perception,
            photo,
            evidence,
            (vertices_camera, faces, transform(fit.camera_from_world, posed.joints)),
            options,
            lambda done, step: progress(0.7 + 0.25 * done, step),
        )
    if kind == "avatar":
        progress(0.7, "Painting the texture")
        texture = make_texture(
            fit.model, vertices_camera, evidence.intrinsics, photo.rgb, evidence.mask
        )

    progress(0.95, "Finishing")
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
        mask_png=encode_png((evidence.mask > 127) * np.uint8(255)),
        avatar=None if texture is None else Avatar(fit.model, fit.params, encode_png(texture)),
        scan=scan,
        people_boxes=scene.boxes * np.tile(enlarge, 2),
        person=subject.number,
        found_keypoints=np.column_stack([found.pixels * enlarge, found.confidence]),
    )


def warm_up() -> None:
    """Load the body and the detector, so that the first photo does not wait for them."""
    open_body()
    load_detector()
