"""Painting a garment from its own pixels: one even colour, its bands, pattern and folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.records.parsing import Label, Outfit

from ...geometry.colours import BLACK, colour_distance, composite, likeness, mix, typical_colour
from .bands import STEP_METRES, band_colours
from .belts import BELT_LEVELS, Belt, find_belt
from .canvas import Canvas
from .image_quilting import SAMPLES, patch_means, quilt
from .levelling import calming, levelled
from .panels import repeat_print
from .pictures import filled, flat, weighted
from .projection import Painting, Seen, project_shots
from .shots import Shot
from .strays import find_shadows, find_strays, find_sun_patches
from .tailoring import tailored

_ARM_JOINTS = [
    JOINT[f"{side}_{name}"] for side in SIDES for name in ("shoulder", "elbow", "wrist")
]
_PATTERN_NAMES = {Label.TOP: "top_pattern", Label.OUTERWEAR: "outerwear_pattern"}
_PATTERN_NAMES |= dict.fromkeys((Label.TROUSERS, Label.SKIRT, Label.DRESS), "legwear_pattern")
_OBLIQUE = 0.1  # less of a cosine than skin allows: a pattern shows any stretching
_PATCH_METRES = 0.075
_LIGHT_METRES = 0.06  # broader changes of a plain garment's colour are light
_MIDDLE_METRES = (0.03, 0.07)  # from the midline: ties, zips and necklines lie within
_ENOUGH_SQUARE_METRES = (0.008, 0.03)  # seen beside the midline, to make more cloth from
_USUAL_SHARE = 0.3  # of the patches are calmer than the cloth: a print may cover the rest
# Contrast over brightness, between folds and a pattern, by what the parser calls the garment.
_FOLDS = {"plain": (0.26, 0.35), "print": (0.17, 0.25), "all-over": (0.06, 0.12)}
_USUAL_FOLDS = 0.09
_FLAT_LEVELS = 6  # of contrast: fainter folds are not worth quilting
_DIMNESS = 40.0  # added to a brightness before a contrast is divided by it
_UNLIT = 0.7  # of a colour's range over the channels: less in the strongest is no shade of it
_BLACKEST = 20.0  # no cloth is darker, though a photo's shadows are
_SEEN_FOLDS, _MADE_UP_FOLDS = 0.65, 0.75  # of their contrast stays in the albedo, and of that
_DEEPEST_FOLDS = 0.13  # contrast over brightness, that is left of a patch of sun
_CREASE_METRES = 0.007  # the depth of one that is darker by a factor of e
_SLEEVE_LEVEL = 3.0  # metres, past any hem
_SHOULDER_METRES = 0.22  # from the midline: straps and seams lie within, and are no bands
_SLEEVE_SQUARE_METRES = 0.004  # to judge their colour by
_BAND_METRES, _COAT_BAND_METRES = 0.06, 0.14  # seen of a band's length; less may be a lining
_COLLARS, _COLLAR_SQUARE_METRES = ("collar", "hood"), 4e-4  # their islands; the least to judge by
_OTHER_CLOTH = 0.2  # the most likeness of its colour
_LINING_SHADE = 0.9
_WAIST_METRES = {Label.DRESS: 0.39, Label.OUTERWEAR: 0.39, Label.TROUSERS: 0.0, Label.SKIRT: 0.0}
_WAIST_REACH_METRES = 0.2
_SOBER_METRES = {Label.OUTERWEAR: np.inf, Label.TROUSERS: 0.3}  # things hang over the hips
_TIE_METRES = {Label.DRESS: 0.5, Label.SKIRT: 0.08, Label.TROUSERS: 0.08}  # or a buckle's depth
_BELT_COST = 1e5  # of a patch with a piece of one
_MIDDLE_COST = 1.0  # of a patch from the midline, which may have a button, beside the variance
_BODICE_METRES = (0.15, 0.5)  # from the top of a dress, between which its two cloths may meet


@dataclass(frozen=True, eq=False)
class Cloth:
    """Where each texel of a canvas lies on a garment. Pictures are (H, W)."""

    is_outside: Array
    levels: Array  # metres down the garment, and then out along its sleeves
    flanks: Array  # from 0 to 1: how well a texel stands for the unseen ones
    texel_metres: float
    label: Label = Label.TOP

    @property
    def side(self) -> int:
        """A patch's, in texels."""
        return SAMPLES * max(round(_PATCH_METRES / self.texel_metres / SAMPLES), 1)

    @property
    def stride(self) -> int:
        """The texels from one sample to the next, for statistics."""
        return max(int(STEP_METRES / self.texel_metres), 1)


