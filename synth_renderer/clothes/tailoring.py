"""Procedural clothes, cut from the mean body's skin."""

from functools import cache

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.clipping import boundary_of
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.meshes import grid_faces, vertex_normals

from ..body.anatomy import (
    ANKLE,
    BUST,
    CROTCH,
    ELBOW_REACH,
    KNEE,
    WRIST_REACH,
    arm_reach,
    mean_skin,
    nipple_distances,
    smooth_chested,
)
from ..common.geometry import diffuse, neighbour_table
from ..common.rng import Rng
from .shapes import Design, Mesh, clipped

HIP_LINE = 0.04  # skirts and coat tails leave the skin here


def vest() -> Design:
    return Design(bodice(hem=0.2, sleeve=0.0, neckline=0.05, v_neck=False))


def shorts() -> Design:
    return Design(_legs(waist=0.07, hem=CROTCH - 0.06))


def tee(rng: Rng) -> Design:
    hem = rng.uniform(0.14, 0.22) if rng.chance(0.1) else rng.uniform(-0.07, 0.04)
    neckline = -0.035 if rng.chance(0.15) else rng.peaked(0, 0.13)
    return Design(bodice(hem, draw_sleeve(rng), neckline, rng.chance(0.35)))


def sweater(rng: Rng) -> Design:
    """A thick, long-sleeved top, which bulk alone must not make a jacket."""
    return Design(_loose(rng, rng.uniform(-0.14, 0.03), 0.05), follows="skirt")


def loose_dress(rng: Rng) -> Design:
    return Design(_loose(rng, _skirt_hem(rng), rng.peaked(0, 0.6)), follows="skirt")


def _loose(rng: Rng, hem: float, flare: float) -> Mesh:
    sleeve = rng.choice([WRIST_REACH - 0.01, ELBOW_REACH + rng.uniform(0, 0.12)], [3, 1])
    neckline = rng.choice([-0.04, rng.peaked(0, 0.08)], [1, 2])
    vertices, faces = _lengthened(bodice(HIP_LINE, sleeve, neckline, False), hem, flare)
    outward = diffuse(vertex_normals(vertices, faces), neighbour_table(faces, len(vertices)), 6)
    return vertices + outward * rng.uniform(0.006, 0.02), faces


def trousers(rng: Rng) -> Design:
    short = rng.uniform(KNEE - 0.05, CROTCH - 0.04)
    hem = rng.choice(
        [ANKLE + rng.uniform(-0.02, 0.05), rng.uniform(-0.75, -0.6), short], [5, 1.5, 3]
    )
    return Design(_legs(rng.uniform(0.06, 0.17), hem))


def skirt(rng: Rng) -> Design:
    return _skirt(rng, _skirt_hem(rng), rng.peaked(0, 0.9, peak=0.2))


def pencil_skirt(rng: Rng) -> Design:
    return _skirt(rng, rng.uniform(-0.55, -0.2), rng.uniform(-0.2, -0.08))


def dress(rng: Rng) -> Design:
    flare = rng.peaked(-0.2, 0.9, peak=0.1)
    return Design(_lengthened(_dress_bodice(rng, 0.12), _skirt_hem(rng), flare), follows="skirt")


def gown(rng: Rng) -> Design:
    hem, flare = rng.uniform(-0.92, -0.84), rng.uniform(0, 0.9)
    return Design(_lengthened(_dress_bodice(rng, 0.5), hem, flare), follows="skirt")


def coat(rng: Rng) -> Design:
    """A waistcoat, a jacket or a long coat: open, or closed up to a collar or a deep V."""
    sleeve = rng.choice([0, ELBOW_REACH + 0.1, WRIST_REACH - rng.uniform(0, 0.03)], [1, 1, 14])
    is_open = rng.chance(0.72)
    neckline = -0.03 if is_open else rng.choice([-0.04, rng.uniform(0.1, 0.3)], [1, 4])
    hem = rng.choice(
        [rng.uniform(0.06, 0.13), rng.uniform(-0.17, -0.02), rng.uniform(-0.6, -0.2)], [1, 3, 3]
    )
    mesh = bodice(max(hem, HIP_LINE), sleeve, neckline, True)
    if hem < HIP_LINE:
        mesh = _lengthened(mesh, hem, rng.uniform(0.05, 0.3))
    return Design(_opened(rng, mesh) if is_open else mesh, follows="skirt")


def cape(rng: Rng) -> Design:
    """Cloth that falls from the shoulders, outside the upper arms."""
    around = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    directions = np.column_stack([np.sin(around), 0 * around, np.cos(around)])
    skin = mean_skin()
    points = skin.vertices[(np.abs(skin.vertices[:, 0]) < 0.22) & (skin.head < 0.3)]
    flare, rings = rng.uniform(0.03, 0.15), []
    for y in np.arange(0.55, rng.uniform(-0.35, 0.1), -0.02):
        above = points[points[:, 1] > max(y - 0.008, BUST - 0.05)]
        reach = (directions @ above.T).max(1, keepdims=True) + 0.012 + flare * max(BUST - y, 0)
        rings.append(directions * reach + (0, y, 0))
    mesh = np.concatenate(rings), grid_faces(len(rings), len(around), closed=True)
    return Design(_opened(rng, mesh) if rng.chance(0.6) else mesh, "cape", "trunk")


def _opened(rng: Rng, mesh: Mesh) -> Mesh:
    x, y, z = mesh[0].T
    gap = rng.uniform(0.02, 0.1) + rng.uniform(0, 0.15) * np.abs(y - 0.2)
    return clipped(mesh, np.minimum(gap - np.abs(x), z - 0.02))


