"""Procedural hats, head wraps, glasses and scarves."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.meshes import grid_faces, vertex_normals

from ..body.anatomy import BUST, EYES, SKULL_CENTRE, skull
from ..common.geometry import rounded_hull, tube
from ..common.rng import Rng
from .shapes import Design, Mesh, clipped, joined, pair

_AROUND = np.linspace(0, 2 * np.pi, 40, endpoint=False)
_HEAD_RADII = np.array([0.082, 0.0, 0.104])  # across and deep, at a hat's band


def brimmed(rng: Rng) -> Design:
    """Design a brimmed hat, from a trilby to a floppy sun hat."""
    height, brim = rng.uniform(0.085, 0.125), rng.log_uniform(0.03, 0.13)
    droop, wave = rng.uniform(-0.2, 0.5), rng.peaked(0, 0.2)
    top = rng.uniform(0.55, 0.9)
    crown = _lathe([(0.01, height), (0.6 * top, height), (top, 0.85 * height), (1, 0.02), (1, 0)])
    vertices, faces = _lathe([(1, 0)] * 4)
    reach = np.repeat(np.linspace(0, brim, 4), len(_AROUND))
    around = np.tile(_AROUND, 4)
    sag = -reach * (droop + wave * np.sin(rng.integer(2, 5) * around + rng.uniform(0, 7)))
    vertices = vertices + np.column_stack([reach * np.sin(around), sag, reach * np.cos(around)])
    tilt = rng.uniform(-0.05, 0.3)
    band = _lathe([(1.01, rng.uniform(0.015, 0.035)), (1.03, 0.001)])
    return Design(
        _on_head(joined(crown, (vertices, faces)), tilt), "brimmed", "head", _on_head(band, tilt)
    )


def cap(rng: Rng) -> Design:
    height, reach = rng.uniform(0.075, 0.1), rng.uniform(0.05, 0.08)
    dome = _lathe([(np.sin(at), height * np.cos(at)) for at in np.linspace(0.02, np.pi / 2, 7)])
    vertices, faces = _lathe([(1, 0)] * 4)
    around = np.tile(_AROUND, 4)
    out = np.repeat(np.linspace(0, reach, 4), len(_AROUND)) * np.cos(around).clip(0) ** 0.6
    sag = -out * (rng.uniform(0.05, 0.3) + 0.5 * np.sin(around) ** 2)
    vertices = vertices + np.column_stack([0 * out, sag, out])
    peak = clipped((vertices, faces), 0.2 - np.cos(around))
    if rng.chance(0.12):  # worn backward
        peak = peak[0] * (-1, 1, -1), peak[1]
    tilt = rng.uniform(0.05, 0.25)
    return Design(_on_head(dome, tilt), "cap", "head", _on_head(peak, tilt))


def beanie(rng: Rng) -> Design:
    """Close, slouched, or flat as a beret."""
    height, bulge = rng.choice(
        [(rng.uniform(0.1, 0.15), 0), (0.085, rng.uniform(0.2, 0.4))], [3, 1]
    )
    profile = [
        (np.sin(at) ** 0.7 * (1 + bulge * np.sin(2 * at)), height * np.cos(at) - 0.01)
        for at in np.linspace(0.01, np.pi / 2, 9)
    ]
    parts = [_lathe(profile)]
    if rng.chance(0.5):
        parts.append(_lathe([(0.95, 0.045), (1.06, 0.04), (1.08, -0.01), (1, -0.012)]))
    if rng.chance(0.25):
        parts.append(rounded_hull(np.array([(0, height + 0.015, 0)]), 0.06, 8))
    return Design(_on_head(joined(*parts), rng.uniform(0.2, 0.45)), "beanie", "head")


def wrap(rng: Rng) -> Design:
    """A turban or a head tie, with ridges where the cloth is wound."""
    knot = SKULL_CENTRE + rng.numpy.uniform((-0.03, 0.06, -0.1), (0.03, 0.15, 0.03))
    points = np.concatenate([skull(), knot + rng.numpy.normal(0, 0.02, (6, 3))])
    vertices, faces = rounded_hull(points, rng.uniform(0.02, 0.05), 30)
    x, y, z = vertices.T
    ridges = np.abs(np.sin(rng.uniform(50, 90) * (y - 0.7 * np.abs(x) - 0.3 * z)))
    vertices = vertices + vertex_normals(vertices, faces) * 0.007 * ridges[:, None]
    edge = 0.645 + 0.08 * smoothstep(0.0, 0.11, z)
    return Design(clipped((vertices, faces), edge - y), "wrap", "head")


def glasses(rng: Rng) -> Design:
    """Frames, with lenses only if they are dark."""
    dark = rng.chance(0.65)
    width = rng.uniform(0.024, 0.028) + 0.003 * dark
    height = rng.uniform(0.014, 0.021) + 0.006 * dark
    squareness, radius = rng.uniform(0.5, 1), rng.uniform(0.0012, 0.0035)
    around = np.linspace(0, 2 * np.pi, 17)
    across, up = (
        np.sign(each) * np.abs(each) ** squareness for each in (np.cos(around), np.sin(around))
    )
    x = 0.007 + width * (1 + across)
    rim = np.column_stack([x, EYES - 0.005 + height * up, 0.154 - 3.2 * x**2])
    hinge = rim[1]
    temple = np.array([hinge, (0.078, EYES + 0.004, 0.105), (0.08, EYES + 0.002, 0.03)])
    bridge = np.array([(0, EYES + 0.004, 0.155), rim[7]])
    frame = pair(
        joined(tube(rim, radius, (0, 0, 1)), tube(temple, radius), tube(bridge, radius, (0, 0, 1)))
    )
    fan = np.column_stack([np.full(16, 16), np.arange(16), (np.arange(16) + 1) % 16])
    lens = np.vstack([rim[:16], rim[:16].mean(0) + np.array([0, 0, 0.003])]), fan
    return Design(frame, "dark" if dark else "clear", "head", pair(lens) if dark else None)


def scarf(rng: Rng) -> Design:
    """A loop round the neck, and perhaps its ends down the chest."""
    around = np.linspace(0, 2 * np.pi, 25)
    thickness, sag = rng.uniform(0.02, 0.04), rng.uniform(0.02, 0.06)
    loop = np.column_stack(
        [
            (0.06 + thickness) * np.sin(around),
            0.53 - sag * np.cos(around),
            0.025 + (0.07 + thickness) * np.cos(around),
        ]
    )
    parts = [tube(loop, thickness * (1 + 0.15 * np.sin(5 * around)), (0, 1, 0))]
    for side in (1, -1)[: rng.integer(0, 2)]:
        y = np.linspace(0.49, rng.uniform(0.0, 0.25), 10)
        path = np.column_stack([0 * y + 0.045 * side, y, 0.17 - 0.05 * smoothstep(BUST, 0.5, y)])
        vertices, faces = tube(path, 0.012)
        vertices[:, 0] += 2.5 * (vertices[:, 0] - 0.045 * side)
        parts.append((vertices, faces))
    return Design(joined(*parts))


def _lathe(profile: list[tuple[float, float]]) -> Mesh:
    """Rings about the origin from the top down, each a share of the head's size at a height."""
    ring = np.column_stack([np.sin(_AROUND), 0 * _AROUND, np.cos(_AROUND)]) * _HEAD_RADII
    rings: list[Array] = [share * ring + (0, height, 0) for share, height in profile]
    return np.concatenate(rings), grid_faces(len(profile), len(_AROUND), closed=True)


def _on_head(mesh: Mesh, tilt: float) -> Mesh:
    """Sheared so that the front is higher than the back, and set on the skull."""
    vertices, faces = mesh
    x, y, z = vertices.T
    return np.column_stack([x, y + tilt * z, z - tilt * y]) + SKULL_CENTRE, faces
