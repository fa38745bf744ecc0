"""Procedural hair: a cap over the scalp, with locks, a tail or a bun."""

from dataclasses import replace

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.meshes import vertex_normals

from ..body.anatomy import SKULL_CENTRE, mean_skin, skull
from ..common.geometry import dot, normalized, rounded_hull, tube
from ..common.rng import Rng
from .shapes import Design, Mesh, clipped, joined
from .tailoring import cut_skin

_LOCKS, _LOCK_STEPS = 64, 16
_SOLID_V = 0.5  # a hair texture has no gaps above this v, and frays into tips below it


def buzzed(rng: Rng) -> Design:
    skin = mean_skin()
    x, y, _ = skin.vertices.T
    ears = np.minimum(np.abs(x) - 0.069, 0.712 - y)
    vertices, faces = cut_skin(_above_hairline(rng, skin.vertices), ears)
    shell = vertices + vertex_normals(vertices, faces) * rng.uniform(0.002, 0.005), faces
    return _style("buzzed", shell)


def short(rng: Rng) -> Design:
    return _style("short", _cap(rng, rng.uniform(0.012, 0.035), rng.uniform(0.002, 0.006)))


def quiff(rng: Rng) -> Design:
    """Short hair with close sides, swept up from the brow."""
    vertices, faces = _cap(rng, 0.008, 0.001)
    _, y, z = vertices.T
    rise = rng.uniform(0.015, 0.045) * smoothstep(0.735, 0.785, y) * smoothstep(-0.06, 0.09, z)
    rise *= rng.numpy.uniform(0.85, 1.15, len(rise))
    return _style("short", (vertices + np.outer(rise, (rng.uniform(-0.4, 0.4), 1, 0.3)), faces))


def afro(rng: Rng) -> Design:
    rounding = rng.uniform(0.07, 0.2)
    vertices, faces = rounded_hull(skull(), rounding, 36)
    _, y, z = vertices.T
    # It is round, and closes in on the scalp toward the hairline.
    edge = smoothstep(0.03, -0.05, 0.64 + 0.1 * smoothstep(0.03, 0.16, z) - y)
    near = rounded_hull(skull(), 0.01, 36)[0]
    vertices = near + (vertices - near) * edge[:, None]
    vertices += rng.numpy.normal(0, 0.003, vertices.shape)
    return _style("afro", clipped((vertices, faces), _above_hairline(rng, near)))


def bun(rng: Rng) -> Design:
    angle = rng.uniform(0.2, 1.9)  # from the top of the head to its nape
    place = SKULL_CENTRE + 0.115 * np.array([0, 0.85 * np.cos(angle), -np.sin(angle)])
    knot = rounded_hull(place[None], rng.uniform(0.065, 0.1), 10)
    return _style("bun", joined(_cap(rng, 0.012, 0.001), knot))


def ponytail(rng: Rng) -> Design:
    along, tie = np.linspace(0, 1, 10), rng.uniform(0.68, 0.77)
    y = tie - rng.uniform(0.15, 0.4) * along**1.5
    z = -0.045 - rng.uniform(0.06, 0.09) * np.sqrt(along)
    radii = rng.uniform(0.02, 0.035) * np.sin(0.6 + 2.4 * along)
    tail = tube(np.column_stack([rng.uniform(-0.04, 0.04) * along, y, z]), radii)
    return _style("ponytail", joined(_cap(rng, 0.012, 0.001), tail))


def bob(rng: Rng) -> Design:
    return _loose(rng, "bob", rng.uniform(0.54, 0.6), rng.peaked(0, 0.005))


def long(rng: Rng) -> Design:
    return _loose(rng, "long", rng.uniform(0.25, 0.48), rng.peaked(0, 0.012))


def curly(rng: Rng) -> Design:
    return _loose(rng, "curly", rng.uniform(0.35, 0.56), rng.uniform(0.015, 0.025))


def locs(rng: Rng) -> Design:
    """Locs or braids: cords that fall as locks do."""
    ends, radius = rng.uniform(0.3, 0.6), rng.uniform(0.0035, 0.0065)
    paths = np.concatenate([_falling_paths(rng, ends + 0.04 * k, 0.01 * k) for k in range(2)])
    paths[:, 2:] += rng.numpy.normal(0, 0.0012, paths[:, 2:].shape).cumsum(1)
    cords = (tube(path, radius, (0.3, 0.1, 1)) for path in paths)
    return replace(_style("locs", joined(_cap(rng, 0.01, 0.001), *cords)), follows="skin")


def _above_hairline(rng: Rng, points: Array) -> Array:
    """(N,) a field that is negative on the scalp."""
    x, y, z = points.T
    brow = rng.uniform(0.735, 0.765) - rng.uniform(0, 4) * x**2 + rng.uniform(-0.15, 0.15) * x
    nape = 0.625 + 0.07 * smoothstep(-0.02, 0.035, z)
    return nape + (brow - nape) * smoothstep(0.06, 0.1, z) - y


