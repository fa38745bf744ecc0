"""Procedural shoes: trainers, flats, boots, heels and sandals."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.meshes import vertex_normals

from ..body.anatomy import ANKLE, KNEE, mean_skin
from ..common.geometry import rounded_hull, tube, turn
from ..common.rng import Rng
from .shapes import Design, Mesh, clipped, joined, pair
from .tailoring import cut_skin

HEEL_RADIANS = 0.5  # how far a foot in a heeled shoe points down
_SOLE = -0.893  # the height of the mean body's soles
_HEEL_POINT = np.array([0.19, _SOLE + 0.015, -0.04])


def trainer(rng: Rng) -> Design:
    upper = _last(ANKLE + rng.uniform(-0.005, 0.04), rng.uniform(0.006, 0.012))
    return Design(pair(upper), "trainer", trim=pair(_sole(rng.uniform(0.012, 0.03), 0.012)))


def flat(rng: Rng) -> Design:
    """A loafer, or a ballet shoe that leaves the instep bare."""
    if rng.chance(0.5):
        return Design(pair(_pump(rng)), "flat")
    return Design(pair(joined(_last(ANKLE - 0.005, 0.005), _sole(0.008, 0.006))), "flat")


def boot(rng: Rng) -> Design:
    top = rng.choice([ANKLE + rng.uniform(0.06, 0.16), KNEE - rng.uniform(0.0, 0.15)])
    x, y, _ = mean_skin().vertices.T
    vertices, faces = cut_skin(y - top, ANKLE - 0.02 - y, -x)
    shaft = vertices + vertex_normals(vertices, faces) * rng.uniform(0.008, 0.016), faces
    sole = _sole(rng.uniform(0.01, 0.03), 0.008)
    return Design(pair(joined(_last(ANKLE + 0.02, 0.008), shaft, sole)), "boot")


def heel(rng: Rng) -> Design:
    """A pump, a strapped sandal or an ankle boot, on a spike or a block."""
    down = turn(0, -HEEL_RADIANS) @ (0, -1, 0)  # once the foot is tilted
    path = _HEEL_POINT + np.outer([0, 0.03, 0.095], down)
    width = rng.choice([0.005, 0.017])
    spike = tube(path, np.array([0.024, width + 0.004, width]))
    upper = rng.choice(
        [_pump(rng), _straps(rng), _last(ANKLE + rng.uniform(0.02, 0.07), 0.007)], [3, 2, 2]
    )
    return Design(pair(joined(upper, _sole(0.005, 0.002), spike)), "heel")


def sandal(rng: Rng) -> Design:
    return Design(pair(joined(_straps(rng), _sole(rng.uniform(0.006, 0.025), 0.006))), "sandal")


def _foot(top: float) -> Array:
    points = mean_skin().vertices
    return points[(points[:, 0] > 0) & (points[:, 1] < top)]


def _last(top: float, rounding: float) -> Mesh:
    """The left foot's rounded hull, up to a height."""
    return rounded_hull(_foot(top), rounding, 20)


def _sole(thickness: float, rounding: float) -> Mesh:
    outline = _foot(_SOLE + 0.025) * (1, 0, 1)
    slab = [outline + np.array([0, height, 0]) for height in (_SOLE + 0.006, _SOLE - thickness)]
    return rounded_hull(np.concatenate(slab), rounding + 0.002, 14)


def _pump(rng: Rng) -> Mesh:
    vertices, faces = _last(ANKLE - 0.01, 0.004)
    _, y, z = vertices.T
    vamp = rng.uniform(0.07, 0.13)
    rim = _SOLE + 0.03 + 0.035 * smoothstep(0.02, -0.05, z) + smoothstep(vamp, vamp + 0.2, z)
    return clipped((vertices, faces), y - rim)


def _straps(rng: Rng) -> Mesh:
    """Bands over the toes and the instep, and perhaps round the ankle."""
    last = _last(ANKLE + 0.035, 0.005)
    _, y, z = last[0].T
    width, toes = rng.uniform(0.006, 0.018), rng.uniform(0.11, 0.135)
    bands = [clipped(last, z - toes - width, toes - width - z)]
    if rng.chance(0.6):
        bands.append(clipped(last, z - 0.065 - width, 0.065 - width - z))
    if rng.chance(0.6):
        bands.append(clipped(last, y - ANKLE - 0.02, ANKLE + 0.005 - y))
    return joined(*bands)
