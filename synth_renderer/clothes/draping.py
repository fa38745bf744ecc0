"""How cloth lies on one body: the hang of a loose cut, and wrinkles."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.meshes import vertex_normals
from bodycast_core.geometry.rotations import unit

from ..body import anatomy
from ..body.anatomy import along_body, limb_joints, nearest_on_limb
from ..common.geometry import diffuse, dot, lengths, neighbour_table
from ..common.pixels import sample
from ..common.rng import Rng
from .garments import Garment

_SECTORS, _ROW_METRES = 32, 0.025


def hang(vertices: Array, garment: Garment, joints: Array, ease: float) -> Array:
    """Let a skin-tight garment's (N, 3) coarse vertices stand off a body in the A-pose.

    `ease` runs from 0, still skin-tight, to 1, baggy. Trousers may have more.
    """
    faces, count = garment.coarse_faces, len(vertices)
    rest, arm = garment.rest[:count], garment.arm[:count]
    neighbours = neighbour_table(faces, count)
    normals = diffuse(vertex_normals(vertices, faces), neighbours, 3)
    resting = normals[:, 1:2].clip(0)  # on top of the shoulders, cloth lies on the skin
    vertices = vertices + normals * (0.003 + 0.008 * ease * (1 - resting) ** 2)
    has_legs = garment.slot == "bottom" and not garment.skirted
    if has_legs:
        share = smoothstep(anatomy.CROTCH - 0.03, anatomy.KNEE + 0.1, rest[:, 1])
        vertices = _tubes(vertices, joints, "leg", share, 0.03 + 0.06 * ease)
    else:
        share = arm * smoothstep(0.1, 0.25, anatomy.arm_reach(rest))
        vertices = _tubes(vertices, joints, "arm", share, 0.015 + 0.04 * ease)
        trunk = smoothstep(0.4, 0.05, arm) * smoothstep(
            anatomy.BUST + 0.1, anatomy.BUST, rest[:, 1]
        )
        vertices = _fallen(vertices, trunk, joints[JOINT["spine1"]], 0.03 + (1 - ease) ** 3)
    for step in range(14):  # taut cloth bridges hollows, and the last steps round it off
        rise = dot(diffuse(vertices, neighbours) - vertices, normals)
        vertices = vertices + normals * (1.5 * rise.clip(0) if step < 11 else rise)[:, None]
    return vertices.astype(np.float32)


def over_obstacles(vertices: Array, obstacles: Array, axis: Array) -> Array:
    """Let a posed cape's (N, 3) vertices fall outside of (M, 3) points, round a vertical axis."""
    points = np.concatenate([vertices, axis + (obstacles - axis) * (1.08, 1, 1.08)])
    return _fallen(points, np.ones(len(points)), axis, 0.02)[: len(vertices)].astype(np.float32)


def wrinkles(rng: Rng, garment: Garment, pose_rotvecs: Array) -> Array:
    """(V,) heights in metres, never negative, so that no fold dips into what is underneath."""
    rest, arm = garment.rest, garment.arm
    along = along_body(rest, arm).astype(np.float32)
    legs = smoothstep(0.0, anatomy.CROTCH, rest[:, 1]) * (1 - arm)
    skirt = legs * garment.skirted
    limbs = (arm + legs - skirt).clip(0, 1)

    def bent(joint: str, height: float, share: Array) -> Array:
        angles = np.linalg.norm(pose_rotvecs[[JOINT[f"{side}_{joint}"] for side in SIDES]], axis=1)
        angle = np.where(rest[:, 0] > 0, angles[0], angles[1]).clip(0, 1.3)
        return share * (0.3 + angle) * np.exp(-(((along - height) / 0.09) ** 2))

    gathered = (
        bent("elbow", anatomy.SHOULDER - anatomy.ELBOW_REACH, arm)
        + bent("knee", anatomy.KNEE, legs - skirt)
        + bent("hip", anatomy.CROTCH + 0.04, (1 - arm) * (garment.slot != "coat"))
        + rng.uniform() * limbs * smoothstep(along.min() + 0.2, along.min(), along)
    )
    across = _folds(rng, rest, along, 1.0, 0.9) * (0.3 + 0.8 * gathered) * (1 - skirt)
    drooping = _folds(rng, rest, along, 0.4, 1.0) * (1 - 0.3 * limbs)
    heights = 0.015 * (across + drooping)
    heights = (heights - diffuse(heights, garment.neighbours, 6) * 0.6).clip(0)  # no added bulk
    if garment.skirted:
        around = np.arctan2(rest[:, 0], rest[:, 2]) + rng.uniform(-0.2, 0.2) * along
        flutes = sum(np.sin(rng.integer(6, 20) * around + rng.uniform(0, 7)) for _ in range(3))
        heights += skirt * (flutes + 3) * (0.001 + 0.008 * np.abs(along))
    return (heights * smoothstep(anatomy.SHOULDER + 0.05, anatomy.BUST, along)).astype(np.float32)


