"""What a person wears, from the parsing's pixels and attributes and the user's own choices."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.geometry.camera import project
from bodycast_core.records.parsing import Label

from ...geometry.windows import window_around
from ..registration.stance import Stance
from ..template.forms import ANKLE, ARM, BUST, CROTCH, KNEE, SHOULDER, WAIST, body_places, reach_of
from ..template.worn import Worn
from .tallies import class_areas

_TOPS = [Label.TOP, Label.DRESS, Label.OUTERWEAR]
_LEGWEAR = [Label.TROUSERS, Label.SKIRT, Label.DRESS]
_SKIRTS = [Label.SKIRT, Label.DRESS]
_NO_LEGGINGS = [Label.SKIN, Label.SOCKS, Label.SKIRT, Label.DRESS]
_ATTRIBUTE_AREA = 0.015  # square metres of pixels that an attribute is worth
_OUTERWEAR_SHARE = 0.3  # of the clothes on the trunk and the arms
_CROWN_METRES = 0.05  # from the top of the head
_HAT_SHARES = (0.1, 0.6)  # of the crown: the least with the attribute, and without it
_WAISTBANDS = (0.15, 0.45)  # the usual and the highest, as `_trunk_heights`
_PARTED_METRES = 0.1
_OVERLAPS = (0.3, 0.85)  # Bhattacharyya coefficients of two cloths, and of one
_SCARF_AREA, _MIDRIFF_AREA = 0.008, 0.003
_SANDAL_SKIN = 0.12  # the least share of a foot that shows in one
_BARE_FEET_AREA, _GLASSES_AREA = 0.002, 0.0008
_DARK_LENS, _LENS_METRES = 0.5, 0.04  # of the red of the skin round it; its height
_LEAST_FACING = 0.5


def find_worn(stances: Sequence[Stance], chosen: Mapping[str, str]) -> Worn:
    """Decide the parts and their kinds. `chosen` are the user's, by the names of `Worn`."""
    model, parsing = stances[0].view.model, stances[0].view.parsing
    said = {name: str(kind) for name, kind in parsing.outfit.items()} if parsing else {}
    is_painted = parsing is not None and parsing.is_painted  # and so is not to be doubted
    bodies = [each for each in stances if not each.is_close_up]
    tallies = [class_areas(s.scan, s.body.vertices, model.faces) for s in bodies]
    areas, beside = np.mean(tallies, 0)
    places = body_places(model)[model.faces].mean(1)
    (x, y, z), reach = places.T, reach_of(places)

    def between(low: float, high: float, where: Array | bool = True) -> Array:
        return areas[(y > low) & (y < high) & where].sum(0)

    is_trunk = (y > WAIST) & (y < BUST + 0.05) & (reach < 0)
    trunks = np.array([each[0, is_trunk].sum(0) for each in tallies])
    trunk, upper = trunks.mean(0), between(WAIST, SHOULDER + 0.1, reach < ARM)
    thighs, shins = between(KNEE, CROTCH + 0.03), between(ANKLE, ANKLE + 0.25)
    hips = between(CROTCH - 0.15, CROTCH + 0.1)
    placket = between(WAIST - 0.05, BUST - 0.1, (np.abs(x) < 0.035) & (z > 0))
    wrists = between(WAIST, 1, (reach > 0.7 * ARM) & (reach < ARM))
    crown = (areas + beside)[y > y.max() - _CROWN_METRES].sum(0)
    nape = (areas + beside)[(y > SHOULDER) & (np.abs(x) < 0.11) & (z < 0.06)].sum(0)
    is_front = np.abs(x) < 0.09
    sameness = 0.5 if is_painted or not hips[_SKIRTS].any() else _sameness(bodies[0])
    kinds = {
        "legwear": _legwear(trunk, thighs, hips, sameness, said.get("legwear")),
        "outerwear": _outerwear(upper, placket, wrists, said.get("outerwear", "none")),
        "hair": said.get("hair", Worn.hair),
        "collar": said.get("collar", Worn.collar),
        "hat": _hat(crown, said.get("hat", "none")),
        "glasses": _glasses(stances, said.get("glasses", "none")),
        "shoes": _shoes(between(ANKLE - 0.2, ANKLE - 0.025), said.get("shoes", "none")),
    }
    if not is_painted and max(map(_parted_metres, bodies)) > _PARTED_METRES:
        kinds["legwear"] = "trousers"
    has_leggings = shins[Label.TROUSERS] > shins[_NO_LEGGINGS].sum() + 0.003
    if has_leggings and not is_painted and said.get("legwear_pattern") == "all-over":
        classes = bodies[0].scan.classes  # a skirt seldom has leggings of its own pattern
        if _one_cloth(bodies[0], np.isin(classes, _SKIRTS), classes == Label.TROUSERS) > 0.8:
            kinds["legwear"] = "trousers"
    is_alone = upper[[Label.TOP, Label.DRESS]].sum() < _ATTRIBUTE_AREA
    if not is_painted and is_alone and said.get("outerwear") == "none":
        kinds["outerwear"] = "none"  # with nothing under it, it is a bulky top
    # Trousers that the user turns into a skirt do not stay on under it.
    is_skirted = "trousers" not in (kinds["legwear"], chosen.get("legwear"))
    is_heeled = kinds["shoes"] == "heel"
    kinds |= chosen
    needs_neck = chosen.get("collar", "none") != "none" and kinds["outerwear"] != "cape"
    is_bare = np.median(trunks[:, Label.SKIN] - 0.85 * trunks[:, 1:].sum(1)) > 0.005  # by vote
    return Worn(
        **kinds,
        top=kinds["legwear"] != "dress" and not is_bare,
        midriff=bool(between(WAIST - 0.06, BUST - 0.08, is_front)[Label.SKIN] > _MIDRIFF_AREA),
        heeled=is_heeled,
        hooded_coat=kinds["outerwear"] != "none"
        and _TOPS[nape[_TOPS].argmax()] == Label.OUTERWEAR,
        needs_neck=needs_neck,
        scarf=not needs_neck and bool(between(BUST, SHOULDER + 0.2)[Label.SCARF] > _SCARF_AREA),
        leggings=bool(is_skirted and has_leggings),
    )


