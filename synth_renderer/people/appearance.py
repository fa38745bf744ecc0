"""The painted surfaces of a posed body in its outfit, with skin, eyes and hair."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.open_body import open_body
from bodycast_core.records.parsing import Label, Outfit

from ..assets.library import Library
from ..body.base_body import BaseBody, PosedBaseBody
from ..clothes.attributes import ROLES, garment_cover, outfit_attributes
from ..clothes.dressing import dress, hidden_skin
from ..clothes.fabrics import Painted, paint_garment
from ..clothes.outfits import Worn
from ..clothes.patterns import draw_colour
from ..common.rng import Rng
from ..common.surfaces import PbrMaterial, TexturedMesh
from ..settings import Settings
from . import complexion
from .complexion import Traits
from .hair import draw_facial_hair, draw_hair, draw_hair_colour, paint_hair

_STUBBLE = 0.4  # the share of men without a beard's mesh who get a painted one
_FULL_BEARD = 0.6  # the density from which it is more than stubble


class Appearance(NamedTuple):
    surfaces: list[TexturedMesh]
    attributes: Outfit
    cover: Array | None
    surfaces_on: Callable[[PosedBaseBody], list[TexturedMesh]]  # the same body in another pose


def dressed(
    rng: Rng,
    library: Library,
    settings: Settings,
    base_body: BaseBody,
    figure: PosedBaseBody,
    traits: Traits,
    outfit: list[Worn],
) -> Appearance:
    """Add hair and eyes to an outfit, put it all on, and paint it."""
    head, paint, clothes = rng.fork("head"), rng.fork("paint"), settings.clothes
    hats = [worn for worn in outfit if worn.garment.slot == "hat"]
    bald = head.chance(settings.people.bald * (1.8 if traits.male else 0.2))
    hair, hair_colour = draw_facial_hair(head, library, traits), draw_hair_colour(head, traits)
    if not bald and all(worn.garment.slot != "veil" for worn in outfit):
        hair.append(draw_hair(head, library, traits, clothes.procedural, bool(hats)))
    eyes = complexion.draw_eyes(head, library, traits) if base_body.model.kind == "open" else None
    outfit = [worn for worn in outfit if worn not in hats]
    outfit += [*map(Worn, hair), *hats, *([Worn(eyes[0])] if eyes else [])]
    garments = [worn.garment for worn in outfit]
    attributes = outfit_attributes(garments)

    skin = complexion.paint_skin(head, library, traits, hair_colour)[..., :3]
    if traits.male and attributes["beard"] == "none" and head.chance(_STUBBLE):
        density = head.uniform(0.2, 1)
        skin = complexion.with_stubble(head, skin, hair_colour, density)
        attributes["beard"] = "beard" if density > _FULL_BEARD else "stubble"
    skin_material = draw_material(paint, settings, skin)
    bare = _body(head, base_body, figure, outfit, skin_material, not eyes)

    wrinkling, cloth = rng.uniform(*clothes.wrinkles), list[tuple[int, TexturedMesh, Array]]()
    layers = dress(rng.fork("wrinkles"), figure, outfit, wrinkling)
    theme = draw_colour(paint, sober=True) if paint.chance(clothes.matching) else None
    for number, (garment, layer) in enumerate(zip(garments, layers, strict=True)):
        everywhere, uv = np.ones_like(layer.shown), garment.fine.corner_values
        if eyes and garment is eyes[0]:
            pieces = [
                (Painted(Label.SKIN, everywhere, uv, eyes[1]), PbrMaterial(eyes[1], 0.2, 0.5))
            ]
        elif garment in hair:
            texture = paint_hair(
                paint, library, garment, hair_colour, complexion.skin_colour(skin)
            )
            whole = Painted(Label(garment.classes[0]), everywhere, uv, texture)
            pieces = [(whole, PbrMaterial(texture, paint.uniform(0.4, 0.7), 0.2))]
        else:
            pieces = [
                (each, draw_material(paint, settings, each.texture, _shine(each.label, settings)))
                for each in paint_garment(paint, library, clothes, garment, theme)
            ]
        for each, material in pieces:
            for role in ROLES.get(each.label, ()) if garment.slot != "neckwear" else ():
                attributes.pop(f"{role}_pattern", None)
                attributes |= {f"{role}_pattern": each.pattern} if each.pattern else {}
            surface = TexturedMesh(
                garment.slot,
                layer.vertices,
                garment.fine.faces,
                each.corner_uv,
                material,
                each.label,
            )
            cloth.append((number, surface, each.faces & layer.shown))

    def surfaces_on(posed: PosedBaseBody) -> list[TexturedMesh]:
        worn = layers if posed is figure else dress(rng.fork("wrinkles"), posed, outfit, wrinkling)
        placed = [(posed.body.vertices, mesh, kept) for mesh, kept in bare]
        placed += [(worn[number].vertices, mesh, kept) for number, mesh, kept in cloth]
        return [replace(mesh, vertices=at).only(kept) for at, mesh, kept in placed if kept.any()]

    return Appearance(surfaces_on(figure), attributes, garment_cover(garments), surfaces_on)


def draw_material(rng: Rng, settings: Settings, texture: Array, shine: float = 0) -> PbrMaterial:
    """A matt material; or, with the chance `shine`, one like satin, leather or vinyl."""
    if rng.chance(shine):
        return PbrMaterial(texture, rng.uniform(0.22, 0.42), rng.uniform(0.4, 1))
    light = settings.light
    roughness = rng.peaked(*light.roughness, peak=0.8)
    return PbrMaterial(texture, roughness, rng.peaked(*light.specular, peak=0.2))


def _shine(label: Label, settings: Settings) -> float:
    return {Label.GLASSES: 1, Label.SHOES: 0.4}.get(label, settings.clothes.shiny)


def _body(
    rng: Rng,
    base_body: BaseBody,
    figure: PosedBaseBody,
    outfit: list[Worn],
    skin: PbrMaterial,
    with_eyeballs: bool,
) -> list[tuple[TexturedMesh, Array]]:
    """The skin, and the body's own eyeballs if they are wanted, each with the faces that show."""
    model, vertices = base_body.model, figure.body.vertices
    skin = replace(skin, roughness=0.25 + 0.5 * skin.roughness)
    body = TexturedMesh("skin", vertices, model.faces, base_body.skin_uv, skin)
    hidden = np.append(hidden_skin(outfit), False).take(base_body.open_vertices, mode="clip")
    surfaces = [(body, ~hidden[model.faces].all(1) & ~base_body.eye_faces)]
    if with_eyeballs:
        on_open = base_body.on_open.interpolate(open_body().template)
        uv, texture = complexion.paint_eyeballs(rng, on_open[model.faces])
        eyeballs = TexturedMesh("eyes", vertices, model.faces, uv, PbrMaterial(texture, 0.2, 0.5))
        surfaces.append((eyeballs, base_body.eye_faces))
    return surfaces
