"""Each kind of garment's usual cut, how far a photo may change it, and what shows beside it."""

from dataclasses import dataclass, replace

from bodycast_core.records.parsing import Label, Outfit

from ..template.forms import ANKLE, ARM, BUST, CROTCH, FLOOR, KNEE, WAIST
from ..template.worn import Worn
from .cuts import Cut, Ranges

_CUFF = ARM - 0.012
_SHORT_SLEEVE, _HALTER = 0.15, -0.085
_ON_SKIN = (Label.SKIN, Label.SHOES, Label.SOCKS, Label.GLOVES)
_UNDER_SCARF = (Label.SKIN, Label.TOP, Label.DRESS, Label.OUTERWEAR)
_NECK = {
    "neck_depth": (0.0, 0.28),
    "neck_width": (0.07, 0.15),
    "neck_curve": (0.5, 3.0),
    "collar": (0.0, 0.035),
}
_WAISTBAND = {"top": (0.075, 0.25)}
_STRAPLESS = {"top": (BUST - 0.04, BUST + 0.115), "plunge": (0.0, 0.14)}


@dataclass(frozen=True)
class Pattern:
    label: Label
    kind: str
    usual: Cut
    ranges: Ranges
    ease: float  # metres by which it usually stands off
    under: tuple[Label, ...]  # the classes that show only where it is not
    starts: tuple[Cut, ...] = ()  # as `fit_cut` has them


def patterns_of(worn: Worn, outfit: Outfit, is_seated: bool) -> list[Pattern]:
    """The garments that are worn, from the innermost, with the top over the legwear."""
    sleeve = _CUFF if float(outfit.get("top_sleeve", 0)) > 0.6 else _SHORT_SLEEVE
    bodice = Cut(0.02, top=0.72, sleeve=sleeve, collar=0.0, neck_depth=0.02)
    # Outerwear hides the shoulders, and most tops have them.
    above = {
        "sleeve": (_HALTER, _CUFF),
        **_NECK,
        **(_STRAPLESS if worn.outerwear == "none" and not worn.needs_neck else {}),
    }

    def camisole(usual: Cut) -> tuple[Cut, ...]:
        start = replace(usual, top=BUST + 0.1, plunge=0.07, sleeve=0.0)
        return (start,) if "plunge" in above and sleeve < _CUFF else ()

    on_legs, patterns = (*_ON_SKIN, Label.TROUSERS), []
    if worn.legwear == "trousers" or worn.leggings:
        ranges = {"hem": (ANKLE, CROTCH - 0.035), **_WAISTBAND}
        usual = Cut(ANKLE + 0.005, top=0.11)
        patterns.append(Pattern(Label.TROUSERS, "trousers", usual, ranges, 0.006, _ON_SKIN))
    skirt = {"hem": (FLOOR, CROTCH - 0.06)}
    if worn.legwear == "skirt":
        usual = Cut(KNEE, top=WAIST)
        patterns.append(Pattern(Label.SKIRT, "skirt", usual, skirt | _WAISTBAND, 0.006, on_legs))
    if worn.legwear == "dress":
        usual, ranges = replace(bodice, hem=KNEE), skirt | above
        patterns.append(
            Pattern(Label.DRESS, "dress", usual, ranges, 0.005, on_legs, camisole(usual))
        )
    if worn.top:
        # Cloth over a lap would hide the belly, and so seems to have its pixels.
        ranges = {"hem": (CROTCH + 0.03 if is_seated else KNEE, BUST - 0.1), **above}
        under = *on_legs, Label.SKIRT
        patterns.append(Pattern(Label.TOP, "", bodice, ranges, 0.007, under, camisole(bodice)))
    if worn.outerwear != "none":
        patterns.append(_outerwear(worn.outerwear, float(outfit.get("outerwear_hem", 0.08))))
    if worn.scarf:
        ranges = {"hem": (-0.1, BUST + 0.07), "bib": (0.04, 0.09)}
        usual = Cut(BUST + 0.07, collar=0.045, neck_depth=0.02, bib=0.06)
        patterns.append(Pattern(Label.SCARF, "", usual, ranges, 0.0, _UNDER_SCARF))
    return patterns


def _outerwear(kind: str, length: float) -> Pattern:
    hem = min(max(length * ANKLE, KNEE), 0.05)
    under = (*_ON_SKIN, Label.TROUSERS, Label.SKIRT, Label.DRESS, Label.TOP)
    ranges = {"hem": (ANKLE + 0.05, WAIST - 0.03)}
    gaps = {"gap": (0.012, 0.13), "waist_gap": (0.01, 0.15), "hem_gap": (0.01, 0.2)}
    if kind == "cape":
        usual = Cut(min(hem, 0.0), collar=0.02, gap=0.03, waist_gap=0.045, hem_gap=0.06)
        return Pattern(Label.OUTERWEAR, kind, usual, ranges | gaps, 0.012, under)
    ranges |= {"sleeve": (-0.03, _CUFF)}
    if kind == "open":
        usual = Cut(hem, sleeve=_CUFF, collar=0.025, gap=0.055, waist_gap=0.055, hem_gap=0.06)
        # A long coat's skirts may show only beside the legs.
        long = replace(usual, hem=KNEE, gap=0.08, waist_gap=0.13, hem_gap=0.17)
        return Pattern(Label.OUTERWEAR, kind, usual, ranges | gaps, 0.014, under, (long,))
    usual = Cut(hem, sleeve=_CUFF, collar=0.025, neck_depth=0.05, neck_curve=1.0)
    usual = replace(usual, vent=WAIST - hem)
    ranges |= {"neck_depth": (0.0, 0.36), "neck_width": (0.07, 0.1)}
    ranges |= {"hem_gap": (0.0, 0.13), "vent": (0.1, 0.9)}
    return Pattern(Label.OUTERWEAR, kind, usual, ranges, 0.014, under)
