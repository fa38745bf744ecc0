"""Chooses garments that go together, from the assets and the procedural designs."""

from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from bodycast_core.arrays import Array

from ..assets.library import Library
from ..dice import Dice
from ..people import anatomy
from ..people.anatomy import mean_skin
from ..settings import Clothes
from .garments import CLOTH_SLOTS, TIGHT_METRES, Garment, read_garment, read_label
from .tailoring import draw_design, underwear

_LONG_COAT = anatomy.CROTCH - 0.1
_DECENT_SHARE = 0.9  # of the hips and of the chest, that must be covered
# Powers of `Clothes.procedural`: libraries have few coats, and many suits, dresses and shoes.
_SCARCITY = {"coat": 0.35, "whole": 1.8, "shoes": 3}


@dataclass(frozen=True, eq=False)
class Worn:
    garment: Garment
    ease: float = 0.0  # 0 is skin-tight and 1 baggy; only procedural garments follow it


@dataclass(frozen=True)
class Raised:
    """What the pose rules out: skinning cannot lift a skirt or a cloak as cloth would rise."""

    legs: bool
    arms: bool


def draw_outfit(
    dice: Dice, library: Library, settings: Clothes, male: bool, raised: Raised
) -> tuple[str, list[Worn]]:
    """The style, and the garments from the innermost outward."""
    wardrobe = _Wardrobe(dice, library, settings, male, raised)
    clothes = wardrobe.clothes()
    covered = np.any([worn.garment.covered for worn in clothes], 0)
    zones = {"bottom": "hips", "top": "chest"}
    beneath = [Worn(underwear(slot)) for slot, zone in zones.items() if not _covers(covered, zone)]
    rare = settings.accessories
    return wardrobe.style, [
        *wardrobe.maybe("shoes", settings.shoes, "shoes"),
        *wardrobe.maybe("gloves", 0.15 * rare),
        *beneath,
        *clothes,
        *wardrobe.maybe("neckwear", (0.6 if male else 0.4) * rare),
        *wardrobe.coat(),
        *wardrobe.maybe("pack", 0.25 * settings.bag),
        *wardrobe.maybe("glasses", rare),
        *(wardrobe.maybe("veil", 0.25 * rare * (not male)) or wardrobe.maybe("hat", rare)),
    ]


class _Wardrobe:
    """What one person might put on."""

    def __init__(
        self, dice: Dice, library: Library, settings: Clothes, male: bool, raised: Raised
    ) -> None:
        self._dice, self._library, self._settings = dice, library, settings
        self._male, self._raised = male, raised
        self.style = dice.pick(settings.styles)
        may_sweep = not (raised.legs or self.style == "tight")
        self._skirts = may_sweep and not male
        self._cloaks = may_sweep and not raised.arms
        self._robes = self._skirts or (male and may_sweep and dice.chance(0.15))
        self._boots = dice.chance(0.25 if male else 0.6) and self.style != "tight"
        self._swimwear = dice.chance({"tight": 0.6, "everyday": 0.2, "layered": 0}[self.style])
        self._menswear = male or dice.chance(0.35)

    def clothes(self) -> list[Worn]:
        """A suit or a dress, or a top and a bottom."""
        dice = self._dice
        clothes = self.maybe(
            "whole", 0.52 if self._skirts else 0.4, "dress" if self._skirts else None
        )
        if not clothes:
            skirt = self._skirts and dice.chance(0.4)
            bottom = self.maybe("bottom", 1, "skirt" if skirt else "trousers")
            top = self.maybe("top", 1, "shirt")
            tucked = dice.chance(0.15) or _covers(top[0].garment.covered, "hips")
            clothes = [*top, *bottom] if tucked else [*bottom, *top]
        elif clothes[0].garment.rest[:, 1].min() > anatomy.CROTCH - 0.06 and dice.chance(0.8):
            trousers = self.maybe("bottom", 1, "trousers")  # under a tunic, or over a leotard
            clothes = [*clothes, *trousers] if clothes[0].garment.tight else [*trousers, *clothes]
        skirted = any(worn.garment.skirted for worn in clothes)
        self._cloaks &= not skirted  # two skirts that swing apart cut through each other
        if skirted and dice.chance(0.25):
            clothes.insert(0, Worn(draw_design(dice, self._library, "trousers")))  # leggings
        return clothes

    def coat(self) -> list[Worn]:
        coat = self.maybe("coat", self.style == "layered", "coat")
        if coat and self._raised.legs and coat[0].garment.rest[:, 1].min() < _LONG_COAT:
            return []
        return coat

    def maybe(self, slot: str, chance: float, design: str | None = None) -> list[Worn]:
        """One garment or none: an asset, or a procedural design where there is such a kind."""
        dice, garment = self._dice, None
        if not dice.chance(chance):
            return []
        if not (design and dice.chance(self._settings.procedural ** _SCARCITY.get(slot, 1))):
            garment = self._library.draw(dice.fork(slot), "clothes", partial(self._suited, slot))
        if garment is None and design:
            garment = draw_design(dice, self._library, design)
        ease = (0, 0.1) if self.style == "tight" else (0.55 if slot == "coat" else 0.15, 1)
        return [Worn(garment, dice.uniform(*ease))] if garment else []

    def _suited(self, slot: str, path: Path) -> Garment | None:
        label = read_label(path)
        sweeping = label.low < _LONG_COAT or label.gap > 0.05
        menswear = self._menswear and (self._male or slot != "neckwear")
        if (
            label.slot != slot
            or (label.female and self._male)
            or (label.male and not label.female and not menswear)
            or (label.swimwear and not self._swimwear)
            or (slot == "shoes" and label.high > anatomy.ANKLE + 0.15 and not self._boots)
            or (slot == "coat" and sweeping and not self._cloaks)
            or (slot in CLOTH_SLOTS and self.style == "tight" and label.gap > TIGHT_METRES)
        ):
            return None
        garment = read_garment(path, slot)
        suits = slot not in ("top", "bottom", "whole") or (
            (not garment.skirted or self._skirts or (self._robes and slot == "whole"))
            and (not self._male or slot == "bottom" or _covers(garment.covered, "shoulders"))
        )
        return garment if suits else None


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
