"""A skirt's own geometry: one tube round both legs, which no offset of the legs could make.

It is fitted to the scan like the body, cut at the hem, and closed from below by a lining. Each
side follows its leg and the middle both, so a stride stretches it and cannot tear it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, PosedBody
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.meshes import grid_faces
from bodycast_core.geometry.rotations import unit

from ...geometry.laplacians import Laplacians
from ..registration.depth_maps import DepthMaps
from ..registration.icp import blended_rotations
from ..registration.offsets import PosedScan, Shell, find_offsets
from ..template.patterns import (
    SKIRT_AZIMUTHS,
    SKIRT_COLUMNS,
    SKIRT_OUTWARD,
    SKIRT_RINGS,
    SKIRT_TOP_METRES,
    lined,
)
from ..template.pieces import Piece
from ..template.regions import BodyRegions
from .hems import between_rings, find_hem

_SPARE_METRES = 0.18  # below the expected hem, in which to look for the true one
_TAPER = 0.08  # at most, before the scan has a say
_HEM_TAPER = 0.12  # and afterwards, as a scan rounds off a skirt's end
_TUCK_METRES = 0.015  # of its top, into the body
_FACES = grid_faces(SKIRT_RINGS, SKIRT_COLUMNS, closed=True)


@dataclass(frozen=True, eq=False)
class Skirt:
    piece: Piece
    hidden: Array  # (V,) from 0 to 1: whether it covers each of the body's vertices
    deep: Array  # (V,) the same, but 0 at the hem, where the legs come out
    by_hem: Array  # (V,) the legs, down to where the photo surely shows them and not the hem


def make_skirt(
    model: BodyModel, regions: BodyRegions, body: PosedBody, scan: DepthMaps, drop: float
) -> Skirt:
    """Fit a skirt's tube round the posed body, to about `drop` metres below its hip joints."""
    drops = drops_below_hips(body)
    longest = drops[regions.trousers].max() - 0.02
    ring_drops = np.linspace(-SKIRT_TOP_METRES, min(drop + _SPARE_METRES, longest), SKIRT_RINGS)
    sources, shares = _followed(regions, body, drops, ring_drops)
    weights = _strongest(shares @ model.weights[sources])
    tube, outward, tight, slack = _hull(regions, body, drops, ring_drops)
    back = np.linalg.inv(blended_rotations(weights, body))
    vertices = np.einsum("nab,nb->na", back, tube - weights @ body.bone_offsets)
    directions = np.einsum("nab,nb->na", back, outward)
    levels = ring_drops.repeat(SKIRT_COLUMNS)
    shell = Shell(
        vertices=vertices,
        faces=_FACES,
        weights=weights,
        directions=directions,
        laplacians=Laplacians.of(tube, _FACES),
        limits=np.stack([-0.01 - slack.ravel(), np.full(len(tube), 0.3)]),
        mirror=np.roll(np.arange(len(tube)).reshape(SKIRT_RINGS, -1)[:, ::-1], 1, 1).ravel(),
        asymmetry_limit=np.interp(levels, (0.1, 0.4), (0.025, 0.08)),
        data_weights=smoothstep(drop, drop - 0.04, levels),
        free=np.ones(len(tube), bool),
        held=np.zeros(len(tube)),
        usual_metres=0.03,
    )
    arms = model.faces[~regions.trousers[model.faces].any(1)]
    offsets = find_offsets(shell, [PosedScan(scan, body, [(body.vertices, arms)])])
    offsets += _hanging(tight + slack + offsets.reshape(tight.shape), ring_drops, drop).ravel()
    fitted = (tube + offsets[:, None] * outward).reshape(*tight.shape, 3)
    hem = find_hem(fitted, float(np.interp(drop, ring_drops, np.arange(SKIRT_RINGS))), scan)
    offsets -= _TUCK_METRES * smoothstep(0.05 - SKIRT_TOP_METRES, -SKIRT_TOP_METRES, levels)
    piece = Piece(
        vertices=_cut(vertices + offsets[:, None] * directions, hem),
        weights=_strongest(_cut(weights, hem)),
        sources=sources,
        shares=_cut(shares, hem),
        outside=_FACES,
    )
    highest, lowest = np.interp((hem.min(), hem.max()), np.arange(SKIRT_RINGS), ring_drops)
    under = regions.trousers * smoothstep(0.06 - SKIRT_TOP_METRES, 0.14 - SKIRT_TOP_METRES, drops)
    return Skirt(
        piece,
        hidden=under * smoothstep(lowest + 0.02, lowest - 0.01, drops),
        deep=under * smoothstep(highest - 0.005, highest - 0.07, drops),
        by_hem=under
        * smoothstep(0, 0.05, drops)
        * smoothstep(lowest + 0.08, lowest + 0.04, drops),
    )