def relabelled(stance: Stance, worn: Worn) -> Stance:
    """Give the pixels of garments that are not worn to the one that is worn in their place."""
    scan, zones = stance.scan, np.digitize(_trunk_heights(stance), _WAISTBANDS)
    legwear = Label[worn.legwear.upper()]
    top = Label.DRESS if legwear == Label.DRESS else Label.TOP
    stray = {Label.TOP, Label.OUTERWEAR, *_LEGWEAR} - {top, legwear}
    stray -= {Label.OUTERWEAR} if worn.outerwear != "none" else set()
    stray -= {Label.TROUSERS} if worn.leggings else set()
    tables = np.tile(np.arange(len(Label), dtype=np.uint8), (3, 1))
    tables[0, list(stray)], tables[1:, list(stray)] = legwear, top
    chest = np.bincount(scan.classes[zones == 2], minlength=len(Label))
    # What parses as a dress below a top of its own is a skirt, right up to its waistband.
    is_below = chest[Label.DRESS] < chest[[Label.TOP, Label.SCARF]].sum()
    tables[1, list(stray & set(_LEGWEAR if is_below else (Label.TROUSERS, Label.SKIRT)))] = legwear
    if Label.OUTERWEAR in stray:
        tables[0, Label.OUTERWEAR] = top
    if not worn.scarf:
        tables[:, Label.SCARF] = top
    classes = tables[zones, scan.classes]
    skirt = np.nonzero((scan.classes == Label.SKIRT) | (scan.classes == Label.DRESS))[0]
    if Label.TROUSERS in stray and len(skirt):  # what shows below a skirt is tights
        below = np.s_[int(np.quantile(skirt, 0.95)) :]
        classes[below][scan.classes[below] == Label.TROUSERS] = Label.SOCKS
    return replace(stance, scan=replace(scan, classes=classes))


def _legwear(trunk: Array, thighs: Array, hips: Array, sameness: float, said: str | None) -> str:
    if thighs[_LEGWEAR].sum() < _ATTRIBUTE_AREA and said is None:
        return "trousers"
    votes = {kind: _ATTRIBUTE_AREA * (said == kind) for kind in ("trousers", "skirt", "dress")}
    skirted = thighs[_SKIRTS].sum() + votes["skirt"] + votes["dress"]
    # Leggings show below a short skirt, but not at the hips.
    is_short = hips[_SKIRTS].sum() > hips[Label.TROUSERS] + votes["trousers"]
    if thighs[Label.TROUSERS] + votes["trousers"] >= skirted and not is_short:
        return "trousers"
    both = trunk + thighs
    apart, whole = both[[Label.TOP, Label.SKIRT]].sum(), both[Label.DRESS]
    # The parser is least sure of this, so the cloth itself has a say, and the attribute none.
    return "skirt" if apart > sameness * (apart + whole) else "dress"


def _sameness(stance: Stance) -> float:
    """Whether the trunk and the hips wear one cloth, as `_one_cloth` has it."""
    scan, heights = stance.scan, _trunk_heights(stance)
    is_cloth = np.isin(scan.classes, [Label.TOP, *_SKIRTS])
    return _one_cloth(stance, is_cloth & (heights > 0.45), is_cloth & (heights < 0))


