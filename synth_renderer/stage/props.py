"""Things that hide part of the person: poles, rails and furniture."""

import itertools

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.meshes import face_normals
from bodycast_core.records.parsing import Label

from ..assets.library import Library
from ..clothes.patterns import draw_colour, pattern_tile
from ..clothes.shapes import joined
from ..common.geometry import rounded_hull
from ..common.pixels import to_levels
from ..common.rng import Rng
from ..common.surfaces import PbrMaterial, TexturedMesh
from ..people.persons import Person
from .viewpoints import Viewpoint

CUBE = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
_Parts = list[tuple[Array, Array]]  # vertices and faces


def draw_occluder(
    rng: Rng, library: Library, view: Viewpoint, person: Person
) -> list[TexturedMesh]:
    """A pole, a rail, or a table or chair that stays under the camera's line to the hips."""
    camera = view.position @ view.heading
    front = max((surface.vertices @ view.heading[:, 2]).max() for surface in person.surfaces)
    z = front + rng.uniform(0.15, 0.7)
    if z > 0.65 * camera[2]:
        return []
    hips = person.joints[0, 1] + (camera[1] - person.joints[0, 1]) * z / camera[2]
    nearness, kind = 1 - z / camera[2], rng.choice(["pole", "rail", "furniture"], [1, 1, 2])
    thickness = rng.uniform(0.03, 0.1) * nearness
    if kind == "pole":
        extent = np.array([thickness, rng.uniform(1, 3), thickness])
    elif kind == "rail":
        extent = np.array([6, thickness, thickness])
    else:
        extent = np.array([rng.uniform(0.3, 1.2), rng.uniform(0.4, 0.9) * min(hips, 1.1), 0.25])
    height = rng.uniform(0.5, 1.2) * hips if kind == "rail" else extent[1] / 2
    centre = (
        rng.uniform(-1, 1) * (0.25 * nearness + 0.4 * extent[0] * (kind == "furniture")),
        height,
        z,
    )
    parts = [(extent, np.array([0, height, 0]))]
    if kind == "furniture":
        parts = _furniture(rng, extent, back=rng.chance(0.3))
    origin = view.heading @ (np.array(centre) * (1, 0, 1))
    return [_assembled(kind, parts, view.heading, origin, draw_prop_material(rng, library))]


def draw_seat(rng: Rng, library: Library, person: Person) -> list[TexturedMesh]:
    """A stool, a chair, a bench or a block under someone who sits."""
    hips = person.joints[0]
    beneath = person.vertices[np.abs(person.vertices - hips)[:, [0, 2]].max(1) < 0.12]
    height = beneath[:, 1].min() + 0.02
    if height < 0.1:
        return []
    width = rng.choice([rng.uniform(0.36, 0.55), rng.uniform(0.9, 1.8)], [2, 1])
    parts = _furniture(rng, np.array([width, height, 0.42]), back=rng.chance(0.6))
    return [
        _assembled("seat", parts, np.eye(3), hips * (1, 0, 1), draw_prop_material(rng, library))
    ]


def _furniture(rng: Rng, extent: Array, back: bool) -> _Parts:
    """The extents and centres of the boards of a table or a seat, which stands on the origin."""
    width, height, depth = extent
    board = rng.choice([rng.uniform(0.025, 0.08), height], [3, 1])
    leg = rng.uniform(0.02, 0.06)
    parts = [((width, board, depth), (0, height - board / 2, 0))]
    for x, z in itertools.product((-0.45, 0.45), repeat=2):
        parts.append(((leg, height, leg), (x * width, height / 2, z * depth)))
    if back:
        tall = rng.uniform(0.25, 0.5)
        parts.append(((width, tall, 0.04), (0, height + tall / 2, -depth / 2 - 0.08)))
    return [(np.array(size), np.array(centre)) for size, centre in parts]


def _assembled(
    name: str, parts: _Parts, axes: Array, origin: Array, material: PbrMaterial
) -> TexturedMesh:
    hulls = [(*rounded_hull(CUBE * size, 0.008, 13), centre) for size, centre in parts]
    vertices, faces = joined(*((each + centre, faces) for each, faces, centre in hulls))
    return prop_surface(name, vertices @ axes.T + origin, faces, material)


def draw_prop_material(rng: Rng, library: Library) -> PbrMaterial:
    colour = draw_colour(rng, sober=rng.chance(0.6))
    tile = pattern_tile(rng, library, colour)[0] if rng.chance(0.25) else colour[None, None]
    return PbrMaterial(to_levels(tile), rng.uniform(0.3, 0.9), rng.uniform(0.1, 0.5))


def prop_surface(
    name: str,
    vertices: Array,
    faces: Array,
    material: PbrMaterial,
    label: Label = Label.BACKGROUND,
) -> TexturedMesh:
    """Textured by projecting each face along its main axis."""
    axis = np.abs(face_normals(vertices, faces)).argmax(1)
    planes = np.array([(2, 1), (0, 2), (0, 1)])[axis]
    corner_uv = 6 * np.take_along_axis(vertices[faces], planes[:, None], 2)
    return TexturedMesh(
        name, vertices.astype(np.float32), faces, corner_uv.astype(np.float32), material, label
    )
