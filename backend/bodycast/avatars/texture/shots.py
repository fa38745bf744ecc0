"""A photo as evidence: which of its pixels can be trusted to show each part.

The mesh and the parsing are both some pixels off the person, so trust fades toward the edge of a
part's class, and round wherever the part hides itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import PosedBody
from bodycast_core.geometry.camera import project
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import unit
from bodycast_core.records.parsing import Label

from ...geometry.colours import typical_colour
from ...geometry.distance_transforms import metres_from
from ...geometry.raster import Raster, rasterize, vertex_normals
from ..registration.portrait import Portrait
from ..registration.stance import Stance
from ..template.body_layout import BodyLayout
from ..template.part_mesh import PartMesh
from .matting import confirmed_classes, marks_on_skin
from .occlusion import clear_of_occluders

CLOTH = (Label.TOP, Label.OUTERWEAR, Label.TROUSERS, Label.SKIRT, Label.DRESS, Label.SCARF)
_ON_HEAD = (Label.SKIN, Label.HAIR, Label.HAT, Label.GLASSES)
_PAINTED_ON = {Label.HAT: Label.HAIR, Label.GLASSES: Label.SKIN}  # if they have no mesh
_PIXEL_METRES = 0.0035  # of the working pictures, at the person's distance
_MAX_WORKING_SIDE = 900
_EDGE_METRES = (0.003, 0.01)  # from a class's edge, over which trust grows
_MARGIN_METRES = 0.02  # how far a sleeve or a hem may be off
_CHIN_METRES = -0.135  # from the eyes
_RIM_METRES = 0.005  # how far glasses reach past their class
_FOLD_METRES = 0.02  # broader forms are in the mesh
_LEAST_SQUARE_METRES = 2e-4  # of a class, to judge its colour by
_MOST_GAIN, _MOST_OWN_GAIN = 2.0, 1.25  # of a photo; and of a part, beside its photo's


@dataclass(frozen=True, eq=False)
class Shot:
    """One part in one photo. Pictures all cover the same box, at sizes of their own."""

    albedo: Array  # (H, W, 3) uint8
    folds: Array  # (H, W, 3) uint8: how the normals differ from those round them, about 128
    rgb: Array  # (h, w, 3) uint8: the albedo as a working picture, as all that follow are
    classes: Array  # (h, w) labels, as far as the photo's colours confirm them
    is_own: Array  # (h, w) of the part's class
    trust: Array  # (h, w) float32, from 0 to 1: surely the surface that the mesh has there
    raster: Raster  # of the part alone
    rest_points: Array  # (h, w, 3) where the surface under each pixel is in the T-pose
    pixel_metres: float
    vertices_camera: Array  # (V, 3)
    rest_vertices: Array  # (V, 3)
    places: Array  # (V, 2) the vertices, as shares of the box's width and height
    facing: Array  # (V,) the cosine between the normal and the way to the camera
    sharpness: float  # the photo's pixels a metre
    gains: Array  # (3,) that give the part the first photo's exposure and cast
    portrait: Portrait | None  # of the whole head

    def colour(self, emphasis: Array | float = 1.0) -> Array | None:
        """(3,) the commonest colour of the part's class, if enough of it shows."""
        weights = ((0.1 + self.trust) * emphasis)[self.is_own] * self.pixel_metres**2
        colour = typical_colour(self.rgb[self.is_own], weights / _LEAST_SQUARE_METRES)
        return None if colour is None else (self.gains * colour).clip(0, 255)


