"""Bags: in the hand, on the arm, from the shoulder, or across the body."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.geometry.rotations import unit
from bodycast_core.records.parsing import Label

from ..assets.library import Library
from ..common.geometry import rounded_hull, tube, turn
from ..common.rng import Rng
from ..common.surfaces import TexturedMesh
from ..people.persons import Person
from .props import CUBE, draw_prop_material, prop_surface


def draw_bag(rng: Rng, library: Library, person: Person) -> list[TexturedMesh]:
    """A bag and its strap; none if it would reach the ground."""
    side, other = rng.shuffled(SIDES)
    outward = 1 if side == "left" else -1
    elbow, wrist, knuckle = (
        person.joints[JOINT[f"{side}_{name}"]] for name in ("elbow", "wrist", "middle2")
    )
    lowered = unit(wrist - elbow)[1] < -0.5
    way = rng.pick(
        {
            "hand": 4 * lowered,
            "arm": 3 * (not lowered),
            "clutch": 1.5,
            "shoulder": 2.5,
            "across": 2,
        }
    )
    extent = rng.numpy.uniform((0.05, 0.15, 0.2), (0.16, 0.38, 0.44))
    extent *= {"clutch": 0.62, "across": 0.72}.get(way, 1)
    hook, drop = {
        "hand": (knuckle, rng.uniform(0.04, 0.16)),
        "arm": ((2 * elbow + wrist) / 3 + (0, 0.04, 0), rng.uniform(0.1, 0.2)),
        "clutch": (knuckle, -rng.uniform(0.1, 0.6) * extent[1]),
        "shoulder": (_shoulder_top(person, side), rng.uniform(0.2, 0.55)),
        "across": (_shoulder_top(person, side), rng.uniform(0.42, 0.58)),
    }[way]
    centre = hook - (0, drop + extent[1] / 2, 0)
    if centre[1] < extent[1] / 2:
        return []
    cloth = np.concatenate([surface.vertices[::3] for surface in person.surfaces])
    in_front = way in ("clutch", "across") or rng.chance(0.3)
    axis, sign = (2, 1) if in_front else (0, outward)
    reach = np.array([0.5 * extent[2], extent[1] / 2, 0.5 * extent[2]])
    reach[axis] = 0.25
    beside = cloth[(np.abs(cloth - centre) < reach).all(1), axis] * sign
    if len(beside):  # it rests against the hip or the leg
        centre[axis] = sign * max(sign * centre[axis], np.percentile(beside, 85) + extent[0] / 2)
    swing = turn(1, in_front * np.pi / 2 + rng.peaked(-0.9, 0.9))
    taper = 1 + (CUBE[:, 1:2] + 0.5) * (-0.5, 0, rng.uniform(-0.3, 0.2))
    vertices, faces = rounded_hull(CUBE * taper * extent, rng.uniform(0.008, 0.04), 20)
    material = draw_prop_material(rng, library)
    bag = prop_surface("bag", vertices @ swing.T + centre, faces, material, Label.BAG)
    if way == "clutch":
        return [bag]
    ends = centre + np.outer((-0.3, 0.3), swing @ (0, 0, extent[2])) + (0, extent[1] / 2, 0)
    if way == "across":
        path = _round_trunk(cloth, ends.mean(0), _shoulder_top(person, other))
    else:
        over = hook + np.outer((-1, 1), (0, 0, 0.2 * drop)) - (0, 0.1 * drop, 0)
        path = np.array([ends[0], over[0], hook, over[1], ends[1]])
    strap = tube(path, rng.uniform(0.005, 0.012))
    return [bag, prop_surface("strap", *strap, material, Label.BAG)]


def _shoulder_top(person: Person, side: str) -> Array:
    collar, shoulder = person.joints[[JOINT[f"{side}_collar"], JOINT[f"{side}_shoulder"]]]
    return (collar + 3 * shoulder) / 4 + (0, 0.065, 0)


def _round_trunk(cloth: Array, hip: Array, shoulder: Array) -> Array:
    """A path up the chest and down the back, over (N, 3) points of the clothes."""
    line = np.linspace(hip, shoulder, 9)[:-1]
    front, back = line.copy(), line.copy()
    for index, point in enumerate(line):
        near = (np.abs(cloth - point) < (0.03, 0.03, 0.3)).all(1)
        if near.any():
            back[index, 2], front[index, 2] = np.percentile(cloth[near, 2], (2, 95)) + np.array(
                [-0.008, 0.012]
            )
    front[0] = hip
    return np.concatenate([front, shoulder[None], back[::-1]])
