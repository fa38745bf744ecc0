"""Procedural clothes with something round the neck: a shirt's collar, or a hood that is down."""

from dataclasses import replace

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.meshes import grid_faces

from ..body.anatomy import WRIST_REACH, mean_skin
from ..common.geometry import rounded_hull, tube
from ..common.rng import Rng
from .shapes import Design, Mesh, joined
from .tailoring import bodice, coat, draw_sleeve, sweater


def shirt(rng: Rng) -> Design:
    """A shirt or a polo, buttoned to the neck or open."""
    neckline = rng.choice([0.0, rng.uniform(0.04, 0.12)], [2, 3])
    sleeve = draw_sleeve(rng) or WRIST_REACH - 0.02
    body = bodice(rng.uniform(-0.07, 0.04), sleeve, neckline, True)
    return Design(joined(body, _collar(rng, 0.08 + 5 * neckline)), collar="shirt")


def hoodie(rng: Rng) -> Design:
    plain, hood = sweater(rng), _hood(rng, rng.uniform(0.018, 0.03), 0)
    return replace(plain, mesh=joined(plain.mesh, hood), collar="hood")


def parka(rng: Rng) -> Design:
    plain, hood = coat(rng), _hood(rng, rng.uniform(0.028, 0.045), rng.uniform(0.3, 0.7))
    return replace(plain, mesh=joined(plain.mesh, hood), collar="hood")


def _over_skin(points: Array, metres: float | Array) -> Array:
    """Move (N, 3) points to a height over the skin nearest to them."""
    skin = mean_skin()
    indices, shares = skin.nearest.blend(points, 8)
    lifted = skin.vertices[indices] + skin.normals[indices] * np.reshape(metres, (-1, 1, 1))
    return np.einsum("nk,nkc->nc", shares, lifted)


def _round_neck(around: Array, radii: float | Array) -> Array:
    """(N, 3) points of a ring that slopes as the neck's base does. Angles start in front."""
    x, z = radii * np.sin(around), 0.025 + radii * np.cos(around)
    return np.column_stack([x, 0.535 - 0.035 * np.cos(around), z])


def _collar(rng: Rng, gap: float) -> Mesh:
    """A stand, and a leaf that falls from it to two points, `gap` radians from the middle."""
    turn = np.linspace(-1, 1, 41)
    front = smoothstep(0.6, 1, np.abs(turn))
    height, point, spread = (
        rng.uniform(0.022, 0.035),
        rng.uniform(0.02, 0.05),
        rng.uniform(0.2, 0.5),
    )
    base = _round_neck(np.pi + turn * (np.pi - gap), 0.06)
    fold = _over_skin(base + np.outer(height * (1 - 0.6 * front), (0, 1, 0)), 0.008)
    edge = _round_neck(np.pi + turn * (np.pi - gap - spread), 0.085)
    edge = _over_skin(edge - np.outer(0.01 + point * front, (0, 1, 0)), 0.024)
    rows = [_over_skin(base, 0.003), *np.linspace(fold, edge, 4)]
    return np.concatenate(rows), grid_faces(len(rows), len(turn))


def _hood(rng: Rng, thickness: float, gap: float) -> Mesh:
    """A roll that thickens toward the nape, and a pouch between the shoulder blades."""
    around = np.linspace(gap, 2 * np.pi - gap, 25)
    radii = thickness * (0.35 + 0.65 * np.sin(around / 2)) * (1 + 0.1 * np.sin(7 * around))
    path = _round_neck(around, 0.072 + radii + 0.015 * np.cos(around))
    path[:, 1] += 0.9 * radii - 0.04 * np.cos(around / 2) ** 4
    radii[[0, -1]] = 0.001
    width, tip = rng.uniform(0.05, 0.09), rng.uniform(0.36, 0.44)
    corners = np.array([(width, 0.52, -0.08), (-width, 0.52, -0.08), (0, tip, -0.11)])
    return joined(tube(path, radii, (0, 1, 0)), rounded_hull(corners, 0.07, 12))