def _one_cloth(stance: Stance, first: Array, second: Array) -> float:
    """From 0.05 to 0.95: whether two (H, W) regions are of one cloth, by colour histograms."""
    scan = stance.scan
    halves = [scan.albedo[0][each] for each in (first, second)]
    if min(map(len, halves)) * scan.pixel_metres**2 < _ATTRIBUTE_AREA / 3:
        return 0.5
    counts = [
        cv2.calcHist(
            [np.sqrt(each[None], dtype=np.float32)], [0, 1, 2], None, [12] * 3, [0, 16] * 3
        )
        for each in halves
    ]
    upper, lower = (gaussian_filter(each / each.sum(), 0.6) for each in counts)
    return float(np.interp(np.sqrt(upper * lower).sum(), _OVERLAPS, (0.05, 0.95)))


def _trunk_heights(stance: Stance) -> Array:
    """(H, W) each pixel's place along the trunk: 0 at the hips, and 1 at the neck."""
    scan, joints = stance.scan, stance.body.joints
    hips = joints[[JOINT[f"{side}_hip"] for side in SIDES]].mean(0)
    low, high = project(scan.to_camera(np.stack([hips, joints[JOINT["neck"]]])), scan.intrinsics)
    rows, columns = np.ogrid[: scan.mask.shape[0], : scan.mask.shape[1]]
    up = (high - low) / (np.sum((high - low) ** 2) + 1e-9)
    return (columns - low[0]) * up[0] + (rows - low[1]) * up[1]


def _parted_metres(stance: Stance) -> float:
    """The length of leg that parses as a skirt on both sides of a gap, and so is in none."""
    chains = [[JOINT[f"{side}_{name}"] for name in ("hip", "knee", "ankle")] for side in SIDES]
    hips, knees, ankles = stance.body.joints[np.transpose(chains)]
    legs = np.vstack([np.linspace(hips, knees, 20), np.linspace(knees, ankles, 20)])
    rows, columns, in_frame = stance.scan.under(np.column_stack([legs, legs.mean(1)[:, None]]))
    classes = stance.scan.classes[rows, columns]
    is_parted = np.isin(classes[:, :2], _SKIRTS).all(1) & (classes[:, 2] == Label.BACKGROUND)
    return float((is_parted & in_frame.all(1)).mean() * -ANKLE)


def _hat(crown: Array, said: str) -> str:
    """The attribute's kind, if the pixels on top of the head agree that there is one."""
    share = crown[Label.HAT] / (crown[[Label.HAT, Label.HAIR, Label.SKIN]].sum() + 1e-3)
    if said == "none":
        return "beanie" if share > _HAT_SHARES[1] else said
    return said if share > _HAT_SHARES[0] else "none"


def _outerwear(upper: Array, placket: Array, wrists: Array, said: str) -> str:
    nudge = _ATTRIBUTE_AREA * (-1 if said == "none" else 1)
    if upper[Label.OUTERWEAR] + nudge < max(_OUTERWEAR_SHARE * upper[_TOPS].sum(), 2 * nudge):
        return "none"
    if said == "cape" and 2 * wrists[Label.OUTERWEAR] <= wrists[1:].sum():  # no sleeves
        return said
    under = placket[[Label.TOP, *_LEGWEAR]].sum() + 0.001 * (said == "open")
    return "open" if under > placket[Label.OUTERWEAR] else "closed"


def _glasses(stances: Sequence[Stance], said: str) -> str:
    """The attribute's kind, unless what lies within the frames' pixels is far darker than skin."""
    stance = max(stances, key=lambda each: (each.scan.classes == Label.GLASSES).sum())
    scan, ahead = stance.scan, stance.body.bone_rotations[JOINT["head"], :, 2]
    is_glasses, is_skin = (scan.classes == each for each in (Label.GLASSES, Label.SKIN))
    if (
        said == "dark"
        or min(is_glasses.sum(), is_skin.sum()) * scan.pixel_metres**2 < _GLASSES_AREA
    ):
        return said
    if -scan.rotation[2] @ ahead < _LEAST_FACING:  # from the side, only the frames show
        return "clear"
    side = round(_LENS_METRES / scan.pixel_metres)
    window = window_around(is_glasses, 2 * side)
    kernel, red = np.ones((side | 1, side | 1), np.uint8), scan.photo[window][..., 0]
    lenses = cv2.morphologyEx(is_glasses[window].view(np.uint8), cv2.MORPH_CLOSE, kernel) > 0
    skin = red[is_skin[window] & ~lenses]
    is_dark = len(skin) and np.median(red[lenses]) < _DARK_LENS * np.median(skin)
    return "dark" if is_dark else "clear"


def _shoes(feet: Array, said: str) -> str:
    """The attribute's kind, unless the (classes,) areas on the feet gainsay it."""
    if said == "none" or not feet[1:].any():  # feet that do not show are plainly shod
        is_bare = feet[Label.SKIN] > max(_BARE_FEET_AREA, feet[Label.SHOES])
        return said if is_bare else "flat"
    is_closed = feet[Label.SKIN] < _SANDAL_SKIN * feet[Label.SHOES]
    return "flat" if said == "sandal" and is_closed else said