def _cap(rng: Rng, rounding: float, tufts: float) -> Mesh:
    vertices, faces = rounded_hull(skull(), rounding, 28)
    field = _above_hairline(rng, vertices)
    return clipped((vertices + rng.numpy.normal(0, tufts / 2, vertices.shape), faces), field)


def _style(kind: str, mesh: Mesh) -> Design:
    """Solid hair whose strands run from the brow over the crown to the nape."""
    x, y, z = (mesh[0] - SKULL_CENTRE)[mesh[1]].transpose(2, 0, 1)
    across = np.arctan2(x, np.hypot(y, z)) / 2
    along = _SOLID_V + (1 - _SOLID_V) * (0.5 + np.arctan2(z, y + 0.02) / 7)
    return Design(mesh, kind, "head", corner_uv=np.stack([across, along], -1))


def _loose(rng: Rng, kind: str, ends: float, waves: float) -> Design:
    cap = _style(kind, _cap(rng, 0.014, 0.001))
    locks, corner_uv = _cards(rng, _falling_paths(rng, ends, waves), waves)
    assert cap.corner_uv is not None
    uv = np.concatenate([cap.corner_uv, corner_uv])
    return replace(cap, mesh=joined(cap.mesh, locks), follows="skin", corner_uv=uv)


def _falling_paths(rng: Rng, ends: float, waves: float) -> Array:
    """(N, S, 3) locks from a parting over the skull, and before or behind the shoulders."""
    generator, skin = rng.numpy, mean_skin()
    side, back = np.resize([1, -1], _LOCKS), np.linspace(0, 1, _LOCKS)
    z = 0.095 - 0.11 * np.minimum(back / 0.6, 1)
    heading = 1.7 + 1.4 * back**1.5 + generator.normal(0, 0.06, _LOCKS)  # from the front
    points = np.column_stack([0 * z + rng.peaked(-0.03, 0.03), 0.8 - 5 * (z - 0.04) ** 2, z])
    ways = np.column_stack([side * np.sin(heading), 0 * z, np.cos(heading)])
    in_front = (back < rng.uniform(0.2, 0.5)) & np.where(
        side > 0, rng.chance(0.8), rng.chance(0.7)
    )
    steps = (0.87 - ends + generator.uniform(-0.05, 0.02, _LOCKS)) / _LOCK_STEPS
    volume = generator.uniform(0.4, 1, _LOCKS) * (rng.uniform(0.015, 0.03) + waves)
    path = [points]
    for step in range(_LOCK_STEPS):
        pull = smoothstep(0.64, 0.57, points[:, 1]) * smoothstep(0.42, 0.52, points[:, 1])
        fall = np.column_stack([0 * z, 0 * z - 0.5, pull * np.where(in_front, 0.25, -0.2)])
        moved = points + normalized(ways + fall) * steps[:, None]
        nearest = skin.nearest.one(moved)
        outward = skin.normals[nearest]
        height = dot(moved - skin.vertices[nearest], outward)
        clearance = 0.008 + volume * min(1, step / 4)
        moved += outward * (clearance - height).clip(-0.02 * (points[:, 1] > 0.7), 0.03)[:, None]
        ways, points = normalized(moved - points) * 0.7, moved
        path.append(points)
    return np.stack(path, 1)


def _cards(rng: Rng, paths: Array, waves: float) -> tuple[Mesh, Array]:
    """Ribbons along (N, S, 3) paths, facing away from the head, and their (F, 3, 2) UVs."""
    count, steps, _ = paths.shape
    along = np.linspace(0, 1, steps)
    axis = paths * (0, 1, 0) + SKULL_CENTRE * (1, 0, 0.5)
    axis[..., 1] = axis[..., 1].clip(None, 0.7)
    outward = normalized((paths - axis).reshape(-1, 3))
    across = normalized(np.cross(np.gradient(paths, axis=1).reshape(-1, 3), outward))
    phases = rng.uniform(14, 24) * along + rng.numpy.uniform(0, 7, (count, 1))
    swing = waves * smoothstep(0.15, 0.5, along) * np.stack([np.sin(phases), 1 + np.cos(phases)])
    middles = (
        paths.reshape(-1, 3)
        + across * swing[0].reshape(-1, 1)
        + outward * swing[1].reshape(-1, 1) / 2
    )
    half = np.tile(0.008 + 0.013 * np.sin(0.3 + 2.2 * along), count)[:, None] * across
    vertices = np.stack([middles - half, middles + half], 1).reshape(-1, 3)
    u = rng.numpy.random((count, 1, 1)) + np.array([0, 0.2]) + np.zeros((steps, 1))
    v = np.broadcast_to((0.98 - 0.96 * along)[:, None], u.shape)
    first = 2 * (np.arange(count)[:, None] * steps + np.arange(steps - 1)).ravel()
    faces = (first[:, None, None] + np.array([(0, 2, 3), (0, 3, 1)])).reshape(-1, 3)
    return (vertices, faces), np.stack([u, v], -1).reshape(-1, 2)[faces]
