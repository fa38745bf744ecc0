"""One dressed person, standing on the ground at the origin and facing +z."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.open_body import open_body, population
from bodycast_core.body.skeleton import JOINT
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.camera import transform
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.meshes import vertex_normals
from bodycast_core.geometry.rotations import matrices_to_rotvecs, rotvecs_to_matrices
from bodycast_core.records.parsing import Outfit

from ..assets.images import read_heights, read_texture
from ..assets.library import Library
from ..body.anatomy import WAIST
from ..body.base_body import BaseBody, PosedBaseBody
from ..clothes.footwear import HEEL_RADIANS
from ..clothes.outfits import Raised, Worn, draw_outfit
from ..common.geometry import refine
from ..common.pixels import sample
from ..common.rng import Rng
from ..common.surfaces import TexturedMesh
from ..settings import PeopleSettings, Settings
from .appearance import Appearance, draw_material, dressed
from .complexion import Traits
from .poses import draw_expression, draw_pose, hip_flexion, in_heels, with_limbs_clear

_YOUNG_ADULT = 2 / 3  # on MakeHuman's scale of age
_RAISED_THIGH_RADIANS = 0.85
_ELBOWS = [JOINT["left_elbow"], JOINT["right_elbow"]]
_DISPLACED_EDGE_METRES = 0.008


@dataclass(frozen=True, eq=False)
class Person:
    traits: Traits
    pose_kind: str
    style: str  # of the clothes; "texture" for the user's own
    params: BodyParams
    vertices: Array  # (V, 3) of the bare body, in the world
    joints: Array  # (55, 3)
    surfaces: list[TexturedMesh]
    attributes: Outfit
    cover: Array | None  # from `garment_cover`; None in a user's texture, which has no classes
    surfaces_on: Callable[[PosedBaseBody], list[TexturedMesh]]  # the same body in another pose

    def moved(self, matrix: Array) -> "Person":
        """Turned and shifted by a (4, 4) matrix."""
        joints, pose = transform(matrix, self.joints), self.params.pose_rotvecs.copy()
        pose[0] = matrices_to_rotvecs(matrix[:3, :3] @ rotvecs_to_matrices(pose[0]))
        translation = self.params.translation + joints[0] - self.joints[0]
        return replace(
            self,
            params=replace(self.params, pose_rotvecs=pose, translation=translation),
            vertices=transform(matrix, self.vertices),
            joints=joints,
            surfaces=[surface.moved(matrix) for surface in self.surfaces],
        )


def draw_person(rng: Rng, library: Library, settings: Settings, base_body: BaseBody) -> Person:
    traits, shape = _draw_build(rng.fork("build"), settings.people, base_body)
    probe, normals = base_body.probe(shape)
    kind, pose = draw_pose(rng.fork("pose"), library, settings.pose, probe)
    pose = with_limbs_clear(
        probe, normals, replace(BodyParams.t_pose(), pose_rotvecs=pose)
    ).pose_rotvecs
    strength = rng.uniform(*settings.people.expression)
    expression = draw_expression(rng.fork("face"), base_body.model, strength)
    at_pose = pose_body(probe, replace(BodyParams.t_pose(), pose_rotvecs=pose)).joints
    raised = Raised(
        legs=kind in ("inverted", "lying", "balancing")
        or (kind != "sitting" and hip_flexion(pose) > _RAISED_THIGH_RADIANS),
        arms=kind in ("inverted", "lying")
        or at_pose[_ELBOWS, 1].max() > at_pose[JOINT["spine3"], 1],
    )
    texture = None
    if rng.chance(settings.people.user_textures):
        texture = _user_texture(rng.fork("texture"), library)
    style, outfit = "texture", list[Worn]()
    if texture is None:
        style, outfit = draw_outfit(
            rng.fork("outfit"), library, settings.clothes, traits.male, raised
        )
    if any(worn.garment.kind == "heel" for worn in outfit):
        pose = in_heels(pose, HEEL_RADIANS)
    figure = base_body.figure(BodyParams(pose, shape, expression, np.zeros(3)))
    if texture is None:
        look = dressed(rng, library, settings, base_body, figure, traits, outfit)
    else:

        def own(posed: PosedBaseBody) -> list[TexturedMesh]:
            return [_in_texture(rng.fork("maps"), library, settings, base_body, posed, texture)]

        look = Appearance(own(figure), {}, None, own)
    surfaces, body = look.surfaces, figure.body
    person = Person(traits, kind, style, figure.params, body.vertices, body.joints, *look)

    standing_on = [person.vertices, *(each.vertices for each in surfaces if each.name == "shoes")]
    lowest = min(vertices[:, 1].min() for vertices in standing_on)
    matrix = np.eye(4)
    matrix[:3, 3] = -person.joints[0, 0], -lowest, -person.joints[0, 2]
    person = person.moved(matrix)
    for surface in person.surfaces:  # long hems lie on the ground
        surface.vertices[:, 1].clip(0, out=surface.vertices[:, 1])
    return person


def _draw_build(rng: Rng, settings: PeopleSettings, base_body: BaseBody) -> tuple[Traits, Array]:
    people, gender = population(), base_body.model.gender
    male = rng.chance(settings.male) if gender == "neutral" else gender == "male"
    ages = ((people.age - _YOUNG_ADULT) / (1 - _YOUNG_ADULT)).clip(0, 1)
    fitting = people.male == male
    ranges = settings.weight, settings.muscle, settings.age
    for values, (low, high) in zip((people.weight, people.muscle, ages), ranges, strict=True):
        fitting &= (values >= low) & (values <= high)
    if not fitting.any():
        raise BodycastError("No one fits the ranges of people.weight, muscle and age. Widen them.")
    # Very heavy people are common in the population, so that its basis spans them.
    rows = np.flatnonzero(fitting)
    weights = np.interp(people.weight[rows], (0.6, 1.1), (1, 0.45))
    weights *= np.interp(people.muscle[rows], (0.6, 0.9), (1, 1.6))
    row = rng.choice(rows.tolist(), weights.tolist())
    # Tone follows ancestry only loosely: the rank keeps every tone about equally common.
    darkness = people.african + rng.fork("tones").numpy.normal(0, 0.15, len(ages))
    low, high = settings.skin_tone
    tone = low + (high - low) * (darkness < darkness[row]).mean()
    traits = Traits(male, *map(float, (ages[row], people.weight[row], people.muscle[row], tone)))
    shape = people.shapes[row] + rng.numpy.normal(0, 0.1, people.shapes.shape[1])
    if not male and traits.age < 0.5 and rng.chance(settings.pregnant):
        shape = shape + rng.uniform(0.5, 1) * _pregnancy()
    return traits, base_body.shape_like(shape)


@cache
def _pregnancy() -> Array:
    """The open body's shape coefficients that come nearest to a belly at full term."""
    body = open_body()
    x, y, z = body.template.T
    belly = np.exp(-((x / 0.14) ** 2) - ((y - WAIST + 0.02) / 0.13) ** 2) * smoothstep(0, 0.08, z)
    basis = body.shape_basis.reshape(len(body.shape_basis), -1).astype(float)
    moved = np.outer(belly, (0, 0, 0.15)).ravel()
    return np.linalg.solve(basis @ basis.T + 0.004 * np.eye(len(basis)), basis @ moved)


