"""Chooses garments that go together, from the assets and the procedural designs."""

from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.records.parsing import Label

from ..assets.library import Library
from ..body import anatomy
from ..body.anatomy import mean_skin
from ..common.rng import Mix, Rng
from ..settings import ClothesSettings
from .designs import draw_design, underwear
from .garments import CLOTH_SLOTS, TIGHT_METRES, Garment, read_garment, read_tag

_LONG_COAT = anatomy.CROTCH - 0.1
_DECENT_SHARE = 0.9  # of the hips and of the chest, that must be covered
# Powers of `clothes.procedural`: libraries have few coats, and many suits, dresses and shoes.
_SCARCITY = {"coat": 0.35, "whole": 1, "shoes": 0.6}
# The designs for each slot, with how often women and men wear them.
_SHOES = {"trainer": (2, 4), "flat": (2, 3), "boot": (3, 1.5), "heel": (5, 0), "sandal": (1.5, 1)}
_TOPS: Mix = {"tee": 3, "shirt": 3, "sweater": 1.5, "hoodie": 1.5}
_HATS = {"brimmed": (3, 2), "cap": (1.5, 3), "beanie": (2.5, 2.5)}


@dataclass(frozen=True, eq=False)
class Worn:
    garment: Garment
    ease: float = 0.0  # of a design: 0 is skin-tight, 1 baggy, and more a wide trouser leg


@dataclass(frozen=True)
class Raised:
    """What the pose rules out: skinning cannot lift a skirt or a cloak as cloth would rise."""

    legs: bool
    arms: bool


def draw_outfit(
    rng: Rng, library: Library, settings: ClothesSettings, male: bool, raised: Raised
) -> tuple[str, list[Worn]]:
    """The style, and the garments from the innermost outward."""
    wardrobe = _Wardrobe(rng, library, settings, male, raised)
    clothes = wardrobe.clothes()
    covered = np.any([worn.garment.covered for worn in clothes], 0)
    zones = {"bottom": "hips"} | ({} if wardrobe.bare_chested else {"top": "chest"})
    beneath = [Worn(underwear(slot)) for slot, zone in zones.items() if not _covers(covered, zone)]
    rare, booted = (
        settings.accessories,
        any(Label.SHOES in worn.garment.classes for worn in clothes),
    )
    return wardrobe.style, [
        *wardrobe.maybe("shoes", wardrobe.shod * (not booted), wardrobe.by_sex(_SHOES)),
        *wardrobe.maybe("gloves", 0.1 * rare),
        *beneath,
        *clothes,
        *wardrobe.coat(),
        *wardrobe.maybe("neckwear", 0.5 * rare * (not wardrobe.bare_chested), "scarf"),
        *wardrobe.maybe("pack", 0.15 * settings.bag),
        *wardrobe.maybe("glasses", 1.3 * rare, "glasses"),
        *(
            wardrobe.maybe("veil", (0.08 if male else 0.2) * rare, "wrap")
            or wardrobe.maybe("hat", rare, wardrobe.by_sex(_HATS))
        ),
    ]


