"""Fitting hair to its outline in the photo: non-rigid ICP, by kernel regression."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.meshes import grid_faces
from bodycast_core.geometry.rotations import unit
from bodycast_core.records.parsing import UNLABELLED, Label

from ....geometry.colours import mix
from ...template.lofts import vertices_of
from ..head_view import CELL_METRES
from ..skull import Skull
from .picture import HairPicture
from .styles import LEAST_METRES, Style, Tress

_WIDTHS_METRES = (0.05, 0.035, 0.028)  # the kernel's, in each round
_DEPTH_SHARE = 0.5  # of a distance along the camera's ray that counts in the kernel
_NOISE = 0.25  # of the kernel's variance
_MOST_MATCHES = 140
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_STIFFNESS_ROWS = (2.2, 1.0)  # the blur of the moves along straight strands, and along curls
_LOCK_COLUMNS = 2.0  # and across a lock
_LOPSIDED = (0.95, 0.15)  # the share of a difference between the sides that stays: level, strained
_STRAINS = (0.1, 0.4)  # of `HairPicture.strain`, from a level head to a strained one
_ROOT_PLAY_METRES, _LOCK_PLAY_METRES = 0.01, 0.02
_FACE_METRES = (0.05, 0.022)  # the half width and the top of what hair leaves free
_LUMP_METRES, _LUMP_WIDTH = 0.002, 0.1  # the height of one that stays; in one less the cosine
_CONTACT_METRES = 0.015  # an edge that is hidden by something farther in front is no outline


def fit_outline(
    tresses: list[Tress],
    weights: Array,
    skull: Skull,
    picture: HairPicture,
    style: Style,
    inset: float,
) -> list[Tress]:
    """Move tresses smoothly, as far as their style lets them, to `inset` within the hair's pixels.

    Their vertices are skinned with (N, 55) weights. Those on the skin slide along it.
    """
    start = places = vertices_of(tresses)
    counts = np.cumsum([0, *(tress.points[..., 0].size for tress in tresses)])
    faces = np.vstack(
        [
            grid_faces(len(tress.points), tress.points.shape[1], tress.is_closed) + first
            for tress, first in zip(tresses, counts, strict=False)
        ],
        dtype=np.int32,
    )
    axes, heights, moves = picture.axes(weights), skull.heights(start), np.zeros_like(start)
    is_tied = np.repeat([each.name in ("bun", "tail") for each in tresses], np.diff(counts))
    may_hang = is_tied | (not style.is_tight)
    stiffness, strained = (
        _STIFFNESS_ROWS[style.curls > 0],
        float(smoothstep(*_STRAINS, np.array(picture.strain))),
    )
    limits = _limits(start, heights, may_hang, style, strained)[:, None]
    is_lock = np.repeat([each.side > 0 for each in tresses], np.diff(counts))
    limits[is_lock] = limits[is_lock].clip(max=_LOCK_PLAY_METRES)
    for width in _WIDTHS_METRES:
        cells = picture.cells(places, weights)
        edges, normals, misses = _matches(picture, cells, faces, style.play)
        scale = np.array([CELL_METRES, CELL_METRES, _DEPTH_SHARE]) / width
        system = _kernel(edges * scale, edges * scale) * (normals @ normals.T)
        gains = np.linalg.solve(system + _NOISE * np.eye(len(edges)), misses - inset)
        steps = _kernel(cells * scale, edges * scale) @ (gains[:, None] * normals)
        moves += np.einsum("ni,nij->nj", steps, axes[:, :2])
        moves *= limits / np.linalg.norm(moves, axis=1, keepdims=True).clip(limits)
        for tress, own in zip(tresses, np.split(moves, counts[1:-1]), strict=True):
            strands = own.reshape(tress.points.shape)
            across = _LOCK_COLUMNS * (tress.side > 0)  # a lock moves as one
            strands[:] = gaussian_filter(
                strands, (stiffness, across, 0), mode=("nearest", "wrap", "wrap")
            )
        places = _off_skull(_off_face(start + moves, skull), heights, skull)
    kept = float(np.interp(strained, (0, 1), _LOPSIDED))
    moves[~is_lock] = _evened(start[~is_lock], moves[~is_lock], kept)
    under = moves[~is_lock][cKDTree(start[~is_lock]).query(start[is_lock])[1]]
    moves[is_lock] = mix(moves[is_lock], under, smoothstep(-0.12, -0.02, start[is_lock, 1]))
    places = _off_skull(_off_face(start + moves, skull), heights, skull)
    if not style.curls:  # which are lumpy by nature
        places[~is_tied] = _without_lumps(places[~is_tied], heights[~is_tied], skull)
    return [
        replace(tress, points=points.reshape(tress.points.shape))
        for tress, points in zip(tresses, np.split(places, counts[1:-1]), strict=True)
    ]


def _limits(
    places: Array, heights: Array, may_hang: Array, style: Style, strained: float
) -> Array:
    """(N,) metres that places may move.

    On the scalp it goes with the hair's thickness, so a shadow or a tiara makes no lump. Hair that
    hangs from a tilted or turned head would be lopsided at rest, so it moves less.
    """
    most = style.most_toward(unit(places))
    on_scalp = np.minimum(0.5 * heights, most - heights).clip(0)
    on_scalp += _ROOT_PLAY_METRES * most / style.most
    hanging = style.play * (1 - 0.65 * strained)
    return on_scalp + may_hang * smoothstep(0.04, -0.09, places[:, 1]) * (hanging - on_scalp)


def _evened(places: Array, moves: Array, kept: float) -> Array:
    """(N, 3) moves with only a share of their difference from their mirror image.

    A tilted or turned head lets hair fall to one side, where it would stay in every pose.
    """
    nearest = cKDTree(places).query(places * (-1, 1, 1), 4)[1]
    even = (moves + moves[nearest].mean(1) * (-1, 1, 1)) / 2
    return even + kept * (moves - even)


def _without_lumps(places: Array, before: Array, skull: Skull) -> Array:
    """Lower hair on the head that has swollen far more than that round it, on both sides.

    What the parser adds to an outline is a shadow, a hand or the background. `before` are heights.
    """
    heights, rays = skull.heights(places), unit(np.abs(places) * (1, 0, 0) + places * (0, 1, 1))
    is_outer = before > _LUMP_METRES
    few = np.flatnonzero(is_outer & (places[:, 1] > -0.03))[::8]
    weights = np.exp((rays @ rays[few].T - 1) / _LUMP_WIDTH) * before[few]
    swelling = weights @ heights[few] / (weights @ before[few] + 1e-12)
    excess = is_outer * (heights - swelling * before - _LUMP_METRES).clip(0)
    return skull.surface(places, heights - excess * smoothstep(-0.06, 0.02, places[:, 1]))


def _matches(picture: HairPicture, cells: Array, faces: Array, play: float) -> tuple[Array, ...]:
    """(K, 3) cells on the mesh's outline, its (K, 2) normals, and (K,) metres to the photo's."""
    depth = picture.draw(cells, faces).depth
    is_shown = depth < picture.occluders
    beside = cv2.erode(np.where(is_shown, np.float32(1e9), picture.occluders), _NEIGHBOURS)
    is_edge = is_shown & (cv2.erode(is_shown.view(np.uint8), _NEIGHBOURS) == 0)
    is_edge &= (beside > depth - _CONTACT_METRES) & (picture.classes != UNLABELLED)
    rows, columns = is_edge.nonzero()
    few = np.random.default_rng(0).permutation(len(rows))[:_MOST_MATCHES]
    rows, columns = rows[few], columns[few]
    soft = cv2.blur(is_shown.astype(np.float32), (3, 3))
    slopes = [cv2.Sobel(soft, -1, *order)[rows, columns] for order in ((1, 0), (0, 1))]
    normals, edges = -unit(np.column_stack(slopes)), np.column_stack([columns, rows]) + 0.5

    # An edge on hair goes out to the hair's end, and any other goes in to its start.
    is_short = picture.classes[rows, columns, None] == Label.HAIR
    steps = np.where(is_short, 1, -1) * np.arange(1, round(play / CELL_METRES) + 2)
    along = picture.under(edges[:, None] + steps[..., None] * normals[:, None])
    goes_on = (picture.classes[along] == Label.HAIR) == is_short
    is_clear = (is_shown[along] != is_short) | (np.abs(steps) < 2)
    goes_on &= is_clear & (picture.classes[along] != UNLABELLED)
    counts = goes_on.cumprod(1).sum(1)
    # Where the way ends at another edge of the mesh, that one comes half of it.
    meets = ~np.take_along_axis(is_clear, counts.clip(max=steps.shape[1] - 1)[:, None], 1)[:, 0]
    misses = CELL_METRES * np.where(is_short[:, 0], counts, -counts - 1) * (1 - 0.5 * meets)
    return np.column_stack([edges, depth[rows, columns]]), normals, misses


def _kernel(first: Array, second: Array) -> Array:
    return np.exp(-0.5 * cdist(first, second, "sqeuclidean").astype(np.float32))


def _off_face(places: Array, skull: Skull) -> Array:
    """Move what covers the eyes, the nose or the mouth to the side or up, whichever is nearer."""
    (x, y, z), (half, top) = places.T / skull.size, _FACE_METRES
    aside = half * (1 - 0.3 * smoothstep(-0.02, -0.1, y)) - np.abs(x)
    is_on_face = (aside > 0) & (y < top) & (y > -0.14) & (z > 0.04)
    ways = np.where(aside < top - y, [np.sign(x) * aside, 0 * y, 0 * z], [0 * x, top - y, 0 * z])
    return places + skull.size * (is_on_face * ways).T


def _off_skull(places: Array, before: Array, skull: Skull) -> Array:
    """Keep roots on the skin, and the rest above it in the order of their (N,) heights before."""
    least = np.minimum(before, LEAST_METRES + 0.15 * before)
    heights = np.maximum(skull.heights(places), least)
    return skull.surface(places, before + (heights - before) * smoothstep(0, 0.006, before))
