"""Puts garments on a posed body, layer over layer, so that nothing shows through."""

from dataclasses import dataclass

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import skin as skin_points
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.meshes import vertex_normals

from ..body.anatomy import ELBOW_REACH, SKIN_COUNT, arm_reach, mean_skin, nipple_distances
from ..body.base_body import PosedBaseBody
from ..common.geometry import diffuse, dilate, dot, normalized
from ..common.rng import Rng
from .draping import hang, over_obstacles, wrinkles
from .garments import CLOTH_SLOTS, Garment
from .outfits import Worn

_LAYER_METRES = 0.004  # between one layer and the next
_THICKEST_METRES = 0.06  # what stands farther off the skin is not a layer on it
_PUSHED_SLOTS = (*CLOTH_SLOTS, "neckwear", "pack", "hair", "veil")


@dataclass(frozen=True, eq=False)
class Layer:
    vertices: Array  # (V, 3), posed
    shown: Array  # (F,) the faces that no outer layer hides


def dress(rng: Rng, figure: PosedBaseBody, outfit: list[Worn], wrinkling: float) -> list[Layer]:
    """Fit the garments to the posed body: one layer for each, the innermost first."""
    skin = mean_skin()
    skin_normals = normalized(diffuse(vertex_normals(figure.skin, skin.faces), skin.neighbours, 2))
    stack = np.zeros(SKIN_COUNT, np.float32)  # how thick the layers so far are
    layers = []
    for index, worn in enumerate(outfit):
        garment, outer = worn.garment, [each.garment for each in outfit[index + 1 :]]
        outer = [
            each for each in outer if (each.slot in ("hat", "veil")) == (garment.slot == "hair")
        ]
        under_skin = figure.skin.take(garment.anchors, 0)
        outward = skin_normals.take(garment.anchors, 0)
        vertices = _posed(worn, figure)
        if garment.slot == "hat":  # it was made for a bald head
            vertices = vertices + 0.055 * (vertices - figure.body.joints[JOINT["head"]])
        if garment.slot in _PUSHED_SLOTS:
            heights = dot(vertices - under_skin, outward)
            seen = diffuse((~garment.buried).astype(np.float32), skin.neighbours, 4)
            vertices = vertices + _push(garment, heights, stack * seen, skin_normals)
        if garment.slot in CLOTH_SLOTS:
            pressed = _under(outer, "covered").astype(np.float32)
            pressed = diffuse(pressed.take(garment.anchors), garment.neighbours, 3)
            if pressed.any() and not garment.skirted:  # an outer layer flattens an inner one
                spare = (heights - stack[garment.anchors] - 2 * _LAYER_METRES).clip(0, 0.03)
                flattening = outward * (0.7 * pressed * spare)[:, None]
                vertices = vertices - diffuse(flattening, garment.neighbours, 3)
            slack = (
                0.25 + worn.ease if garment.material is None else 0.35 if garment.tight else 0.8
            )
            heights = wrinkles(rng, garment, figure.params.pose_rotvecs) * (wrinkling * slack)
            heights *= 1 - 0.9 * pressed
            normals = diffuse(vertex_normals(vertices, garment.fine.faces), garment.neighbours, 4)
            # Both sides of a lined garment move outward, whichever way their faces turn.
            side = (4 * dot(normals, outward)).clip(-1, 1)
            if garment.material is None:
                side[:] = 1
            vertices = vertices + normals * (heights * diffuse(side, garment.neighbours))[:, None]
        if garment.slot in (*CLOTH_SLOTS, "shoes", "neckwear", "pack"):
            heights = dot(vertices - under_skin, outward) * (garment.gaps < _THICKEST_METRES)
            thickness = np.zeros(SKIN_COUNT, np.float32)
            np.maximum.at(thickness, garment.anchors, heights.clip(0, _THICKEST_METRES))
            stack = np.maximum(stack, dilate(thickness, skin.neighbours))
        if garment.slot == "shoes":  # boots show under a skirt, but not inside trousers
            outer = [each for each in outer if not each.skirted]
        hidden = _under(outer, "buried")[garment.anchors]
        layers.append(Layer(vertices.astype(np.float32), ~hidden[garment.fine.faces].all(1)))
    return layers


def hidden_skin(outfit: list[Worn]) -> Array:
    """(13380,): skin that need not be drawn, and so cannot poke through."""
    garments = [worn.garment for worn in outfit if worn.garment.slot != "hat"]
    nipples = nipple_distances() < 0.03  # cloth passes under them
    return _under(garments, "hidden") | (_under(garments, "covered") & nipples)


def _under(garments: list[Garment], which: str) -> Array:
    return np.any([np.zeros(SKIN_COUNT, bool), *(getattr(each, which) for each in garments)], 0)


def _posed(worn: Worn, figure: PosedBaseBody) -> Array:
    garment = worn.garment
    coarse = garment.binding.fit(figure.basemesh)
    if garment.material is None and garment.slot in CLOTH_SLOTS:
        coarse = hang(coarse, garment, figure.basemesh_joints, worn.ease)
    coarse = skin_points(coarse, garment.weights, figure.bone_rotations, figure.bone_offsets)
    if garment.material is None and garment.kind == "cape":
        skin = mean_skin()
        to_elbows = (skin.arm < 0.5) | (arm_reach(skin.vertices) < ELBOW_REACH + 0.05)
        obstacles = figure.skin[to_elbows & (skin.head < 0.1)]
        coarse = over_obstacles(coarse, obstacles, figure.body.joints[JOINT["spine3"]])
    if not garment.fine.levels:
        return coarse
    return garment.fine.curved(coarse, vertex_normals(coarse, garment.coarse_faces))


def _push(garment: Garment, heights: Array, stack: Array, skin_normals: Array) -> Array:
    """(V, 3) smooth offsets that lift a garment clear of the skin and the layers on it."""
    skin = mean_skin()
    floor = stack[garment.anchors]
    lacking = (floor + _LAYER_METRES - heights).clip(0, floor + 0.012)
    if garment.slot in ("hair", "veil"):  # it may lie on the scalp, but not inside a coat
        lacking *= smoothstep(0.6, 0.1, skin.head[garment.anchors])
    lift = np.zeros(SKIN_COUNT, np.float32)
    np.maximum.at(lift, garment.anchors, lacking)
    lift = diffuse(dilate(lift, skin.neighbours), skin.neighbours, 4)
    offsets = (skin_normals * lift[:, None]).take(garment.anchors, 0)
    return diffuse(offsets, garment.neighbours, 10)
