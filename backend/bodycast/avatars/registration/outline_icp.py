"""Articulated, non-rigid ICP in the image: moving a dressed body until its outline is the mask's.

Each photo has its own pose. The surfaces' offsets, which all photos share, are a Gaussian process:
smooth, and nearly alike on the left and the right, so that they suit any other pose too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.linalg import block_diag, solve
from scipy.spatial.distance import cdist

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, pose_body, skin
from bodycast_core.body.skeleton import BODY_JOINT_COUNT, JOINT, SIDES
from bodycast_core.geometry.rotations import unit
from bodycast_core.records.parsing import Label

from ...geometry.distance_transforms import metres_from, nearest_inside
from ...geometry.raster import Raster, rasterize_mesh
from .depth_maps import DepthMaps
from .icp import blended_rotations, model_rows, turned, vertices_at
from .stance import Stance

_STEPS = 2
_PIXEL_METRES = 0.004
_SPACING_METRES = 0.028  # between samples of an outline
_NOISE_METRES, _OUTLIER_METRES = 0.005, (0.02, 0.008)
_RADIANS = {"pelvis": 0.03, "spine1": 0.03, "spine2": 0.03, "spine3": 0.03, "neck": 0.1}
_RADIANS |= {"head": 0.1}
_LIMB_RADIANS = {"hip": 0.08, "knee": 0.1, "ankle": 0.25, "collar": 0.05, "shoulder": 0.08}
_LIMB_RADIANS |= {"elbow": 0.12, "wrist": 0.15}
_MOVE_METRES = 0.02
_FOOT_METRES, _RAY_METRES = 0.007, 0.0003  # by which a foot may leave its level, a head its rays
_DEPTH_METRES = 0.01
_LIMB_JOINTS = [f"{s}_{name}" for s in SIDES for name in ("knee", "ankle", "elbow", "wrist")]
_NO_OUTLINE = (Label.HAIR, Label.HAT, Label.BAG)
_ALIKE_METRES = np.array([0.11, 0.11, 0.18])  # offsets that are nearer are much the same
_SYMMETRY = 0.9  # the correlation of the left with the right
_HAND_METRES = 0.03  # from the parsing's skin
_BEFORE_METRES = 0.015  # a bare limb that is so far before the clothes has an outline on them


@dataclass(frozen=True, eq=False)
class Surface:
    """N skinned vertices in the bind pose, which may move along their directions."""

    vertices: Array  # (N, 3)
    faces: Array  # (F, 3)
    weights: Array  # (N, 55)
    directions: Array  # (N, 3)
    places: Array  # (N, 3) on the standard body
    labels: tuple[Label, ...]  # the classes that show it
    spreads: Array  # (N,) metres: the prior's, of its own offsets
    body_spreads: Array  # (N,) the same of the body under it, which takes it along
    unevenness: Array  # (N,) the most metres by which a side leaves the mean of both


@dataclass(frozen=True, eq=False)
class _Samples:
    """M points of an outline. Moving their vertices outward by the gaps would meet the mask's."""

    vertices: Array  # (M,) among those of all the surfaces
    cosines: Array  # (M,) between a vertex's direction and the outline's normal
    gaps: Array  # (M,) metres
    noise: Array  # (M, M) their covariance, but for the offsets


