"""From the scans of one person to their avatar."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, pose_body
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.camera import project
from bodycast_core.options import ATLAS_SIZES
from bodycast_core.records.avatar import Avatar

from ..photo import encode_png
from ..runtime.progress import SILENT, Reporter
from ..scanning.scanner import ScannedView
from .alignment import Stance, align
from .head.face import TEXTURE_METRES, toward_landmarks
from .template.pieces import make_teeth, with_pieces
from .template.regions import regions_of
from .template.uv_layout import layout_of, sheet_of
from .texture.albedo import paint_albedo
from .texture.normal_map import bake_normal_map
from .texture.portrait import retouched
from .texture.projections import HEAD_TEXELS_A_METRE, project_views
from .texture.view import Shot


def make_avatar(
    scanned: Sequence[ScannedView],
    *,
    atlas_size: int | None = None,
    progress: Reporter = SILENT,
) -> Avatar:
    """The avatar stage: register the body to a person's scanned views, and paint its atlases.

    The views share a model and a shape, and the avatar stands in the first one's pose and world.
    Without a size, the atlas is the smallest that keeps the photos' resolution.
    """
    if not scanned:
        raise BodycastError("An avatar is made of one scan or more.")
    if atlas_size not in (None, *ATLAS_SIZES):
        raise BodycastError(f"The atlas must be one of {ATLAS_SIZES} pixels, not {atlas_size}.")
    progress("Dressing")
    bare, alignment = scanned[0].model, align(scanned)
    params, regions = alignment.stances[0].params, regions_of(bare)
    teeth = make_teeth(alignment.model, params.shape, regions.landmarks)
    pieces = [each for each in (teeth, alignment.skirt, alignment.headpiece) if each]
    kind = alignment.skirt is not None, alignment.headpiece is not None
    layout = layout_of(bare, *kind)
    model = with_pieces(alignment.model, params.shape, pieces, layout)

    progress("Painting the texture", 0.4)
    shots = [_shot(model, stance, layout.face_vertices) for stance in alignment.stances]
    side = atlas_size or _enough_for(shots)
    outfit = alignment.outfit.padded(len(model.template))
    pictures = project_views(
        layout, shots, side, _drawn(scanned[0], shots[0].vertices_camera), outfit
    )
    albedo_sheet, relief_sheet = (
        sheet_of(bare, *kind, each) for each in (side, max(side // 2, ATLAS_SIZES[0]))
    )
    with ThreadPoolExecutor(1) as beside:
        added = (0, len(model.template) - len(bare.template))
        carved = np.pad(np.maximum(regions.kept, regions.ears), added)
        relief = beside.submit(
            lambda: encode_png(bake_normal_map(pictures, shots[0], relief_sheet, carved))
        )
        albedo = encode_png(paint_albedo(pictures, albedo_sheet))
    return Avatar(model, params, albedo, relief.result())


def _shot(model: BodyModel, stance: Stance, face_vertices: Array) -> Shot:
    """Pose the model in a view, with the face's vertices moved onto that photo's landmarks."""
    scan, vertices = stance.scan, pose_body(model, stance.params).vertices
    vertices = vertices + toward_landmarks(vertices, vertices, stance.face, scan, TEXTURE_METRES)
    vertices, albedo = scan.to_camera(vertices), scan.albedo
    if len(stance.face.vertices):
        landmarks = project(vertices[face_vertices], scan.intrinsics)
        albedo = np.stack(
            [retouched(albedo[0], scan.photo, landmarks, scan.pixel_metres), albedo[1]]
        )
    pictures = scan.mask, scan.photo, albedo, scan.normals
    return Shot(vertices, scan.intrinsics, *pictures, stance.is_close_up)


def _enough_for(shots: Sequence[Shot]) -> int:
    """The atlas that has as many texels a metre as the sharpest photo has pixels."""
    needed = max(shot.pixels_a_metre * (1 if shot.is_close_up else 2) for shot in shots)
    needed /= HEAD_TEXELS_A_METRE
    return next((size for size in ATLAS_SIZES if size >= 0.8 * needed), ATLAS_SIZES[-1])


def _drawn(view: ScannedView, vertices_camera: Array) -> Array:
    """(V, 4) each vertex's colour in a completed picture, and whether only that shows it."""
    drawn = np.zeros((len(vertices_camera), 4), np.float32)
    if view.completed is not None:
        rgba, box = view.completed
        pixels, size = project(vertices_camera, view.camera.intrinsics), rgba.shape[1::-1]
        places = (pixels - box[:2]) / np.subtract(box[2:], box[:2]) * size
        columns, rows = places.astype(int).clip(0, np.subtract(size, 1)).T
        is_cut_off = ((pixels < 0) | (pixels > view.camera.image_size)).any(1)
        drawn[:] = rgba[rows, columns]
        drawn[:, 3] = is_cut_off & (drawn[:, 3] > 200)
    return drawn
