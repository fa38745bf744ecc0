"""Chooses garments that go together, from the assets and the procedural designs."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from bodycast_core.arrays import Array

from ..assets.library import Library
from ..dice import Dice
from ..people import anatomy
from ..people.anatomy import mean_skin
from ..settings import Clothes
from .garments import Garment, read_garment, read_label
from .tailoring import draw_design, underwear

_DECENT_SHARE = 0.9  # of the hips and of the chest, that must be covered


@dataclass(frozen=True, eq=False)
class Worn:
    garment: Garment
    ease: float = 0.0  # 0 is skin-tight and 1 baggy; only procedural garments follow it


def draw_outfit(
    dice: Dice, library: Library, settings: Clothes, male: bool, legs_raised: bool
) -> tuple[str, list[Worn]]:
    """The style, and the garments from the innermost outward. Raised legs rule out skirts."""
    style = dice.pick(settings.styles)
    skirts = not (male or legs_raised or style == "tight")
    robes = skirts or (male and not legs_raised and dice.chance(0.15))

    boots = dice.chance(0.25 if male else 0.6)

    def asset(slot: str) -> Garment | None:
        def load(path: Path) -> Garment | None:
            label = read_label(path)
            if label.slot != slot or (
                label.female if male else label.male and slot == "whole" and dice.chance(0.5)
            ):
                return None
            if label.male and not male and slot == "neckwear":
                return None
            garment = read_garment(path, slot)
            if slot == "shoes" and garment.rest[:, 1].max() > anatomy.ANKLE + 0.15 and not boots:
                return None
            if slot in ("top", "bottom", "whole") and style == "tight" and not garment.tight:
                return None
            if garment.skirted and not (
                skirts or (robes and slot != "bottom") or (slot == "coat" and not legs_raised)
            ):
                return None
            if male and slot in ("top", "whole") and not _covers(garment.covered, "shoulders"):
                return None
            return garment

        return library.draw(dice.fork(slot), "clothes", load)

    def cloth(slot: str, kind: str | None, least_ease: float = 0.15) -> list[Worn]:
        procedural = settings.procedural ** (0.35 if slot == "coat" else 1)  # coats are scarce
        garment = None if kind and dice.chance(procedural) else asset(slot)
        if garment is None and kind:
            garment = draw_design(dice, library, kind)
        ease = dice.uniform(0, 0.1) if style == "tight" else dice.uniform(least_ease, 1)
        return [Worn(garment, ease)] if garment else []

    def accessory(slot: str, chance: float) -> list[Worn]:
        return cloth(slot, None) if dice.chance(chance) else []

    clothes = cloth("whole", "dress" if skirts else None) if dice.chance(0.36) else []
    if not clothes:
        bottom = cloth("bottom", "skirt" if skirts and dice.chance(0.4) else "trousers")
        clothes = [*bottom, *cloth("top", "shirt")]
    elif clothes[0].garment.rest[:, 1].min() > anatomy.CROTCH - 0.12 and dice.chance(
        0.9 if male else 0.6
    ):
        trousers = Worn(draw_design(dice, library, "trousers"), 0.4 * (style != "tight"))
        is_tunic = clothes[0].garment.slot == "whole" and not clothes[0].garment.tight
        clothes = [trousers, *clothes] if is_tunic else [*clothes, trousers]
    if clothes[0].garment.skirted and dice.chance(0.25):
        clothes = [Worn(draw_design(dice, library, "trousers")), *clothes]  # leggings
    covered = np.any([each.garment.covered for each in clothes], 0)
    zones = {"bottom": "hips", "top": "chest"}
    beneath = [Worn(underwear(slot)) for slot, zone in zones.items() if not _covers(covered, zone)]

    shoes = []
    if dice.chance(settings.shoes):
        pair = None if dice.chance(0.3 * settings.procedural) else asset("shoes")
        shoes = [Worn(pair or draw_design(dice, library, "shoes"))]
    coat = cloth("coat", "coat", 0.55) if style == "layered" else []
    if coat and legs_raised and coat[0].garment.rest[:, 1].min() < anatomy.CROTCH - 0.1:
        coat = []
    rare = settings.accessories
    return style, [
        *shoes,
        *accessory("gloves", 0.15 * rare),
        *beneath,
        *clothes,
        *accessory("neckwear", 0.6 * rare),
        *coat,
        *accessory("pack", 0.25 * settings.bag),
        *accessory("glasses", rare),
        *(accessory("veil", 0.25 * rare * (not male)) or accessory("hat", rare)),
    ]


def _covers(covered: Array, zone: str) -> bool:
    return bool(covered[_zones()[zone]].mean() >= _DECENT_SHARE)


@cache
def _zones() -> dict[str, Array]:
    skin = mean_skin()
    x, y, z = np.abs(skin.vertices[:, 0]), skin.vertices[:, 1], skin.vertices[:, 2]
    return {
        "hips": (x < 0.04) & (np.abs(y - anatomy.CROTCH - 0.04) < 0.05),
        "chest": (np.abs(x - 0.08) < 0.035) & (np.abs(y - anatomy.BUST) < 0.025) & (z > 0.05),
        "shoulders": (np.abs(x - 0.115) < 0.015) & (y > 0.42) & (y < 0.54),
    }