def fit_outlines(
    model: BodyModel, surfaces: Sequence[Surface], stances: Sequence[Stance]
) -> tuple[list[Stance], list[Array]]:
    """Refine each pose. Also find each surface's (N,) offsets, beyond those of the body under it.

    The first surface is the model's. The head stays where each photo has it.
    """
    dressed, stride = _Dressed.of(model, surfaces), -(-len(stances) // 3)
    refined, samples = [], []
    for stance in stances:
        if not stance.is_close_up:
            stance, found = _fit_pose(dressed, stance, stride)
            samples.append(found)
        refined.append(stance)
    vertices, cosines, gaps = (
        np.concatenate([getattr(each, name) for each in samples])
        for name in ("vertices", "cosines", "gaps")
    )
    covariance = dressed.covariance(vertices, cosines) + block_diag(*(s.noise for s in samples))
    pulls = cosines * solve(covariance, gaps, assume_a="pos")
    places, body = dressed.places[vertices], surfaces[0]
    of_body, of_own = (pulls * each[vertices] for each in (dressed.body_spreads, dressed.spreads))
    offsets = [_predicted(body.places, body.body_spreads, places, of_body, body.unevenness)]
    for index, each in enumerate(surfaces[1:], 1):
        own = of_own * (dressed.owners[vertices] == index)
        offsets.append(_predicted(each.places, each.spreads, places, own, each.unevenness))
    return refined, offsets


@dataclass(frozen=True, eq=False)
class _Dressed:
    """All the surfaces as one mesh."""

    model: BodyModel  # the body's alone
    vertices: Array
    faces: Array
    weights: Array
    directions: Array
    places: Array
    spreads: Array
    body_spreads: Array
    owners: Array  # (N,) each vertex's surface
    is_shown_by: Array  # (surfaces, classes) bool

    @staticmethod
    def of(model: BodyModel, surfaces: Sequence[Surface]) -> "_Dressed":
        counts = [len(each.vertices) for each in surfaces]
        starts = np.cumsum(counts) - counts
        names = "vertices", "weights", "directions", "places", "spreads", "body_spreads"
        return _Dressed(
            model,
            **{name: np.concatenate([getattr(s, name) for s in surfaces]) for name in names},
            faces=np.vstack(
                [s.faces + k for s, k in zip(surfaces, starts, strict=True)], dtype=np.int32
            ),
            owners=np.arange(len(surfaces)).repeat(counts),
            is_shown_by=np.array([np.isin(list(Label), each.labels) for each in surfaces]),
        )

    def covariance(self, vertices: Array, cosines: Array) -> Array:
        """(M, M) of the gaps that the offsets leave at samples."""
        places, owners = self.places[vertices], self.owners[vertices]
        own, shared = (cosines * each[vertices] for each in (self.spreads, self.body_spreads))
        scales = np.outer(own, own) * (owners[:, None] == owners) + np.outer(shared, shared)
        near, mirrored = _likenesses(places, places)
        return scales * (near + _SYMMETRY * mirrored)


def _likenesses(places: Array, others: Array) -> list[Array]:
    """(N, M) squared-exponential kernels between places and others, and their mirror images."""
    both = (others * (side, 1, 1) / _ALIKE_METRES for side in (1, -1))
    return [np.exp(-0.5 * cdist(places / _ALIKE_METRES, each, "sqeuclidean")) for each in both]


def _predicted(
    places: Array, spreads: Array, others: Array, pulls: Array, unevenness: Array
) -> Array:
    """(N,) the process's mean, from the (M,) pulls of samples at other places."""
    offsets, is_free = np.zeros(len(places)), spreads > 0
    both = _likenesses(places[is_free], others[pulls != 0])
    near, mirrored = (spreads[is_free] * (each @ pulls[pulls != 0]) / 2 for each in both)
    uneven = ((1 - _SYMMETRY) * (near - mirrored)).clip(-unevenness[is_free], unevenness[is_free])
    offsets[is_free] = (1 + _SYMMETRY) * (near + mirrored) + uneven
    return offsets


def _fit_pose(dressed: _Dressed, stance: Stance, stride: int) -> tuple[Stance, _Samples]:
    """Gauss-Newton steps on the turns and the place, with the offsets marginalized out."""
    scan, params, body, model = stance.scan, stance.params, stance.body, dressed.model
    outlines, skinned = _Outlines.of(scan), replace(model, weights=dressed.weights)
    held, ways, slack = _held(stance)
    start = skin(
        dressed.vertices[held], model.weights[held], body.bone_rotations, body.bone_offsets
    )
    variances = np.zeros((BODY_JOINT_COUNT + 1, 3))
    limbs = {f"{side}_{name}": each for name, each in _LIMB_RADIANS.items() for side in SIDES}
    for name, radians in (_RADIANS | limbs).items():
        variances[JOINT[name]] = radians**2
    variances[-1] = _MOVE_METRES**2
    total = np.zeros(variances.size)
    for _ in range(_STEPS):
        posed = skin(dressed.vertices, dressed.weights, body.bone_rotations, body.bone_offsets)
        vertices, normals, gaps, classes = outlines.matches(dressed, posed, stride)
        turns = blended_rotations(dressed.weights[vertices], body)
        cosines = np.einsum("na,nab,nb->n", normals, turns, dressed.directions[vertices])
        # An outline beyond the surface's is another thing's, unless it has the surface's class.
        is_own = dressed.is_shown_by[dressed.owners[vertices], classes] | (gaps < 0)
        is_hem = (dressed.spreads[vertices] > 0) & (cosines < 0.3)
        least = np.append(_NOISE_METRES**2 * np.where(is_own, 1, 9) + is_hem, slack**2)
        misses = np.pad(gaps, (0, len(held)))
        gaps = np.append(gaps, ((start - posed[held]) * ways).sum(1))
        vertices, normals = np.append(vertices, held), np.vstack([normals, ways])
        cosines = np.pad(cosines * is_own, (0, len(held)))
        bound = replace(body, bind_vertices=dressed.vertices)
        rows = np.hstack([model_rows(skinned, bound, vertices, normals), normals])
        spread, gaps = variances.reshape(-1, 1) * rows.T, gaps + rows @ total
        of_pose, of_offsets = rows @ spread, dressed.covariance(vertices, cosines)
        for scale in _OUTLIER_METRES:  # a Cauchy loss, by reweighting
            errors = least * (1 + (misses / scale) ** 2)
            noise = of_pose + np.diag(errors)
            pulls = solve(noise + of_offsets, gaps, assume_a="pos")
            misses = errors * pulls * (misses != 0)
        found = spread @ pulls
        step, total = found - total, found
        params = turned(model, params, body, step[:-3])
        params = replace(params, translation=params.translation + step[-3:])
        body = pose_body(model, params)
    return replace(stance, params=params, body=body), _Samples(vertices, cosines, gaps, noise)


def _held(stance: Stance) -> tuple[Array, Array, Array]:
    """Vertices that stay, the (N, 3) directions in which they do, and how many metres they give.

    The heels and the toes keep their levels, and the user's pins and five far corners of the
    head their rays. The limbs keep their depths, which an outline hardly shows.
    """
    body, scan = stance.body, stance.scan
    x, y, z = body.bind_vertices.T
    soles = [(y + k * z + 9 * (side * x < 0)).argmin() for side in (1, -1) for k in (0.7, -0.7)]
    on_head = np.where(y > body.bind_joints[JOINT["head"], 1], 0, -9)
    fixed = [(on_head + each).argmax() for each in (x, -x, y, z, -z)]
    fixed += list(vertices_at(body, stance.view.pinned))
    limbs, rays = vertices_at(body, _LIMB_JOINTS), scan.rays_to(body.vertices[fixed])
    across = unit(np.cross(rays, scan.rotation[1]))
    ways = [np.eye(3)[[1] * len(soles)], across, np.cross(rays, across)]
    ways.append(scan.rays_to(body.vertices[limbs]))
    counts = len(soles), 2 * len(fixed), len(limbs)
    slack = np.repeat([_FOOT_METRES, _RAY_METRES, _DEPTH_METRES], counts)
    return np.array([*soles, *fixed, *fixed, *limbs]), np.vstack(ways), slack


@dataclass(frozen=True, eq=False)
class _Outlines:
    """A scan's mask and its bare skin as (H, W) signed distances, a few millimetres a pixel."""

    scan: DepthMaps
    intrinsics: Array
    pixel_metres: float
    person: Array
    skin: Array
    classes: Array  # of the nearest pixel of the person

    @staticmethod
    def of(scan: DepthMaps) -> "_Outlines":
        step = max(round(_PIXEL_METRES / scan.pixel_metres), 1)
        few, metres = np.s_[step // 2 :: step, step // 2 :: step], step * scan.pixel_metres
        mask, classes = scan.mask[few], scan.classes[few]
        is_skin = (classes == Label.SKIN) | (classes == Label.GLOVES)
        return _Outlines(
            scan,
            np.diag([1 / step, 1 / step, 1]) @ scan.intrinsics,
            metres,
            _signed_distances(mask, metres),
            _signed_distances(is_skin, metres),
            np.where(classes == Label.BAG, classes, classes.ravel()[nearest_inside(mask)[1]]),
        )

    def matches(self, dressed: _Dressed, posed: Array, stride: int) -> tuple[Array, ...]:
        """Samples of a posed mesh's outlines: their vertices, normals, gaps and classes."""
        size = self.person.shape[1], self.person.shape[0]
        raster = rasterize_mesh(self.scan.to_camera(posed), dressed.faces, self.intrinsics, size)
        corners = dressed.faces[:, 0]
        is_skin = raster.covered & (dressed.owners[corners] == 0)[raster.face]
        counts = ~np.isin(self.classes, _NO_OUTLINE)
        # A hand that is far from any skin is in a pocket.
        is_hand = counts & (np.abs(self.skin) < _HAND_METRES) & _before_others(raster, is_skin)
        found = [
            self._edge(raster.covered, self.person, counts, stride),
            self._edge(is_skin, self.skin, is_hand, stride),
        ]
        pixels, normals, gaps = (np.concatenate(each) for each in zip(*found, strict=True))
        classes = self.classes.ravel()[pixels]
        classes[len(found[0][0]) :] = Label.SKIN
        return (
            corners[raster.face.ravel()[pixels]],
            normals @ self.scan.rotation[:2],
            gaps,
            classes,
        )

    def _edge(self, region: Array, true: Array, counts: Array, stride: int) -> tuple[Array, ...]:
        """Flat indices of some of a region's edge pixels, their (M, 2) normals, and their gaps."""
        is_inner = cv2.erode(region.view(np.uint8), cv2.getStructuringElement(1, (3, 3)))
        is_edge = region & counts & (is_inner == 0)
        is_edge[[0, -1]] = is_edge[:, [0, -1]] = False
        pixels, width = np.flatnonzero(is_edge), region.shape[1]
        own = -cv2.blur(region.astype(np.float32), (5, 5))
        normals, others = (
            unit(np.column_stack([d.take(pixels + k) - d.take(pixels - k) for k in (1, width)]))
            for d in (own, cv2.blur(true, (5, 5)))
        )
        agrees = (normals * others).sum(1) > 0.5
        pixels, normals = pixels[agrees], normals[agrees]
        # Pixels that share a cell and a side are one sample.
        side = stride * _SPACING_METRES / self.pixel_metres
        rows, columns = np.divmod(pixels, width)
        cells = (rows // side * width + columns // side) * 2 + (normals[:, 0] > 0)
        _, cell, sizes = np.unique(cells, return_inverse=True, return_counts=True)
        gaps = np.bincount(cell, -true.take(pixels)) / sizes - self.pixel_metres / 2
        middles = np.argsort(cell, kind="stable")[sizes.cumsum() - (sizes + 1) // 2]
        return pixels[middles][sizes > 1], normals[middles][sizes > 1], gaps[sizes > 1]


def _before_others(raster: Raster, region: Array) -> Array:
    """(H, W) where a region is well before another surface beside it."""
    others = np.where(raster.covered & ~region, raster.depth, 0)
    return cv2.dilate(others, np.ones((3, 3), np.uint8)) > raster.depth + _BEFORE_METRES


def _signed_distances(region: Array, pixel_metres: float) -> Array:
    """(H, W) metres outside a region's outline."""
    distances = metres_from(region, pixel_metres) - metres_from(~region, pixel_metres)
    return distances - np.sign(distances) * pixel_metres / 2