class _Wardrobe:
    """What one person might put on."""

    def __init__(
        self, rng: Rng, library: Library, settings: ClothesSettings, male: bool, raised: Raised
    ) -> None:
        self._rng, self._library, self._settings = rng, library, settings
        self._male, self._raised = male, raised
        self.style = rng.pick(settings.styles)
        may_sweep = not (raised.legs or self.style == "tight")
        self._skirts = may_sweep and not male
        self._cloaks = may_sweep and not raised.arms
        self._robes = male and may_sweep and rng.chance(0.1)
        self._jacketed = False
        self._boots = rng.chance(0.25 if male else 0.6) and self.style != "tight"
        self._swimwear = rng.chance({"tight": 0.6, "everyday": 0.2, "layered": 0}[self.style])
        self._menswear = male or rng.chance(0.35)
        bare = {"tight": 3, "everyday": 0.6, "layered": 0}[self.style] * settings.bare_chested
        self.bare_chested = male and rng.chance(bare)
        self.shod = settings.shoes * (0.5 if self.bare_chested else 1)

    def by_sex(self, designs: dict[str, tuple[float, float]]) -> Mix:
        return {kind: weights[self._male] for kind, weights in designs.items()}

    def clothes(self) -> list[Worn]:
        """A suit or a dress, or a top and a bottom."""
        rng = self._rng
        if self.bare_chested:
            return self.maybe("bottom", 1, "trousers")
        if self._skirts and rng.chance(0.42):
            clothes = self.maybe(
                "whole", 1, {"dress": 4, "loose dress": 2, "gown": 1}, skirted=True
            )
        else:
            clothes = self.maybe("whole", 0.3 if self._male else 0.12)
        if not clothes:
            skirt = self._skirts and rng.chance(0.5)
            designs: Mix = {"skirt": 2, "pencil skirt": 1} if skirt else {"trousers": 1}
            bottom = self.maybe("bottom", 1, designs, skirted=skirt)
            top = self.maybe("top", 1, "tee" if self.style == "tight" else _TOPS)
            tucked = rng.chance(0.5 if skirt else 0.2) or _covers(top[0].garment.covered, "hips")
            clothes = [*top, *bottom] if tucked else [*bottom, *top]
        elif clothes[0].garment.rest[:, 1].min() > anatomy.CROTCH - 0.06 and rng.chance(0.8):
            trousers = self.maybe("bottom", 1, "trousers")  # under a tunic, or over a leotard
            clothes = [*clothes, *trousers] if clothes[0].garment.tight else [*trousers, *clothes]
        skirted = any(worn.garment.skirted for worn in clothes)
        self._cloaks &= not skirted  # two skirts that swing apart cut through each other
        self._jacketed = any(Label.OUTERWEAR in worn.garment.classes for worn in clothes)
        if skirted and rng.chance(0.2):
            clothes.insert(0, Worn(draw_design(rng, self._library, "trousers")))  # leggings
        return clothes

    def coat(self) -> list[Worn]:
        chance = self.style == "layered" and not self._jacketed
        coat = self.maybe("coat", chance, {"coat": 10, "parka": 3, "cape": not self._raised.arms})
        if coat and self._raised.legs and coat[0].garment.rest[:, 1].min() < _LONG_COAT:
            return []
        return coat

    def maybe(
        self, slot: str, chance: float, designs: str | Mix = "", skirted: bool = False
    ) -> list[Worn]:
        """One garment or none: an asset, or one of the procedural designs if any are named."""
        rng, garment = self._rng, None
        if not rng.chance(chance):
            return []
        if not (designs and rng.chance(self._settings.procedural ** _SCARCITY.get(slot, 1))):
            suited = partial(self._suited, slot, skirted)
            garment = self._library.draw(rng.fork(slot), "clothes", suited)
        if garment is None and designs:
            kind = designs if isinstance(designs, str) else rng.pick(designs)
            garment = draw_design(rng, self._library, kind)
        ease = rng.uniform(0.55 if slot == "coat" else 0.1, 1)
        if slot == "bottom" and not skirted and rng.chance(0.15):
            ease = rng.uniform(1.1, 1.7)
        return [Worn(garment, ease / 10 if self.style == "tight" else ease)] if garment else []

    def _suited(self, slot: str, skirted: bool, path: Path) -> Garment | None:
        tag = read_tag(path)
        sweeping = tag.low < _LONG_COAT or tag.gap > 0.05
        menswear = self._menswear and (self._male or slot != "neckwear")
        if (
            tag.slot != slot
            or (tag.female and self._male)
            or (tag.male and not tag.female and not menswear)
            or (tag.swimwear and not self._swimwear)
            or (slot == "shoes" and tag.high > anatomy.ANKLE + 0.15 and not self._boots)
            or (slot == "coat" and sweeping and not self._cloaks)
            or (slot in CLOTH_SLOTS and self.style == "tight" and tag.gap > TIGHT_METRES)
        ):
            return None
        garment = read_garment(path, slot)
        suits = slot not in ("top", "bottom", "whole") or (
            (garment.skirted == skirted or (garment.skirted and self._robes and slot == "whole"))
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