def _skirt_hem(rng: Rng) -> float:
    return rng.choice([rng.uniform(-0.42, -0.19), rng.uniform(-0.82, -0.42)], [3, 2])


def _skirt(rng: Rng, hem: float, flare: float) -> Design:
    skin = mean_skin()
    y = skin.vertices[:, 1]
    band = cut_skin(y - rng.uniform(0.1, 0.2), skin.arm - 0.5, HIP_LINE - y)
    return Design(_lengthened(band, hem, flare), follows="skirt")


def _dress_bodice(rng: Rng, strapless: float) -> Mesh:
    if not rng.chance(strapless):
        return bodice(HIP_LINE, draw_sleeve(rng), rng.peaked(0, 0.12), rng.chance(0.4))
    skin = mean_skin()
    _, y, z = skin.vertices.T
    return cut_skin(y - BUST - 0.025 - 0.25 * z, skin.arm - 0.3, HIP_LINE - y)


def draw_sleeve(rng: Rng) -> float:
    """How far it reaches from the shoulder joint; 0 for none."""
    short, half = rng.uniform(0.12, 0.2), ELBOW_REACH + rng.uniform(0.02, 0.12)
    return rng.choice([0.0, short, half, WRIST_REACH - rng.uniform(0.01, 0.04)], [2, 3, 1.5, 4])


def bodice(hem: float, sleeve: float, neckline: float, v_neck: bool) -> Mesh:
    """`neckline` is how far the neck dips in front; below 0 it is a raised collar."""
    skin = mean_skin()
    x, y, z = skin.vertices.T
    across = np.abs(x) / (0.075 + 0.2 * max(neckline, 0))
    dip = (1 - across if v_neck else 1 - across**2).clip(0) * smoothstep(-0.01, 0.05, z)
    collar = 0.525 - 0.33 * z + 0.2 * np.abs(x) - min(neckline, 0)
    fields = [y - collar + max(neckline, 0) * dip, skin.head - 0.5]
    fields.append(np.where(skin.arm > 0.5, -1, hem - y))
    if sleeve:
        fields.append(np.where(skin.arm > 0.5, arm_reach(skin.vertices) - sleeve, -1))
    else:
        armhole = np.abs(x) - 0.135 - 0.09 * smoothstep(0.4, 0.28, y)
        fields.append(np.maximum(np.where(y > 0.28, armhole, -1), skin.arm - 0.6))
    return cut_skin(*fields)


def _legs(waist: float, hem: float) -> Mesh:
    skin = mean_skin()
    _, y, z = skin.vertices.T
    return cut_skin(y - waist + 0.12 * z, hem - y, skin.arm - 0.5)


def cut_skin(*fields: Array) -> Mesh:
    """The skin where every field is negative, with its small features ironed out."""
    return clipped(_ironed_skin(), *fields)


@cache
def _ironed_skin() -> Mesh:
    skin = mean_skin()
    vertices, merged = smooth_chested(skin.vertices), np.arange(len(skin.vertices))
    for side in (1, -1):  # the dense rings of a nipple would leave a mark on smoothed cloth
        rings = np.flatnonzero((nipple_distances() < 0.019) & (side * vertices[:, 0] > 0))
        merged[rings] = rings[nipple_distances()[rings].argmin()]
    faces = merged[skin.faces]
    faces = faces[(faces != np.roll(faces, 1, 1)).all(1)]
    neighbours = neighbour_table(faces, len(vertices))
    for _ in range(12):  # Taubin's smoothing, which does not shrink
        for step in (0.9, -0.93):
            vertices = vertices + step * (diffuse(vertices, neighbours) - vertices)
    return vertices, faces


def _lengthened(mesh: Mesh, hem: float, flare: float) -> Mesh:
    """Carry the edge at the hip line down around both legs, which stand apart in the A-pose."""
    vertices, faces = mesh
    edges = boundary_of(faces)[0]
    at_hips = (np.abs(vertices[:, 1] - HIP_LINE) < 0.015) & (np.abs(vertices[:, 0]) < 0.3)
    ring, edges = np.unique(edges[at_hips[edges].all(1)].ravel(), return_inverse=True)
    start, end = edges.reshape(-1, 2).T
    centre = vertices[ring].mean(0)
    spokes = (vertices[ring] - centre) * (1, 0, 1)
    angles = np.arctan2(spokes[:, 0], spokes[:, 2])
    # Lower down the outline becomes convex, and evenly divided.
    even = (np.argsort(np.argsort(angles)) + 0.5) * 2 * np.pi / len(ring) - np.pi
    directions = np.column_stack([np.sin(even), 0 * even, np.cos(even)])
    skin = mean_skin()
    hips = skin.vertices[(np.abs(skin.vertices[:, 1] - HIP_LINE + 0.05) < 0.05) & (skin.arm < 0.5)]
    outline = directions * (directions @ (hips - centre).T).max(1, keepdims=True)
    all_vertices, all_faces, count = [vertices], [faces], len(vertices)
    for drop in np.linspace(0, HIP_LINE - hem, int((HIP_LINE - hem) / 0.025) + 2)[1:]:
        eased = spokes + (outline - spokes) * np.sin(min(drop / 0.1, 1) * np.pi / 2)
        widening = 1 + max(drop - 0.08, 0) * np.array([0.6 + 1.3 * flare, 0, 0.12 + 1.8 * flare])
        all_vertices.append(centre + eased * widening - (0, drop, 0))
        below = count + np.arange(len(ring))
        all_faces.append(np.column_stack([ring[end], ring[start], below[start]]))
        all_faces.append(np.column_stack([ring[end], below[start], below[end]]))
        ring, count = below, count + len(ring)
    return np.concatenate(all_vertices), np.concatenate(all_faces)