def paint_cloth(
    canvas: Canvas, shots: Sequence[Shot], fallback: Array, outfit: Outfit
) -> Painting:
    """Paint a garment. It has the (3,) fallback colour if no photo shows enough of it."""
    part, seen = canvas.part, project_shots(canvas, shots, lambda shot: shot.facing - _OBLIQUE)
    x, y, _ = shots[0].rest_vertices.T
    table = np.column_stack([y.max() - y, x, part.weights[:, _ARM_JOINTS].sum(1)])
    drops, across, on_arm = cv2.split(canvas.padded(canvas.interpolate(table)))
    across, is_sleeve = np.abs(across), on_arm > 0.5
    cloth = Cloth(
        canvas.raster.covered & ~canvas.is_lining,
        np.where(is_sleeve, across + _SLEEVE_LEVEL, drops.clip(0)),
        smoothstep(*_MIDDLE_METRES, across),
        canvas.texel_metres,
        part.label,
    )
    kind = str(outfit.get(_PATTERN_NAMES.get(part.label, ""), "print"))
    if part.label == Label.DRESS and (waist := _change_of_cloth(seen, cloth)) is not None:
        is_bodice = is_sleeve | (drops < waist)
        bodice, skirt = (
            continue_cloth(seen._replace(confidence=seen.confidence * half), cloth, fallback)
            for half in (is_bodice, ~is_bodice)
        )
        colours, slopes = (
            np.where(is_bodice[..., None], *both) for both in zip(bodice, skirt, strict=True)
        )
    else:
        colours, slopes = continue_cloth(seen, cloth, fallback, kind)
    if part.label in (Label.DRESS, Label.SKIRT):
        panels = [canvas.windows[part.island_names.index(name)] for name in ("front", "back")]
        below = drops - _WAIST_METRES[part.label]
        repeat_print(colours, seen.confidence, below, cloth.is_outside, panels)
    if any(name.startswith(_COLLARS) for name in part.island_names):
        _dye_collar(canvas, seen, colours, kind == "plain")
    for name, dye in part.dyes.items():
        colours[canvas.windows[part.island_names.index(name)]] = dye
    shades, relief = tailored(canvas, across, drops, 1 - seen.confidence)
    shades[canvas.is_lining] = _LINING_SHADE
    colours += np.hypot(fallback.max(), _BLACKEST) - fallback.max()
    return Painting(weighted(colours, shades), slopes + relief)


def _dye_collar(canvas: Canvas, seen: Seen, colours: Array, is_plain: bool) -> None:
    """Give a collar or a hood one colour all round, in place, if it is plain or of another cloth.

    A tie or a lock of hair would else be printed on it.
    """
    is_collar = np.zeros(colours.shape[:2], bool)
    for name, window in zip(canvas.part.island_names, canvas.windows, strict=True):
        is_collar[window] = name.startswith(_COLLARS)
    shown, areas = seen.colours[is_collar], seen.confidence[is_collar] * canvas.texel_metres**2
    if (own := typical_colour(shown, areas / _COLLAR_SQUARE_METRES)) is not None:
        usual = np.median(colours[::4, ::4][canvas.raster.covered[::4, ::4]], 0)
        if _is_other_cloth(own, usual):
            colours[is_collar] = mix(own, shown, seen.confidence[is_collar] * likeness(shown, own))
        elif is_plain:
            colours[is_collar] = mix(
                usual, colours[is_collar], likeness(colours[is_collar], usual)
            )