def drops_below_hips(body: PosedBody) -> Array:
    """(V,) how far each vertex is below the hip joints, in the bind pose."""
    return body.bind_joints[JOINT["left_hip"], 1] - body.bind_vertices[:, 1]


def _followed(
    regions: BodyRegions, body: PosedBody, drops: Array, ring_drops: Array
) -> tuple[Array, Array]:
    """The (S,) vertices of the body that the tube follows, and its (N, S) shares in them."""
    feet = (
        drops > body.bind_joints[JOINT["left_hip"], 1] - body.bind_joints[JOINT["left_ankle"], 1]
    )
    sources = np.flatnonzero(regions.trousers & (drops > -SKIRT_TOP_METRES - 0.05) & ~feet)
    x, _, z = (body.bind_vertices[sources] - body.bind_joints[0]).T
    level = np.minimum(ring_drops, drops[sources].max() - 0.12)[:, None] - drops[sources]
    spread = 0.015 + 0.03 * smoothstep(-0.05, 0.15, ring_drops)[:, None]
    near = regions.laplacians.areas[sources] * np.exp(-0.5 * (level / spread) ** 2)
    cosines = np.cos(SKIRT_AZIMUTHS[:, None] - np.arctan2(x, z - 0.02)).astype(np.float32) - 1
    sharpness = np.exp(np.interp(ring_drops, (-0.08, 0.15), np.log([40, 4]))).astype(np.float32)
    shares = near[:, None].astype(np.float32) * np.exp(sharpness[:, None, None] * cosines)
    return sources, (shares / shares.sum(2, keepdims=True)).reshape(-1, len(sources))


def _hull(
    regions: BodyRegions, body: PosedBody, drops: Array, ring_drops: Array
) -> tuple[Array, ...]:
    """A tube that hangs from the posed hips.

    Gives its (N, 3) vertices and directions, the legs' (R, C) radii, and its own beyond those.
    """
    points, drops = body.vertices[regions.trousers], drops[regions.trousers]
    bands = [points[np.abs(drops - level) < 0.025] for level in ring_drops]
    middles = np.array([(band.min(0) + band.max(0)) / 2 for band in bands])
    up = unit(middles[0] - middles[-1])
    front = unit(np.cross(body.bone_rotations[0, :, 0], up))
    outward = SKIRT_OUTWARD @ np.array([np.cross(up, front), up, front])
    straight = np.linspace(middles[0], middles[-1], SKIRT_RINGS)
    middles = straight + gaussian_filter1d(middles - straight, 2, 0, mode="nearest")
    reaches = np.array([((b - m) @ outward.T).max(0) for b, m in zip(bands, middles, strict=True)])
    cosines = (SKIRT_OUTWARD @ SKIRT_OUTWARD.T).clip(1e-3)
    tight = (reaches.clip(0.02)[:, None] / cosines).min(2)
    taper = _TAPER * ring_drops[:, None]
    radii = np.maximum.accumulate(tight + taper) - taper
    radii = gaussian_filter(radii, 1, mode=("nearest", "wrap"))
    tube = middles[:, None] + radii[..., None] * outward
    return tube.reshape(-1, 3), np.tile(outward, (SKIRT_RINGS, 1)), tight, radii - tight


def _hanging(radii: Array, ring_drops: Array, drop: float) -> Array:
    """What to add to (R, C) radii so that the last rings fall, and do not curl in to the legs."""
    taper = _HEM_TAPER * ring_drops[:, None]
    lacking = np.maximum.accumulate(radii + taper) - taper - radii
    near_hem = smoothstep(drop - 0.25, drop - 0.12, ring_drops)[:, None]
    return near_hem * gaussian_filter1d(lacking, 1, 1, mode="wrap")


def _cut(values: Array, hem: Array) -> Array:
    """The tube's (N, K) values, respaced to end at the (C,) hem's rings, and its lining's."""
    grid = values.reshape(SKIRT_RINGS, SKIRT_COLUMNS, -1)
    return lined(between_rings(grid, np.linspace(0, hem, SKIRT_RINGS)))


def _strongest(weights: Array) -> Array:
    """(N, 55) float32 weights with four a vertex. Taking off the fifth keeps them continuous."""
    weights = (weights - np.sort(weights, 1)[:, -5:-4]).clip(0)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)
