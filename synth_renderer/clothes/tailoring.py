"""Procedural garments and hair, cut from the mean body's skin. They need no assets.

Each design is a slot and a number. A design lies on the skin; `draping` lets it hang.
"""

from functools import cache, lru_cache

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.open_body import basemesh

from ..assets.catalogue import dealt
from ..assets.library import Library
from ..assets.makehuman import Binding
from ..dice import Dice
from ..geometry import boundary_edges, clip, diffuse, neighbour_table, rounded_hull, smoothstep
from ..people.anatomy import (
    ANKLE,
    CROTCH,
    ELBOW_REACH,
    KNEE,
    SKIRT_HELPER,
    WRIST_REACH,
    Nearest,
    arm_reach,
    mean_skin,
    nipple_distances,
    smooth_chested,
)
from .garments import Garment, prepare

Mesh = tuple[Array, Array]  # vertices and faces

# Each kind of design, with its slot and how many there are.
DESIGNS = {
    "shirt": ("top", 26),
    "trousers": ("bottom", 18),
    "skirt": ("bottom", 10),
    "dress": ("whole", 14),
    "coat": ("coat", 24),
    "shoes": ("shoes", 6),
    "hair": ("hair", 14),
}
_HIP_LINE = 0.04  # skirts and coat tails leave the skin here


def draw_design(dice: Dice, library: Library, kind: str) -> Garment:
    names = [f"procedural/{kind}/{number}" for number in range(DESIGNS[kind][1])]
    name = dice.choice(dealt(names, library.split))
    library.used.add(name)
    return design(kind, names.index(name))


@lru_cache(maxsize=128)
def design(kind: str, number: int) -> Garment:
    dice = Dice("design", kind, number)
    cutters = {"shirt": _shirt, "trousers": _trousers, "skirt": _skirt, "dress": _dress}
    cutters |= {"coat": _coat, "shoes": _shoes, "hair": _hair}
    return _sew(DESIGNS[kind][0], *cutters[kind](dice), hanging=kind in ("skirt", "dress", "coat"))


@cache
def underwear(slot: str) -> Garment:
    """The vest or shorts that go under an outfit which leaves too much bare."""
    if slot == "top":
        return _sew(slot, *_bodice(hem=0.2, sleeve=0.0, neckline=0.05, v_neck=False))
    return _sew(slot, *_legs(waist=0.07, hem=CROTCH - 0.06))


def _shirt(dice: Dice) -> Mesh:
    hem = dice.uniform(0.16, 0.22) if dice.chance(0.08) else dice.uniform(-0.07, 0.04)
    return _bodice(hem, _sleeve(dice), dice.peaked(0, 0.13), dice.chance(0.35))


def _trousers(dice: Dice) -> Mesh:
    shorts = dice.uniform(KNEE - 0.05, CROTCH - 0.07)
    hem = dice.choice(
        [ANKLE + dice.uniform(0.01, 0.05), dice.uniform(-0.75, -0.6), shorts], [6, 1, 2.5]
    )
    return _legs(dice.uniform(0.06, 0.15), hem)


def _skirt(dice: Dice) -> Mesh:
    skin = mean_skin()
    waist = dice.uniform(0.1, 0.17)
    band = _cut(skin.vertices[:, 1] - waist, skin.arm - 0.5, _HIP_LINE - skin.vertices[:, 1])
    return _lengthened(band, dice.uniform(-0.76, -0.24), dice.uniform(0, 0.5))


def _dress(dice: Dice) -> Mesh:
    bodice = _bodice(_HIP_LINE, _sleeve(dice), dice.peaked(0, 0.12), dice.chance(0.4))
    return _lengthened(bodice, dice.uniform(-0.76, -0.24), dice.uniform(0, 0.5))


def _coat(dice: Dice) -> Mesh:
    sleeve = 0.0 if dice.chance(0.08) else WRIST_REACH - dice.uniform(0.005, 0.03)
    is_open = dice.chance(0.6)
    coat = _bodice(_HIP_LINE, sleeve, -0.03 if is_open else dice.uniform(-0.04, 0.15), True)
    hem = dice.choice([dice.uniform(-0.15, -0.02), dice.uniform(-0.58, -0.2)])
    vertices, faces = _lengthened(coat, hem, dice.uniform(0, 0.2))
    if not is_open:
        return vertices, faces
    x, y, z = vertices.T
    gap = dice.uniform(0.02, 0.08) + dice.uniform(0, 0.15) * np.abs(y - 0.2)
    return clip(vertices, faces, np.minimum(gap - np.abs(x), z - 0.02))


def _sleeve(dice: Dice) -> float:
    """How far it reaches from the shoulder joint; 0 for none."""
    short, half = dice.uniform(0.12, 0.2), ELBOW_REACH + dice.uniform(0.02, 0.12)
    return dice.choice([0.0, short, half, WRIST_REACH - dice.uniform(0.01, 0.04)], [2, 3, 1.5, 4])


def _bodice(hem: float, sleeve: float, neckline: float, v_neck: bool) -> Mesh:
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
    return _cut(*fields)


def _legs(waist: float, hem: float) -> Mesh:
    skin = mean_skin()
    _, y, z = skin.vertices.T
    return _cut(y - waist + 0.12 * z, hem - y, skin.arm - 0.5)


