"""Things that hide part of the person: bags, and poles or furniture in front."""

import itertools

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.rotations import unit
from bodycast_core.skeleton import JOINT, SIDES

from ..assets.library import Library
from ..clothes.fabrics import draw_colour, pattern_tile
from ..dice import Dice
from ..geometry import face_normals, grid_faces, rounded_hull, turn
from ..people.persons import Person
from ..pixels import to_levels
from ..surfaces import Finish, Surface
from .viewpoints import Viewpoint

_CUBE = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))


def draw_bag(dice: Dice, library: Library, person: Person) -> list[Surface]:
    """A bag that hangs from a lowered hand, or else from the shoulder."""
    side = dice.choice(SIDES)
    outward = 1 if side == "left" else -1
    elbow, wrist, knuckle, collar, shoulder = (
        person.joints[JOINT[f"{side}_{name}"]]
        for name in ("elbow", "wrist", "middle2", "collar", "shoulder")
    )
    extent = dice.rng.uniform((0.05, 0.15, 0.2), (0.15, 0.38, 0.44))
    if unit(wrist - elbow)[1] < -0.5 and dice.chance(0.7):
        hook, drop = knuckle, dice.uniform(0.05, 0.16)
    else:
        hook, drop = (collar + 3 * shoulder) / 4 + (0, 0.065, 0), dice.uniform(0.25, 0.55)
    centre = hook - (0, drop + extent[1] / 2, 0)
    if centre[1] < extent[1] / 2:
        return []
    cloth = np.concatenate(
        [surface.vertices[::5] for surface in person.surfaces if surface.name != "skin"]
        or [person.vertices]
    )
    beside = (
        cloth[(np.abs(cloth - centre) < (1, extent[1] / 2, extent[2] / 2)).all(1), 0] * outward
    )
    if len(beside):  # it rests against the hip or the leg
        centre[0] = outward * max(outward * centre[0], np.percentile(beside, 90) + extent[0] / 2)
    swing = turn(1, dice.peaked(-0.9, 0.9))
    taper = 1 + (_CUBE[:, 1:2] + 0.5) * (-0.5, 0, dice.uniform(-0.3, 0.2))
    vertices, faces = rounded_hull(_CUBE * taper * extent, dice.uniform(0.012, 0.03), 20)
    finish = _finish(dice, library)
    ends = centre + np.outer((-0.3, 0.3), swing @ (0, 0, extent[2])) + (0, extent[1] / 2, 0)
    over = hook + np.outer((-1, 1), (0, 0, 0.2 * drop)) - (0, 0.1 * drop, 0)
    strap = _cord(np.array([ends[0], over[0], hook, over[1], ends[1]]), dice.uniform(0.005, 0.011))
    return [
        _surface("bag", vertices @ swing.T + centre, faces, finish),
        _surface("strap", *strap, finish),
    ]


def draw_occluder(dice: Dice, library: Library, view: Viewpoint, person: Person) -> list[Surface]:
    """A pole, a rail, or a box that stays under the camera's line to the hips."""
    camera = view.position @ view.heading
    front = max((surface.vertices @ view.heading[:, 2]).max() for surface in person.surfaces)
    z = front + dice.uniform(0.15, 0.7)
    if z > 0.65 * camera[2]:
        return []
    hips = person.joints[0, 1] + (camera[1] - person.joints[0, 1]) * z / camera[2]
    nearness, kind = 1 - z / camera[2], dice.choice(["pole", "rail", "box"])
    thickness = dice.uniform(0.03, 0.1) * nearness
    if kind == "pole":
        extent = np.array([thickness, dice.uniform(1, 3), thickness])
    elif kind == "rail":
        extent = np.array([6, thickness, thickness])
    else:
        extent = np.array([dice.uniform(0.3, 1.2), dice.uniform(0.4, 0.9) * min(hips, 1.1), 0.25])
    height = dice.uniform(0.5, 1.2) * hips if kind == "rail" else extent[1] / 2
    centre = (
        dice.uniform(-1, 1) * (0.25 * nearness + 0.4 * extent[0] * (kind == "box")),
        height,
        z,
    )
    vertices, faces = rounded_hull(_CUBE * extent, 0.008, 21)
    return [_surface(kind, (vertices + centre) @ view.heading.T, faces, _finish(dice, library))]


def _cord(path: Array, radius: float) -> tuple[Array, Array]:
    tangents = unit(np.gradient(path, axis=0))
    normals = unit(np.cross(tangents, (1, 0, 0)))
    angles = np.linspace(0, 2 * np.pi, 6, endpoint=False)[:, None, None]
    rings = path + radius * (
        np.cos(angles) * normals + np.sin(angles) * np.cross(tangents, normals)
    )
    return rings.swapaxes(0, 1).reshape(-1, 3), grid_faces(len(path), 6)


def _finish(dice: Dice, library: Library) -> Finish:
    colour = draw_colour(dice, sober=dice.chance(0.6))
    tile = pattern_tile(dice, library, colour)[0] if dice.chance(0.25) else colour[None, None]
    return Finish(to_levels(tile), dice.uniform(0.3, 0.9), dice.uniform(0.1, 0.5))


def _surface(name: str, vertices: Array, faces: Array, finish: Finish) -> Surface:
    """Textured by projecting each face along its main axis."""
    axis = np.abs(face_normals(vertices, faces)).argmax(1)
    planes = np.array([(2, 1), (0, 2), (0, 1)])[axis]
    corner_uv = 6 * np.take_along_axis(vertices[faces], planes[:, None], 2)
    return Surface(name, vertices.astype(np.float32), faces, corner_uv.astype(np.float32), finish)
