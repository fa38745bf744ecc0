"""Finding a bow tie at a shirt's throat, and making one."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.camera import project
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import unit
from bodycast_core.records.parsing import Label

from ...geometry.colours import colour_distance, logs_of
from ..registration.stance import Stance
from ..template.forms import body_places
from ..template.lofts import Binding, Loft, four_largest, lofted_part, sweep, vertices_of
from ..template.part_mesh import PartMesh
from .dress_form import DressForm

_THROAT = (0, 0.505, 0.075)  # its place
_CELL_METRES = 0.003
_HALF_CELLS = 32  # of the throat's picture
# Boxes of cells, as a centre's steps down and across from the knot, and a height and a width.
_WINGS = (0, -9, 7, 7), (0, 9, 7, 7)
_KNOT = 0, 0, 3, 5
_BELOW = (13, -4, 5, 5), (13, 4, 5, 5), (19, 0, 5, 5)  # where a necktie or a placket would go on
_ABOVE = -10, 0, 3, 5
_LEAST_CONTRAST = 1.0  # in logarithms
_HALF_METRES, _LIFT_METRES = 0.052, 0.013


def find_bow_tie(label: Label, stances: Sequence[Stance]) -> Array | None:
    """The (3,) colour of two wings and a knot that stand out from a garment, if they do."""
    found = [each for stance in stances if (each := _likeliest(stance, label)) is not None]
    contrast, colour = max(found, key=lambda each: each[0], default=(0, None))
    return colour if contrast > _LEAST_CONTRAST else None


def _likeliest(stance: Stance, label: Label) -> tuple[float, Array] | None:
    scan = stance.scan
    if (shirt := scan.colour_of(label)) is None:
        return None
    lookup = _throat_pixels(stance), np.empty(0)
    logs = logs_of(cv2.remap(scan.photo, *lookup, cv2.INTER_LINEAR))
    classes = cv2.remap(scan.classes, *lookup, cv2.INTER_NEAREST)

    def mean(picture: Array, box: tuple[int, ...]) -> Array:
        return np.roll(cv2.blur(picture, box[:1:-1]), (-box[0], -box[1]), (0, 1))

    def apart(box: tuple[int, ...], colour: Array) -> Array:
        return colour_distance(mean(logs, box) - colour)

    tie, own = (mean(logs, _WINGS[0]) + mean(logs, _WINGS[1])) / 2, logs_of(shirt)
    contrasts = np.min([apart(each, own) - apart(each, tie) for each in (*_WINGS, _KNOT)], 0)
    for box in _BELOW:
        contrasts = np.minimum(contrasts, apart(box, tie) - apart(box, own))
    contrasts = np.minimum(contrasts, apart(_ABOVE, tie))
    is_cloth = (classes == label).astype(np.float32)
    contrasts *= np.min([mean(is_cloth, each) for each in (*_WINGS, _KNOT)], 0) > 0.8
    searched = np.s_[13:-22, 13:-13]
    best = np.unravel_index(contrasts[searched].argmax(), contrasts[searched].shape)
    albedo = cv2.remap(scan.albedo[0], *lookup, cv2.INTER_LINEAR).astype(np.float32)
    colour = (mean(albedo, _WINGS[0]) + mean(albedo, _WINGS[1])) / 2
    return float(contrasts[searched][best]), colour[searched][best]


def _throat_pixels(stance: Stance) -> Array:
    """(H, W, 2) where a photo shows the cells of an upright square before the throat."""
    body, model = stance.body, stance.view.model
    nearest = np.linalg.norm(body_places(model) - _THROAT, axis=1).argmin()
    right, up, _ = np.tensordot(model.weights[nearest], body.bone_rotations, 1).T
    steps = _CELL_METRES * np.arange(-_HALF_CELLS, _HALF_CELLS + 1)[:, None]
    points = body.vertices[nearest] + steps * right - steps[:, None] * up
    pixels = project(stance.scan.to_camera(points.reshape(-1, 3)), stance.scan.intrinsics) - 0.5
    return pixels.reshape(len(steps), -1, 2).astype(np.float32)


def bow_tie(dress: DressForm, vertices: Array, colour: Array, shirt: PartMesh) -> PartMesh:
    """A bow of a (3,) colour, as a piece of a shirt whose form has (N, 3) vertices."""
    form = dress.form
    nearest = np.linalg.norm(form.places - _THROAT, axis=1).argsort()[:4]
    forward = unit(dress.directions[nearest].mean(0) * (0, 0.5, 1))
    centre = vertices[nearest].mean(0) * (0, 1, 1) + _LIFT_METRES * forward
    along = np.array([1, 0.99, 0.9, 0.65, 0.4, 0.2, 0.18, 0.12, 0])
    along = np.append(-along[:-1], along[::-1])
    out = np.abs(along)
    heights = np.interp(out, (0.12, 0.18, 0.2, 0.65, 0.99, 1), (11, 10, 7, 20, 24, 22)) / 1e3
    depths = np.interp(out, (0.12, 0.2, 0.65, 0.9, 0.99, 1), (8, 4, 7, 6, 3, 0.2)) / 1e3
    path = centre + np.outer(along, (_HALF_METRES, 0, 0))
    path -= np.outer(0.004 * smoothstep(0.2, 1, out), forward)
    radii, up = np.column_stack([heights, depths]), np.cross(forward, (1, 0, 0))
    lofts = [Loft("bow_tie", sweep(path, radii, up), lining=True)]
    followed = np.full(len(vertices_of(lofts)), nearest[0])
    binding = Binding(four_largest(form.weights[followed]), shirt.sources, form.shares[followed])
    piece = lofted_part(shirt.name, shirt.label, shirt.kind, lofts, binding, shirt.hides)
    return replace(piece, dyes={"bow_tie": colour})
