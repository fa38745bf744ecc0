"""Where the body wears a plain underlayer, so that taking a garment off shows nobody nude."""

from collections.abc import Sequence

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import PosedBody
from bodycast_core.body.skeleton import JOINT

from ...geometry.distance_transforms import metres_from
from ...geometry.raster import rasterize, vertex_normals
from ..template.part_mesh import PartMesh

COLOUR = np.array([128.0, 128, 130], np.float32)
_PIXEL_METRES = 0.006
_INSET_METRES = 0.012  # from a garment's edge, so that none shows at a neckline
_SUNK_METRES = 0.03  # a garment may lie so far under the skin that it hides
_THIGH = 0.5  # of the way from the hip to the knee
_BRIEFS_METRES = (0.02, -0.14)  # above the hip joints, in the middle
_FAR = 0.03  # metres, beyond which distances say nothing more


def underlayer_depth(
    rest: PosedBody, faces: Array, garments: Sequence[PartMesh], seen_bare: Array
) -> Array:
    """(V,) metres inside the underlayer's edge; negative outside.

    It lies from the shoulders to the thighs wherever a garment covers the T-posed body. Briefs
    are always there, and so is a vest, unless a garment covers the chest or a photo shows it bare
    by the (V,) shares.
    """
    x, y, z = rest.vertices.T
    neck, shoulder, hip, knee = (
        rest.joints[JOINT[name]] for name in ("neck", "left_shoulder", "left_hip", "left_knee")
    )
    from_neck = np.hypot(x, 0.8 * np.minimum(y - neck[1], 0)) - 0.075
    suit = np.minimum.reduce(
        [
            np.where(y > shoulder[1] - 0.15, shoulder[0] + 0.06 - np.abs(x), _FAR),
            y - hip[1] + _THIGH * (hip[1] - knee[1]),
            np.minimum(from_neck, neck[1] + 0.02 - y),
        ]
    )
    covered = _covered_depth(rest, faces, garments) - _INSET_METRES
    is_chest = (np.abs(y - shoulder[1] + 0.14) < 0.05) & (np.abs(np.abs(x) - 0.09) < 0.04)
    is_chest &= z > shoulder[2] + 0.03
    if max((covered[is_chest] > 0).mean(), seen_bare[is_chest].mean()) < 0.5:
        covered = np.maximum(covered, np.minimum(y - hip[1], shoulder[1] - 0.05 - y))
    top, bottom = hip[1] + np.array(_BRIEFS_METRES)
    briefs = np.minimum(top - y, y - bottom - 0.7 * (np.abs(x) - 0.04).clip(0))
    return np.maximum(np.minimum(suit, covered), briefs).clip(-_FAR, _FAR)


def _covered_depth(rest: PosedBody, faces: Array, garments: Sequence[PartMesh]) -> Array:
    """(V,) signed metres from the edge of what garments cover, seen from the front or the back."""
    low = rest.vertices[:, :2].min(0) - 0.1
    size = tuple(((rest.vertices[:, :2].max(0) + 0.1 - low) / _PIXEL_METRES).astype(int).tolist())

    def depth(vertices: Array, triangles: Array, sign: int) -> Array:
        pixels = (vertices[:, :2] - low) / _PIXEL_METRES
        return rasterize(pixels, 100 - sign * vertices[:, 2], triangles, size).depth

    posed = [(each.posed(rest), each.faces) for each in garments]
    columns, rows = ((rest.vertices[:, :2] - low) / _PIXEL_METRES).astype(int).T
    sides = []
    for sign in (1, -1):
        skin = depth(rest.vertices, faces, sign)
        cloth = np.min([depth(*each, sign) for each in posed] or [skin + np.inf], 0)
        is_skin = np.isfinite(skin)
        is_covered = is_skin & (cloth < skin + _SUNK_METRES)
        inward, outward = (
            metres_from(each, _PIXEL_METRES) for each in (is_skin & ~is_covered, is_covered)
        )
        sides.append((np.minimum(inward, 2 * _FAR) - np.minimum(outward, 2 * _FAR))[rows, columns])
    return np.where(
        vertex_normals(rest.vertices.astype(float), faces)[:, 2] > 0, sides[0], sides[1]
    )
