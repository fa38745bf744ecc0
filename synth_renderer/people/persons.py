"""One dressed person, standing on the ground at the origin and facing +z."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body import BodyParams
from bodycast_core.camera import transform
from bodycast_core.errors import BodycastError
from bodycast_core.open_body import open_body, population
from bodycast_core.rotations import matrices_to_rotvecs, rotvecs_to_matrices
from bodycast_core.skeleton import JOINT

from ..assets.images import read_heights, read_texture
from ..assets.library import Library
from ..clothes.dressing import dress, hidden_skin
from ..clothes.fabrics import paint_garment
from ..clothes.outfits import Raised, Worn, draw_outfit
from ..dice import Dice
from ..geometry import refine, vertex_normals
from ..pixels import sample
from ..settings import People, Settings
from ..surfaces import Finish, Surface
from . import complexion
from .complexion import Traits
from .mannequins import Figure, Mannequin
from .poses import draw_expression, draw_pose, hip_flexion, with_limbs_clear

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
    surfaces: list[Surface]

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


def draw_person(dice: Dice, library: Library, settings: Settings, mannequin: Mannequin) -> Person:
    traits, shape = _draw_build(dice.fork("build"), settings.people, mannequin)
    probe, normals = mannequin.probe(shape)
    kind, pose = draw_pose(dice.fork("pose"), library, settings.pose, probe)
    pose = with_limbs_clear(
        probe, normals, replace(BodyParams.t_pose(), pose_rotvecs=pose)
    ).pose_rotvecs
    strength = dice.uniform(*settings.people.expression)
    expression = draw_expression(dice.fork("face"), mannequin.model, strength)
    figure = mannequin.figure(BodyParams(pose, shape, expression, np.zeros(3)))

    scanned = dice.chance(settings.people.user_textures)
    own = (
        _in_user_texture(dice.fork("texture"), library, settings, mannequin, figure)
        if scanned
        else None
    )
    style, surfaces = (
        ("texture", [own]) if own else _clothed(dice, library, settings, mannequin, figure, traits)
    )
    person = Person(
        traits, kind, style, figure.params, figure.body.vertices, figure.body.joints, surfaces
    )

    standing_on = [person.vertices, *(each.vertices for each in surfaces if each.name == "shoes")]
    lowest = min(vertices[:, 1].min() for vertices in standing_on)
    matrix = np.eye(4)
    matrix[:3, 3] = -person.joints[0, 0], -lowest, -person.joints[0, 2]
    person = person.moved(matrix)
    for surface in person.surfaces:  # long hems lie on the ground
        surface.vertices[:, 1].clip(0, out=surface.vertices[:, 1])
    return person


def _draw_build(dice: Dice, settings: People, mannequin: Mannequin) -> tuple[Traits, Array]:
    people, gender = population(), mannequin.model.gender
    male = dice.chance(settings.male) if gender == "neutral" else gender == "male"
    ages = ((people.age - _YOUNG_ADULT) / (1 - _YOUNG_ADULT)).clip(0, 1)
    fitting = people.male == male
    for values, (low, high) in ((people.weight, settings.weight), (ages, settings.age)):
        fitting &= (values >= low) & (values <= high)
    if not fitting.any():
        raise BodycastError("No one fits the ranges of people.weight and people.age. Widen them.")
    # Very heavy people are common in the population, so that its basis spans them.
    rows = np.flatnonzero(fitting)
    row = dice.choice(
        rows.tolist(), np.interp(people.weight[rows], (0.6, 1.1), (1, 0.45)).tolist()
    )
    # Tone follows ancestry only loosely: the rank keeps every tone about equally common.
    darkness = people.african + dice.fork("tones").rng.normal(0, 0.15, len(ages))
    low, high = settings.skin_tone
    tone = low + (high - low) * (darkness < darkness[row]).mean()
    traits = Traits(male, *map(float, (ages[row], people.weight[row], people.muscle[row], tone)))
    shape = people.shapes[row] + dice.rng.normal(0, 0.1, people.shapes.shape[1])
    return traits, mannequin.shape_like(shape)


def _clothed(
    dice: Dice,
    library: Library,
    settings: Settings,
    mannequin: Mannequin,
    figure: Figure,
    traits: Traits,
) -> tuple[str, list[Surface]]:
    raised = Raised(
        legs=hip_flexion(figure.params.pose_rotvecs) > _RAISED_THIGH_RADIANS,
        arms=figure.body.joints[_ELBOWS, 1].max() > figure.body.joints[JOINT["spine3"], 1],
    )
    style, outfit = draw_outfit(
        dice.fork("outfit"), library, settings.clothes, traits.male, raised
    )
    head, paint = dice.fork("head"), dice.fork("paint")
    hair_colour = complexion.draw_hair_colour(head, traits)
    bald = head.chance(settings.people.bald * (1.8 if traits.male else 0.2))
    hair = complexion.draw_facial_hair(head, library, traits)
    if not bald and all(worn.garment.slot != "veil" for worn in outfit):
        hair.append(complexion.draw_hair(head, library, traits))
    eyes = complexion.draw_eyes(head, library, traits) if mannequin.model.kind == "open" else None
    hats = [worn for worn in outfit if worn.garment.slot == "hat"]
    outfit = [worn for worn in outfit if worn not in hats]
    outfit += [*map(Worn, hair), *hats, *([Worn(eyes[0])] if eyes else [])]

    def finish(texture: Array) -> Finish:
        return _finish(paint, settings, texture)

    model, vertices = mannequin.model, figure.body.vertices
    skin = finish(complexion.paint_skin(head, library, traits, hair_colour))
    body = Surface(
        "skin",
        vertices,
        model.faces,
        mannequin.skin_uv,
        replace(skin, roughness=0.25 + 0.5 * skin.roughness),
    )
    hidden = np.append(hidden_skin(outfit), False).take(mannequin.open_vertices, mode="clip")
    surfaces = [body.only(~hidden[model.faces].all(1) & ~mannequin.eye_faces)]
    if not eyes:
        on_open = mannequin.on_open.interpolate(open_body().template)
        uv, texture = complexion.paint_eyeballs(head, on_open[model.faces])
        eyeballs = Surface("eyes", vertices, model.faces, uv, Finish(texture, 0.2, 0.5))
        surfaces.append(eyeballs.only(mannequin.eye_faces))

    layers = dress(dice.fork("wrinkles"), figure, outfit, dice.uniform(*settings.clothes.wrinkles))
    for worn, layer in zip(outfit, layers, strict=True):
        garment = worn.garment
        everywhere, uv = np.ones_like(layer.shown), garment.fine.corner_values
        if eyes and garment is eyes[0]:
            pieces = [(everywhere, uv, Finish(eyes[1], 0.2, 0.5))]
        elif garment in hair:
            texture = complexion.paint_hair(paint, library, garment, hair_colour)
            pieces = [(everywhere, uv, Finish(texture, paint.uniform(0.45, 0.7), 0.2))]
        else:
            painted = paint_garment(paint, library, settings.clothes, garment)
            pieces = [(each.faces, each.corner_uv, finish(each.texture)) for each in painted]
        for faces, corner_uv, look in pieces:
            whole = Surface(garment.slot, layer.vertices, garment.fine.faces, corner_uv, look)
            surfaces.append(whole.only(faces & layer.shown))
    return style, [surface for surface in surfaces if len(surface.faces)]


def _in_user_texture(
    dice: Dice, library: Library, settings: Settings, mannequin: Mannequin, figure: Figure
) -> Surface | None:
    """The body in one of the user's textures and displacement maps, drawn independently."""
    size, model = 2 * library.texture_size, mannequin.model

    def colours(path: Path) -> Array:
        return read_texture.__wrapped__(path, size)[..., :3]  # too large and many to keep

    texture = library.draw(dice, "textures", colours)
    if texture is None:
        return None
    vertices, faces = figure.body.vertices, model.faces
    corner_uv = model.uv[model.uv_faces] if len(model.uv_faces) else mannequin.skin_uv
    heights = library.draw(dice, "displacements", lambda path: read_heights(path, size))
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
    return Surface("body", vertices, faces, corner_uv, _finish(dice, settings, texture))


def _finish(dice: Dice, settings: Settings, texture: Array) -> Finish:
    light = settings.light
    roughness = dice.peaked(*light.roughness, peak=0.8)
    return Finish(texture, roughness, dice.peaked(*light.specular, peak=0.2))