def _folds(rng: Rng, points: Array, along: Array, steep: float, sideways: float) -> Array:
    """(V,) heights near 1: patches of folds, with round crests and creases between them.

    Each patch is a few waves of nearly one direction, which `steep` and `sideways` weigh. They
    beat against each other, so that folds fork and fade as in cloth.
    """
    generator, patches, waves = rng.numpy, 5, 3
    x, _, z = points.T
    places = np.stack([x, along, z])

    def sines(vectors: Array) -> Array:
        shifts = generator.uniform(0, 7, (*vectors.shape[:-1], 1)).astype(np.float32)
        return np.sin(vectors.astype(np.float32) @ places + shifts)

    heading = generator.uniform(0, 2 * np.pi, patches)
    slope = steep * generator.uniform(0.3, 1, patches)
    directions = unit(np.stack([sideways * np.cos(heading), slope, sideways * np.sin(heading)], 1))
    spacing = generator.uniform(0.04, 0.085, (patches, 1))  # metres from crease to crease
    vectors = (
        (directions[:, None] + generator.normal(0, 0.2, (patches, waves, 3)))
        * np.pi
        / spacing[:, None]
    )
    crests = np.sqrt(sines(vectors).mean(1) ** 2 + 0.02)
    extents = (0.15 + sines(generator.normal(0, 8, (patches, 2, 3))).prod(1)).clip(0)
    return (crests * extents * (spacing / 0.04).astype(np.float32)).sum(0)


def _tubes(vertices: Array, joints: Array, limb: str, share: Array, radius: float) -> Array:
    """Widen sleeves or trouser legs to at least a radius."""
    left, right = (nearest_on_limb(vertices, joints[limb_joints(limb, side)]) for side in SIDES)
    spokes = vertices - np.where(vertices[:, :1] > 0, left, right)
    now = lengths(spokes).clip(1e-4)
    widened = (now**4 + radius**4) ** 0.25
    return vertices + spokes * (share * (widened / now - 1))[:, None]


def _fallen(vertices: Array, share: Array, axis: Array, taper: float) -> Array:
    """Cloth falls from the widest part above it, narrowing by at most `taper` a metre."""
    spokes = (vertices - axis) * (1, 0, 1)
    radii = lengths(spokes).clip(1e-4)
    turns = np.arctan2(spokes[:, 0], spokes[:, 2]) / (2 * np.pi) % 1
    rows = (vertices[:, 1].max() - vertices[:, 1]) / _ROW_METRES + 1
    widest = np.zeros((int(rows.max()) + 3, _SECTORS))
    cells = (rows.astype(int), (turns * _SECTORS).astype(int) % _SECTORS)
    np.maximum.at(widest, cells, radii * (share > 0.5))
    loss = np.arange(len(widest))[:, None] * _ROW_METRES * taper
    fallen = np.maximum.accumulate(widest + loss) - loss
    for _ in range(2):  # it spans the hollows between neighbouring sectors too
        sides = (np.roll(fallen, 1, 1) + np.roll(fallen, -1, 1)) / 2
        fallen = np.maximum(fallen, sides * np.cos(2 * np.pi / _SECTORS))
    wanted = sample(fallen[..., None], turns, 1 - rows / len(widest))[:, 0] - 0.004
    return vertices + spokes * (share * (wanted / radii - 1).clip(0))[:, None]
