"""From a photo to a result. The CLI, the server and the Python API all call `run`."""

from collections.abc import Callable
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

from .evidence import choose_intrinsics, gather_evidence
from .fitting.config import load_config
from .fitting.fitter import fit_body
from .options import KINDS, Kind, Options
from .perception.holistic import load_detector
from .perception.keypoints import COCO_ORDER
from .photo import encode_jpeg, encode_png, read_photo
from .raster import rasterize_mesh
from .texturing import make_texture

__all__ = ["Kind", "Options", "load_body", "run", "warm_up"]


def load_body(options: Options) -> BodyModel:
    return load_smplx(options.body, options.gender) if options.body else open_body(options.gender)


def run(
    source: Path | BinaryIO,
    kind: Kind,
    options: Options,
    *,
    name: str | None = None,
    progress: Callable[[float, str], None] = lambda share, step: None,
) -> Result:
    """Make a "fit", a "scan" or an "avatar". `progress` may cancel by raising `CancelledError`."""
    if kind not in KINDS:
        raise BodycastError(f"The result must be {' or '.join(KINDS)}, not {kind!r}.")
    path = source if isinstance(source, Path) else Path(f"{name or 'photo'}.jpg")

    progress(0.0, "Reading the photo")
    config = load_config(options.preset, options.config)
    photo = read_photo(source)
    model = load_body(options)
    intrinsics, focal_source = choose_intrinsics(photo, options, config.camera)

    progress(0.1, "Finding the person")
    evidence = gather_evidence(photo, path, intrinsics, options)
    if kind == "scan":
        progress(0.2, "Loading the networks")
        from .scanning import scanner  # it imports torch, which takes seconds

        evidence, perception = scanner.outline(
            photo, evidence, options, lambda done, step: progress(0.25 + 0.15 * done, step)
        )

    progress(0.4, "Fitting")
    fit = fit_body(model, evidence, config, lambda done: progress(0.4 + 0.3 * done, "Fitting"))
    posed = pose_body(fit.model, fit.params)
    vertices_camera = transform(fit.camera_from_world, posed.vertices)
    mask = evidence.mask
    if mask is None:
        size = photo.rgb.shape[1], photo.rgb.shape[0]
        body = rasterize_mesh(vertices_camera, model.faces, evidence.intrinsics, size)
        mask = body.covered * np.uint8(255)

    texture = scan = None
    if kind == "scan":
        body_camera = vertices_camera, model.faces, transform(fit.camera_from_world, posed.joints)
        scan = scanner.scan_person(
            perception,
            photo,
            evidence,
            body_camera,
            options,
            lambda done, step: progress(0.7 + 0.25 * done, step),
        )
    if kind == "avatar":
        progress(0.7, "Painting the texture")
        texture = make_texture(model, vertices_camera, evidence.intrinsics, photo.rgb, mask)

    progress(0.95, "Finishing")
    return Result(
        name=name or path.stem,
        model=fit.model,
        params=fit.params,
        camera=Camera(intrinsics, photo.size, fit.camera_from_world),
        focal_source=focal_source,
        scale_is_guess=options.height is None,
        measurements=measure(fit.model, fit.params.shape),
        keypoints=project(fit.keypoints_camera[COCO_ORDER], intrinsics),
        photo_jpeg=encode_jpeg(photo.rgb),
        mask_png=encode_png((mask > 127) * np.uint8(255)),
        avatar=None if texture is None else Avatar(fit.model, fit.params, encode_png(texture)),
        scan=scan,
    )


def warm_up() -> None:
    """Load the body and the detector, so that the first photo does not wait for them."""
    open_body()
    load_detector()