def _user_texture(rng: Rng, library: Library) -> Array | None:
    def colours(path: Path) -> Array:  # too large and many to keep
        return read_texture.__wrapped__(path, 2 * library.texture_size)[..., :3]

    return library.draw(rng, "textures", colours)


def _in_texture(
    rng: Rng,
    library: Library,
    settings: Settings,
    base_body: BaseBody,
    figure: PosedBaseBody,
    texture: Array,
) -> TexturedMesh:
    """The body in a texture of the user's, and one of their displacement maps."""
    size, model = 2 * library.texture_size, base_body.model
    vertices, faces = figure.body.vertices, model.faces
    corner_uv = model.uv[model.uv_faces] if len(model.uv_faces) else base_body.skin_uv
    heights = library.draw(rng, "displacements", lambda path: read_heights(path, size))
    if heights is not None:
        fine = refine(model.template, faces, corner_uv, _DISPLACED_EDGE_METRES)
        vertices = fine.curved(vertices, vertex_normals(vertices, faces))
        faces, corner_uv = fine.faces, fine.corner_values
        at_corners = sample(heights, *corner_uv.reshape(-1, 2).T)[:, 0]
        lift = np.bincount(faces.ravel(), at_corners, len(vertices))  # the mean, across seams
        lift *= settings.people.displacement_metres / np.bincount(
            faces.ravel(), None, len(vertices)
        ).clip(1)
        vertices = vertices + vertex_normals(vertices, faces) * lift[:, None]
    return TexturedMesh("body", vertices, faces, corner_uv, draw_material(rng, settings, texture))
