"""The mesh that a procedural design hands over, and the solids that designs are built from."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bodycast_core.arrays import Array

from ..common.geometry import clip

Mesh = tuple[Array, Array]  # vertices and faces


@dataclass(frozen=True, eq=False)
class Design:
    """A garment or a hairstyle on the mean body in its A-pose."""

    mesh: Mesh
    kind: str | None = None  # among `parsing.KINDS`
    follows: Literal["skin", "skirt", "trunk", "head"] = "skin"  # what it is bound to
    trim: Mesh | None = None  # a part in a second colour: a sole, a hat's band, lenses
    corner_uv: Array | None = None  # (F, 3, 2) of `mesh` and `trim`; by default, all round
    collar: str = "none"  # among `parsing.KINDS`


def joined(*meshes: Mesh) -> Mesh:
    starts = np.cumsum([0, *(len(vertices) for vertices, _ in meshes)])
    return (
        np.concatenate([vertices for vertices, _ in meshes]),
        np.concatenate([faces + start for (_, faces), start in zip(meshes, starts, strict=False)]),
    )


def pair(left: Mesh) -> Mesh:
    """A mesh and its mirror image on the body's right."""
    vertices, faces = left
    return joined(left, (vertices * (-1, 1, 1), faces[:, ::-1]))


def clipped(mesh: Mesh, *fields: Array) -> Mesh:
    """The part of a mesh where every (V,) field is negative."""
    values, faces = np.column_stack([mesh[0], *fields]), mesh[1]
    for column in range(3, values.shape[1]):
        values, faces = clip(values, faces, values[:, column])
    return values[:, :3], faces
