"""The pipeline's edge: the stages' records encoded as a `Result`, and a saved scan decoded."""

import io
from dataclasses import replace

import numpy as np
from PIL import Image

from bodycast_core.geometry.camera import project
from bodycast_core.measurements import measure
from bodycast_core.options import DETAIL_MM, Kind, Options
from bodycast_core.records.result import Result
from bodycast_core.records.scan import PICTURES, ScanMaps

from .completion.picture import read_completed
from .fitting.evidence import Subject
from .fitting.fit_warnings import fit_warnings
from .fitting.fitter import Fit
from .fitting.visibility import guessed_sizes
from .geometry.raster import rasterize_mesh
from .networks.parsing import worn_outfit
from .perception.keypoints import COCO_ORDER
from .photo import decode, encode_jpeg, encode_png
from .photo.parsing_file import encode_parsing
from .scanning.meshing import make_scan
from .scanning.scanner import Parsing, ScannedView

_TURNED = (  # the warning for each number of quarter turns
    (),
    ("The photo seemed to lie on its side, and was turned to the left.",),
    ("The photo seemed to be upside down, and was turned round.",),
    ("The photo seemed to lie on its side, and was turned to the right.",),
)


def encode_fit(subject: Subject, fit: Fit, options: Options) -> Result:
    """Make the result of a fit, with its photo, mask, measurements and warnings."""
    scene, evidence, vertices = subject.scene, subject.evidence, fit.vertices_camera
    photo, mask = scene.photo, evidence.mask
    size = photo.rgb.shape[1], photo.rgb.shape[0]
    if mask is None:
        mask = 255 * rasterize_mesh(vertices, fit.model.faces, evidence.intrinsics, size).covered
    return Result(
        name=scene.name,
        model=fit.model,
        params=fit.params,
        camera=scene.placed_camera(fit.camera_from_world),
        focal_source=scene.camera.focal_source,
        scale_is_guess=options.height is None,
        measurements=measure(fit.model, fit.params.shape),
        keypoints=project(fit.keypoints_camera[COCO_ORDER], scene.camera.intrinsics),
        photo_jpeg=encode_jpeg(photo.rgb),
        mask_png=encode_png((mask > 127) * np.uint8(255)),
        people_boxes=scene.people.boxes * np.tile(np.divide(photo.size, size), 2),
        person=subject.number,
        found_keypoints=subject.found_keypoints,
        warnings=(*_TURNED[scene.quarter_turns], *fit_warnings(fit, vertices, evidence)),
        completed_png=subject.completion.png(photo.size) if subject.completion else None,
        guessed_sizes=guessed_sizes(fit, evidence, size),
    )


def encode_scan(result: Result, view: ScannedView, kind: Kind, options: Options) -> Result:
    """Add a scan's maps, its mesh and its parsing to the result of its fit."""
    assert view.parsing is not None
    scan = make_scan(
        view.maps,
        view.intrinsics,
        (options.detail_mm or DETAIL_MM[kind]) / 1000,
        closed=options.surface == "closed",
        joints_camera=result.joints_camera,
        photo=view.photo,
    )
    parsing_png, outfit = encode_parsing(view.parsing.classes), worn_outfit(view.parsing.outfit)
    return replace(result, scan=scan, parsing_png=parsing_png, outfit=outfit)


def decode_view(result: Result) -> ScannedView:
    """Decode the scan stage's record from a result with a scan. Its parsing has no crop."""
    scan, parsing = result.scan, None
    assert scan is not None
    pictures = (decode(getattr(scan, f"{name}_png")) for name in PICTURES)
    mask = (scan.depth_front > 0) * np.uint8(255)
    if result.parsing_png is not None:
        classes = np.asarray(Image.open(io.BytesIO(result.parsing_png), formats=["PNG"]))
        parsing = Parsing(classes, result.outfit)
    return ScannedView(
        model=result.model,
        params=result.params,
        camera=result.camera,
        found_keypoints=result.found_keypoints,
        photo=decode(result.photo_jpeg),
        maps=ScanMaps(mask, scan.depth_front, scan.depth_back, *pictures),
        parsing=parsing,
        completed=None if result.completed_png is None else read_completed(result.completed_png),
    )
