"""How cloth lies on one body: the hang of a loose cut, and wrinkles."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.skeleton import JOINT, SIDES

from ..dice import Dice
from ..geometry import diffuse, dot, lengths, neighbour_table, smoothstep, vertex_normals
from ..people import anatomy
from ..people.anatomy import along_body, limb_joints, nearest_on_limb
from ..pixels import sample
from .garments import Garment

_SECTORS, _ROW_METRES = 32, 0.025


def hang(vertices: Array, garment: Garment, joints: Array, ease: float) -> Array:
    """Let a skin-tight garment's (N, 3) coarse vertices stand off a body in the A-pose.

    `ease` runs from 0, still skin-tight, to 1, baggy.
    """
    faces, count = garment.coarse_faces, len(vertices)
    rest, arm = garment.rest[:count], garment.arm[:count]
    neighbours = neighbour_table(faces, count)
    normals = diffuse(vertex_normals(vertices, faces), neighbours, 3)
    vertices = vertices + normals * (0.003 + 0.008 * ease)
    has_legs = garment.slot == "bottom" and not garment.skirted
    if has_legs:
        share = smoothstep(anatomy.CROTCH - 0.03, anatomy.KNEE + 0.1, rest[:, 1])
        vertices = _tubes(vertices, joints, "leg", share, 0.03 + 0.06 * ease)
    else:
        share = arm * smoothstep(0.05, 0.2, anatomy.arm_reach(rest))
        vertices = _tubes(vertices, joints, "arm", share, 0.015 + 0.04 * ease)
        trunk = smoothstep(0.4, 0.05, arm) * smoothstep(
            anatomy.BUST + 0.1, anatomy.BUST, rest[:, 1]
        )
        vertices = _fallen(vertices, trunk, joints[JOINT["spine1"]], 0.03 + (1 - ease) ** 3)
    for step in range(14):  # taut cloth bridges hollows, and the last steps round it off
        rise = dot(diffuse(vertices, neighbours) - vertices, normals)
        vertices = vertices + normals * (1.5 * rise.clip(0) if step < 11 else rise)[:, None]
    return vertices.astype(np.float32)


def wrinkles(dice: Dice, garment: Garment, pose_rotvecs: Array) -> Array:
    """(V,) heights in metres, never negative, so that no fold dips into what is underneath."""
    rest, arm = garment.rest, garment.arm
    along = along_body(rest, arm).astype(np.float32)
    legs = smoothstep(0.0, anatomy.CROTCH, rest[:, 1]) * (1 - arm)
    skirt = legs * garment.skirted
    limbs = (arm + legs - skirt).clip(0, 1)

    def bent(joint: str, height: float, share: Array) -> Array:
        angles = np.linalg.norm(pose_rotvecs[[JOINT[f"{side}_{joint}"] for side in SIDES]], axis=1)
        angle = np.where(rest[:, 0] > 0, *angles).clip(0, 1.3)
        return share * (0.3 + angle) * np.exp(-(((along - height) / 0.09) ** 2))

    gathered = (
        bent("elbow", anatomy.SHOULDER - anatomy.ELBOW_REACH, arm)
        + bent("knee", anatomy.KNEE, legs - skirt)
        + bent("hip", anatomy.CROTCH + 0.04, 1 - arm)
        + dice.uniform() * limbs * smoothstep(along.min() + 0.2, along.min(), along)
    )
    across = _ridges(dice, rest, along, slant=0.6) * (0.25 + 0.3 * limbs + gathered) * (1 - skirt)
    drooping = _ridges(dice, rest, 0.45 * along, slant=1.0) * (0.9 - 0.5 * limbs)
    heights = 0.006 * (across + drooping)
    if garment.skirted:
        around = np.arctan2(rest[:, 0], rest[:, 2]) + dice.uniform(-0.2, 0.2) * along
        flutes = sum(np.sin(dice.integer(6, 20) * around + dice.uniform(0, 7)) for _ in range(3))
        heights += skirt * (flutes + 3) * (0.001 + 0.008 * np.abs(along))
    return (heights * smoothstep(anatomy.SHOULDER + 0.1, anatomy.BUST, along)).astype(np.float32)


def _ridges(dice: Dice, points: Array, along: Array, slant: float, count: int = 7) -> Array:
    """(V,) patches of wandering, parallel folds, of a height near 1."""
    rng = dice.rng

    def waves(wavelength: float, rows: int) -> Array:
        vectors = rng.normal(0, 3.6 / wavelength, (rows, 3)).astype(np.float32)
        return np.sin(vectors @ points.T + rng.uniform(0, 7, (rows, 1)).astype(np.float32))

    heading = rng.uniform(0, 2 * np.pi, count)
    sideways = np.column_stack([np.cos(heading), 0 * heading, np.sin(heading)]).astype(np.float32)
    wavelengths = rng.uniform(0.045, 0.1, (count, 1)).astype(np.float32)
    phase = (along + slant * sideways @ points.T) * (2 * np.pi / wavelengths)
    crests = 0.5 + 0.5 * np.sin(phase + 1.6 * waves(0.25, count))
    patches = (waves(0.4, count) * waves(0.4, count)).clip(0)
    return (crests * np.sqrt(crests) * patches * (wavelengths / 0.07)).sum(0)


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