def continue_cloth(
    seen: Seen, cloth: Cloth, fallback: Array, kind: str = "print"
) -> tuple[Array, Array]:
    """Even out what is seen of a garment, and carry it on: (H, W, 3) colours, (H, W, 2) slopes."""
    colours, slopes, confidence = seen
    few, side, metres = np.s_[:: cloth.stride, :: 2 * cloth.stride], cloth.side, cloth.texel_metres
    areas = confidence[few] * (0.1 + 0.9 * cloth.flanks[few]) * (2 * (cloth.stride * metres) ** 2)
    main = typical_colour(colours[few], areas / 1e-3)
    if main is None:
        return composite(flat(fallback, confidence.shape), colours, confidence), 0 * slopes
    busyness, votes = _busyness(seen, cloth)
    contrast = _usual(busyness, votes)
    # A strip that is mostly a tie proves no pattern, and a scrap would repeat.
    plenty = float(smoothstep(*_ENOUGH_SQUARE_METRES, (areas * cloth.flanks[few]).sum()))
    scale = float(main.max() + _DIMNESS)
    pattern = plenty * float(smoothstep(*_FOLDS[kind], np.array(contrast / scale)))
    each = np.s_[:: cloth.stride, :: cloth.stride]
    if pattern < 1:
        # Shadows take more from a colour than highlights add to it.
        lit = areas * likeness(colours[few], main) * np.square(colours[few].sum(2) + _DIMNESS)
        main += (1 - pattern) * np.tensordot(lit, colours[few] - main) / (lit.sum() + 1e-9)
        even, creases = _evened(colours, confidence, main, cloth)
        colours = cv2.addWeighted(colours, pattern, even, 1 - pattern, 0)
        slopes = slopes + (1 - pattern) * creases

    belt = _belt_on(colours[each], confidence[each], cloth.levels[each], cloth)
    if pattern < 0.5:
        is_seen = (confidence[each] > 0.05) & ~_is_on(belt, cloth.levels[each], 1)
        is_dull = kind == "plain" and cloth.label == Label.TROUSERS
        shadows = find_shadows(colours[each], main, is_seen, cloth.stride * metres, is_dull)
        confidence = _without(confidence, shadows)
        areas = areas * (confidence[few] > 0)
    expected = _banded(colours[few], areas, cloth, few, main)
    if pattern < 0.5:
        aside = np.maximum(
            cloth.flanks[each], cloth.levels[each] > _TIE_METRES.get(cloth.label, 9)
        )
        pictures = colours[each], expected[each], confidence[each] > 0.05, aside
        is_sober = cloth.levels[each] < _SOBER_METRES.get(cloth.label, 0.0)
        strays = find_strays(*pictures, cloth.stride * metres, kind != "plain", is_sober)
        confidence = _without(confidence, strays)
        if kind == "plain":
            colours = _out_of_the_sun(colours, expected, confidence, cloth)
    else:  # broad stripes are all in their bands
        busyness = _busyness(Seen(colours - expected, slopes, confidence), cloth)[0]
        contrast = min(_usual(busyness, votes), contrast)
    slopes, made_up, patches = weighted(slopes, confidence), expected, None
    if pattern > 0 or contrast >= _FLAT_LEVELS:
        whole = filled(colours, confidence, 2 * cloth.stride)
        costs = 3 * (busyness - contrast) ** 2 + _oddness(
            whole[each], expected[each], votes, cloth
        )
        in_middle = 1 - patch_means(cloth.flanks[each].astype(np.float32), side // cloth.stride)
        costs += _MIDDLE_COST * contrast**2 * in_middle
        if belt is not None:
            is_near = _is_on(belt, cloth.levels[each], 1).astype(np.float32)
            costs += _BELT_COST * (patch_means(is_near, side // cloth.stride) > 0)
        costs = cv2.resize(costs.astype(np.float32), confidence.shape[::-1])
        levels, is_wanted = cloth.levels / metres, cloth.is_outside & (confidence < 0.99)
        patches = quilt(whole, confidence, is_wanted, expected, levels, costs, side, contrast)
    if patches is not None:
        # Nothing that is made up stands out from its band much more than the pattern does.
        quilted = patches.apply(whole, pattern)
        if pattern < 1:
            shaded = _shaded(expected, quilted, 1)
            quilted = cv2.addWeighted(quilted, pattern, shaded, 1 - pattern, 0)
        folds = min(contrast, _USUAL_FOLDS * scale)
        shares = calming(quilted - expected, 4 + 1.5 * folds + 6 * contrast * pattern)
        shares *= np.float32(plenty) * is_wanted
        slopes += weighted(patches.apply(slopes, 0), shares * (1 - confidence))
        shares *= _MADE_UP_FOLDS + (1 - _MADE_UP_FOLDS) * pattern
        made_up = composite(expected, quilted, shares)
    if belt is not None:
        is_belt = _is_on(belt, cloth.levels, 0.5)
        made_up[is_belt] = belt.colour
        confidence = confidence.copy()
        confidence[is_belt] *= colour_distance(colours[is_belt] - main) > BELT_LEVELS
    return composite(made_up, colours, confidence), slopes


def _evened(colours: Array, confidence: Array, main: Array, cloth: Cloth) -> tuple[Array, Array]:
    """(H, W, 3) plain cloth in its one colour, with faint folds; and their (H, W, 2) slopes."""
    few, metres = np.s_[:: cloth.stride, :: 2 * cloth.stride], cloth.texel_metres
    # A little white light doubles a vivid colour's weakest channel, so all are made paler first.
    # That would make black like it too.
    veil = np.float32(np.ptp(main))
    is_lit = confidence * (colours[..., main.argmax()] > _UNLIT * veil)
    even = levelled(colours + veil, is_lit, main + veil, _LIGHT_METRES / metres, 1)
    is_cloth = cv2.resize(is_lit[few] * likeness(even[few], main + veil), is_lit.shape[::-1])
    even = (even - veil).clip(0)
    creases, plain = _creases(even, is_cloth, metres), flat(main, confidence.shape)
    # Seams and prints are finer than the samples, and are spared one by one.
    apart = colour_distance(even - plain)
    is_cloth *= smoothstep(0.6, 0.3, apart / float(main.max() + _DIMNESS))
    washed = cv2.resize(
        (is_lit[few] * _washed_out(even[few], main)).astype("f"), apart.shape[::-1]
    )
    is_cloth = np.maximum(is_cloth, washed * (apart < 1.2 * veil))
    return composite(even, _shaded(plain, even, _SEEN_FOLDS), is_cloth), creases


def _out_of_the_sun(colours: Array, expected: Array, confidence: Array, cloth: Cloth) -> Array:
    """(H, W, 3) plain cloth, with its patches of sun and shade as faint as folds."""
    each = np.s_[:: cloth.stride, :: cloth.stride]
    pictures = colours[each], expected[each], confidence[each] > 0.05
    is_light = find_sun_patches(*pictures, cloth.stride * cloth.texel_metres)
    if not is_light.any():
        return colours
    folds = _shaded(expected, colours, 1) - expected
    limit = _DEEPEST_FOLDS * float(expected[each][is_light].mean(0).max() + _DIMNESS)
    shares = cv2.resize(is_light.astype(np.float32), confidence.shape[::-1])
    return composite(colours, expected + weighted(folds, calming(folds, limit)), shares)


def _washed_out(colours: Array, main: Array) -> Array:
    """(H, W) from 0 to 1: as bright as a (3,) colour, but greyer, as where a photo burns out."""
    tint = main - main.mean()
    lost = ((main - colours) @ tint / (tint @ tint + 1)).clip(0, 1.2)
    apart = colour_distance(colours - main + lost[..., None] * tint)
    return smoothstep(0.6, 0.35, apart / (np.linalg.norm(tint) + 1))


def _is_other_cloth(colour: Array, usual: Array) -> bool:
    """Whether one (3,) colour cannot be another in more or less light, or in glare."""
    veil = 2 * np.ptp(usual) * (colour.max() > _UNLIT * usual.max())
    return bool(likeness(colour[None] + veil, usual + veil)[0] < _OTHER_CLOTH)


def _without(confidence: Array, blots: Array) -> Array:
    """The (H, W) confidence, but none in the blots of a smaller picture."""
    return confidence * (cv2.resize(blots.view(np.uint8), confidence.shape[::-1]) == 0)


def _is_on(belt: Belt | None, levels: Array, widths: float) -> Array:
    """Whether levels lie within so many of a belt's widths from its middle."""
    return np.abs(levels - belt.level) < widths * belt.width if belt else levels < -np.inf


def _belt_on(colours: Array, confidence: Array, levels: Array, cloth: Cloth) -> Belt | None:
    """Find a belt in a garment's pictures, as sampled at its stride."""
    if (waist := _WAIST_METRES.get(cloth.label)) is None:
        return None
    is_waist = (np.abs(levels - waist) < _WAIST_REACH_METRES) & (confidence > 0.5)
    return find_belt(colours, levels, is_waist, cloth.stride * cloth.texel_metres, waist == 0)


def _oddness(colours: Array, expected: Array, votes: Array, cloth: Cloth) -> Array:
    """By a patch's corner: a cost for a mean colour that is farther from its band's than most are.

    Such a patch has a sunlit spot or a piece of something else, which would be strewn about.
    """
    few = np.s_[::3, ::3]
    means = patch_means(colours - expected, cloth.side // cloth.stride)[few]
    usual = typical_colour(means, votes[few])
    distances = colour_distance(means if usual is None else means - usual.astype(np.float32))
    excess = (distances - 2 * _usual(distances, votes[few])).clip(0)
    return cv2.resize(3 * excess**2, votes.shape[::-1])


def _banded(
    colours: Array, areas: Array, cloth: Cloth, few: tuple[slice, slice], main: Array
) -> Array:
    """(H, W, 3) the colour of each texel's band, from a few. Sleeves may be of another cloth."""
    steps, first = (cloth.levels / STEP_METRES).astype(int), int(_SLEEVE_LEVEL / STEP_METRES)
    on_trunk, on_sleeves = (
        (areas > 0) & (is_sleeve == (steps[few] >= first)) for is_sleeve in (0, 1)
    )
    on_sleeves &= cloth.levels[few] > _SLEEVE_LEVEL + _SHOULDER_METRES
    own = typical_colour(colours[on_sleeves], areas[on_sleeves] / _SLEEVE_SQUARE_METRES)
    own = own if own is not None and _is_other_cloth(own, main) else main
    lengths = _COAT_BAND_METRES if cloth.label == Label.OUTERWEAR else _BAND_METRES, _BAND_METRES
    table = [
        band_colours(steps[few][each] % first, colours[each], areas[each], usual, first, least)
        for each, usual, least in zip((on_trunk, on_sleeves), (main, own), lengths, strict=True)
    ]
    return np.vstack(table, dtype=np.float32).take(steps, 0)


def _shaded(plain: Array, colours: Array, share: float) -> Array:
    """(H, W, 3) plain colours with a share of the shading of others, and none of their hue."""
    own, other = (cv2.transform(each, np.ones((1, 3))) + 3 * BLACK for each in (plain, colours))
    return weighted(plain + BLACK, 1 + share * (other / own - 1)) - BLACK


def _change_of_cloth(seen: Seen, cloth: Cloth) -> float | None:
    """The level at which a plain bodice meets a patterned skirt, or the reverse, if they do."""
    few, half = np.s_[:: 3 * cloth.stride, :: 3 * cloth.stride], cloth.side // 2
    busyness, votes = (each[::3, ::3] for each in _busyness(seen, cloth))
    levels = np.roll(cloth.levels, (-half, -half), (0, 1))[few]  # of the patches' middles
    busyness, levels, votes = (each[votes > 0] for each in (busyness, levels, votes))
    least = _ENOUGH_SQUARE_METRES[0] / (3 * cloth.stride * cloth.texel_metres) ** 2
    is_trunk = levels < _SLEEVE_LEVEL
    best, waist = 0.0, None
    for level in np.arange(*_BODICE_METRES, 0.02):
        halves = [votes * (levels < level), votes * is_trunk * (levels >= level)]
        if min(each.sum() for each in halves) > least:
            calm, busy = sorted(_usual(busyness, each) for each in halves)
            means = [np.average(busyness, weights=each) for each in halves]
            gain = np.ptp(means) ** 2 * halves[0].sum() * halves[1].sum()  # Otsu's criterion
            if busy > 40 + 2 * calm and gain > best:
                best, waist = gain, float(level)
    return waist


def _busyness(seen: Seen, cloth: Cloth) -> tuple[Array, Array]:
    """By a patch's corner, at each stride: its colours' standard deviation, and its votes."""
    few, side = np.s_[:: cloth.stride, :: cloth.stride], cloth.side // cloth.stride
    colours, confidence = seen.colours[few].copy(), seen.confidence[few].copy()
    sums, soundness = weighted(colours, confidence), patch_means(confidence, side)
    squares = patch_means(cv2.transform(sums * colours, np.ones((1, 3))), side)
    sums, totals = colour_distance(patch_means(sums, side)), soundness + np.float32(1e-4)
    votes = (soundness > 0.6) * np.roll(cloth.flanks[few], (-side // 2,) * 2, (0, 1))
    return np.sqrt((squares / totals - (sums / totals) ** 2).clip(0)), votes


def _usual(busyness: Array, votes: Array) -> float:
    totals = np.bincount(busyness.astype(int).ravel(), votes.ravel()).cumsum()
    return float(np.searchsorted(totals, _USUAL_SHARE * totals[-1]))


def _creases(colours: Array, is_cloth: Array, texel_metres: float) -> Array:
    """(H, W, 2) slopes of a relief in which what is darker lies deeper, on plain cloth alone."""
    grey = cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY).clip(0)
    heights = cv2.GaussianBlur(np.log(grey + 30), (0, 0), 0.003 / texel_metres)
    width = 2 * round(0.01 / texel_metres) + 1
    depths: Array = cv2.erode(is_cloth, np.ones((width, width), np.uint8))
    depths *= _CREASE_METRES / texel_metres / 8  # Sobel's kernel sums to 8
    along_u, along_v = (cv2.Sobel(heights, -1, *order) * depths for order in ((1, 0), (0, 1)))
    return cv2.merge([-along_u, along_v])  # rows run against v