def _cut(*fields: Array) -> Mesh:
    """The skin where every field is negative, with its small features ironed out."""
    vertices, faces = _ironed_skin()
    values = np.column_stack([vertices, *fields])
    for column in range(3, values.shape[1]):
        values, faces = clip(values, faces, values[:, column])
    return values[:, :3], faces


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
    edges = boundary_edges(faces, len(vertices))
    at_hips = (np.abs(vertices[:, 1] - _HIP_LINE) < 0.015) & (np.abs(vertices[:, 0]) < 0.3)
    ring, edges = np.unique(edges[at_hips[edges].all(1)].ravel(), return_inverse=True)
    start, end = edges.reshape(-1, 2).T
    centre = vertices[ring].mean(0)
    spokes = (vertices[ring] - centre) * (1, 0, 1)
    angles = np.arctan2(spokes[:, 0], spokes[:, 2])
    # Lower down the outline becomes convex, and evenly divided.
    even = (np.argsort(np.argsort(angles)) + 0.5) * 2 * np.pi / len(ring) - np.pi
    directions = np.column_stack([np.sin(even), 0 * even, np.cos(even)])
    skin = mean_skin()
    hips = skin.vertices[
        (np.abs(skin.vertices[:, 1] - _HIP_LINE + 0.05) < 0.05) & (skin.arm < 0.5)
    ]
    outline = directions * (directions @ (hips - centre).T).max(1, keepdims=True)
    all_vertices, all_faces, count = [vertices], [faces], len(vertices)
    for drop in np.linspace(0, _HIP_LINE - hem, int((_HIP_LINE - hem) / 0.025) + 2)[1:]:
        eased = spokes + (outline - spokes) * np.sin(min(drop / 0.1, 1) * np.pi / 2)
        widening = 1 + max(drop - 0.08, 0) * np.array([0.6 + 1.3 * flare, 0, 0.12 + 1.8 * flare])
        all_vertices.append(centre + eased * widening - (0, drop, 0))
        below = count + np.arange(len(ring))
        all_faces.append(np.column_stack([ring[end], ring[start], below[start]]))
        all_faces.append(np.column_stack([ring[end], below[start], below[end]]))
        ring, count = below, count + len(ring)
    return np.concatenate(all_vertices), np.concatenate(all_faces)


def _shoes(dice: Dice) -> Mesh:
    points = mean_skin().vertices
    foot = points[(points[:, 0] > 0) & (points[:, 1] < ANKLE + dice.uniform(-0.005, 0.03))]
    sole = foot[foot[:, 1] < ANKLE - 0.05] - (0, dice.uniform(0.004, 0.014), 0)
    vertices, faces = rounded_hull(np.concatenate([foot, sole]), 0.006, 20)
    return (
        np.concatenate([vertices, vertices * (-1, 1, 1)]),
        np.concatenate([faces, faces[:, ::-1] + len(vertices)]),
    )


def _hair(dice: Dice) -> Mesh:
    points = mean_skin().vertices
    skull = points[(points[:, 1] > 0.715) | ((points[:, 1] > 0.63) & (points[:, 2] < 0.0))]
    ends = dice.choice([0.66, dice.uniform(0.56, 0.62), dice.uniform(0.4, 0.5)], [3, 1, 1])
    if ends < 0.65:
        fall = skull[skull[:, 2] < 0.06]
        fall = fall * (1.1, 0, 0.7) + (0, ends - 0.03, -0.3 * (0.62 - ends))
        skull = np.concatenate([skull, fall])
    vertices, faces = rounded_hull(skull, dice.uniform(0.012, 0.035), 32)
    x, y, z = vertices.T
    brow = dice.uniform(0.725, 0.755) - dice.uniform(0, 3) * x**2 + dice.uniform(-0.15, 0.15) * x
    nape = ends if ends < 0.65 else 0.625 + 0.075 * smoothstep(-0.03, 0.03, z)
    throat = np.minimum(np.minimum(0.06 - np.abs(x), 0.7 - y), z + 0.01)
    hairline = nape + (brow - nape) * smoothstep(0.055, 0.095, z)
    return clip(vertices, faces, np.maximum(hairline - y, throat))


def _sew(slot: str, vertices: Array, faces: Array, hanging: bool = False) -> Garment:
    """Bind a mesh to the skin, and what hangs below the hips to the skirt helper."""
    template, skin = smooth_chested(basemesh().template), mean_skin()
    indices, shares = skin.nearest.blend(vertices, 8)
    if hanging:
        helpers, helper_shares = _skirt_helper().blend(vertices, 8)
        off_skin = smoothstep(_HIP_LINE + 0.03, _HIP_LINE - 0.07, vertices[:, 1:2])
        off_skin = diffuse(off_skin, neighbour_table(faces, len(vertices)))
        indices = np.concatenate([indices, SKIRT_HELPER[helpers]], 1)
        shares = np.concatenate([shares * (1 - off_skin), helper_shares * off_skin], 1)
    shares = shares.astype(np.float32)
    offsets = vertices - np.einsum("nk,nkc->nc", shares, template[indices])
    binding = Binding(indices, shares, offsets.astype(np.float32))
    x, y, z = vertices[faces].transpose(2, 0, 1)
    around = np.arctan2(x, z - 0.02) / (2 * np.pi)
    corner_uv = np.stack([around - np.round(around - around[:, :1]), 2 * y], -1).astype(np.float32)
    return prepare(
        slot, binding, faces, corner_uv, np.ones(len(faces), bool), np.zeros(0, int), None
    )


@cache
def _skirt_helper() -> Nearest:
    return Nearest(basemesh().template[SKIRT_HELPER])