def shots_of(
    stance: Stance,
    parts: Sequence[PartMesh],
    rest_vertices: Sequence[Array],
    layout: BodyLayout,
    face_density: float,
    body: PosedBody,
) -> list[Shot]:
    """Work out what a photo shows of each part. The first is the body, posed as `body` is."""
    scan = stance.scan
    posed = [body.vertices, *(part.posed(body) for part in parts[1:])]
    posed = [scan.to_camera(each) for each in posed]
    full, albedo = np.array(scan.mask.shape[::-1]), scan.albedo[0]
    places = [project(each, scan.intrinsics) / full for each in posed]
    scale = min(scan.pixel_metres / _PIXEL_METRES, _MAX_WORKING_SIDE / full.max())
    rgb, pixel_metres = _scaled(albedo, scale), scan.pixel_metres / scale
    size = rgb.shape[1], rgb.shape[0]
    rasters = [
        rasterize(place * size, vertices[:, 2], part.faces, size)
        for part, place, vertices in zip(parts, places, posed, strict=True)
    ]
    parsed = cv2.resize(scan.classes, size, interpolation=cv2.INTER_NEAREST_EXACT)
    outermost = _outermost_cloth(parts, rasters)
    for label in _PAINTED_ON.keys() - {part.label for part in parts}:
        parsed[parsed == label] = _PAINTED_ON[label]
    parsed[marks_on_skin(parsed, pixel_metres)] = Label.SKIN
    classes = confirmed_classes(parsed, _scaled(scan.photo, scale), pixel_metres)
    # Bilinear sampling would soften a small face, and alias a large one.
    sharp = _scaled(albedo, min(face_density * scan.pixel_metres, 2))
    folds, shots = _folds(scan.normals[0], scan.pixel_metres), []
    for index, (part, raster, rest) in enumerate(zip(parts, rasters, rest_vertices, strict=True)):
        rest_points = raster.interpolate(rest, part.faces)
        is_own = classes == part.label
        if stance.is_close_up:
            is_own &= part.label in _ON_HEAD and (index > 0 or rest_points[..., 1] > _CHIN_METRES)
        region = is_own
        if index == 0:
            region = region & (metres_from(parsed == Label.GLASSES, pixel_metres) > _RIM_METRES)
        trust = smoothstep(*_EDGE_METRES, metres_from(~region, pixel_metres))
        trust *= clear_of_occluders(raster.depth, rest_points, _MARGIN_METRES / pixel_metres)
        if part.label in CLOTH:
            trust *= metres_from(outermost == part.label, pixel_metres) < _MARGIN_METRES
        normals = vertex_normals(posed[index].astype(float), part.faces[~part.lining])
        facing = -(normals * unit(posed[index])).sum(1)
        pictures = sharp, folds, rgb, classes, is_own, trust, raster, rest_points, pixel_metres
        mesh = posed[index], rest, places[index], facing
        shots.append(Shot(*pictures, *mesh, 1 / scan.pixel_metres, np.ones(3), stance.portrait))
    return shots


def matched(photos: Sequence[Sequence[Shot]]) -> list[Sequence[Shot]]:
    """Give each later photo's parts the colours that they have in the first."""
    first, result = photos[0], [photos[0]]
    for shots in photos[1:]:
        both = [(a.colour(), b.colour()) for a, b in zip(first, shots, strict=True)]
        gains = {
            index: (theirs + 8) / (ours + 8)
            for index, (theirs, ours) in enumerate(both)
            if theirs is not None and ours is not None
        }
        common = np.median([*gains.values()] or np.ones((1, 3)), 0).clip(
            1 / _MOST_GAIN, _MOST_GAIN
        )
        limits = common / _MOST_OWN_GAIN, common * _MOST_OWN_GAIN
        result.append(
            [replace(s, gains=gains.get(i, common).clip(*limits)) for i, s in enumerate(shots)]
        )
    return result


def _outermost_cloth(parts: Sequence[PartMesh], rasters: Sequence[Raster]) -> Array:
    """(h, w) the class of the nearest garment's mesh."""
    labels = np.zeros(rasters[0].face.shape, np.uint8)
    depth: Array = np.full(labels.shape, np.inf, np.float32)
    for part, raster in zip(parts, rasters, strict=True):
        if part.label in CLOTH:
            labels[raster.depth < depth], depth = part.label, np.minimum(depth, raster.depth)
    return labels


def _folds(normals: Array, pixel_metres: float) -> Array:
    scale = min(pixel_metres / 0.002, 1)
    fine, width = _scaled(normals, scale), 2 * int(0.85 * _FOLD_METRES * scale / pixel_metres) + 1
    # `stackBlur` would round bytes differently with each number of threads.
    broad = cv2.blur(cv2.blur(fine, (width, width)), (width, width))
    return cv2.addWeighted(fine, 1, broad, -1, 128)


def _scaled(picture: Array, scale: float) -> Array:
    size = tuple(max(round(side * scale), 2) for side in picture.shape[1::-1])
    filtering = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return cv2.resize(picture, size, interpolation=filtering)
