"""Painting hair: the solid from the photos, and each card as the hair under it."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import cKDTree

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.records.parsing import Label

from ...geometry.colours import BLACK, composite
from ..template.hair_cards import CARD_ISLANDS, CARD_UV, STRANDLESS_KINDS, TONES, WISPS
from ..template.part_mesh import PartMesh
from .accessories import with_mirror_image
from .canvas import Canvas
from .levelling import calming
from .pictures import flat, weighted
from .projection import Painting
from .shots import Shot
from .strands import draw_card

_LEVEL_METRES = 0.02  # the unseen hair has the colour that is seen at its level
_LEAST_SQUARE_METRES = 3e-4  # of a level, for its colour to count as much as the whole's
# Each layer of streaks: its share of the contrast, and its width and length in the UVs' metres.
_STREAKS = ((0.6, 0.03, 0.08), (0.8, 0.005, 0.05))
_GRAIN = ((0.5, 0.014, 0.016), (0.9, 0.003, 0.004))
_CURL_METRES = (0.008, 0.02)  # the swing of curly streaks, and their period
_CONTRASTS = (0.1, 0.2)  # the least and the most, as shares of the brightness
_MOST_CONTRAST_LEVELS = 16  # fair hair scatters light into its own shadows
_LIT, _FAIR_LEVELS = 0.55, (50, 110)  # a quantile of brightness; green, from brown to fair
_SOLID_GAIN = 1.06  # real strands let through the light that cards keep from what is under them
_SOFT_METRES = {"scalp": 0.006, "ring": 0.006, "fall": 0.025, "lock": 0.025, "tail": 0.025}  # of v
_SIDES = (0.035, 0.1)  # metres below the crown, over which clipped hair thins out
_FADES = (0.2, 0.55)  # the scalp's share there, from the least to the most
_STUBBLED = np.array([0.62, 0.74, 0.9])  # of the skin's colour: roots make it darker and greyer
_TILT = 0.25  # of the normals, for a step of one in shade


def hair_colour(shot: Shot) -> Array | None:
    """(3,) the commonest colour of the hair, and of its lit side if it is fair.

    Light that has passed through fair hair is far redder than the strands. On dark hair, what is
    bright is only gloss.
    """
    if (usual := shot.colour()) is None:
        return None
    green = shot.rgb[..., 1]
    lit = shot.colour(green >= np.quantile(green[shot.is_own], _LIT))
    return usual if lit is None else usual + smoothstep(*_FAIR_LEVELS, usual[1]) * (lit - usual)


def paint_hair(
    canvas: Canvas, part: PartMesh, shots: Sequence[Shot], colour: Array, tone: Array
) -> Painting:
    """Paint hair of a (3,) colour, on skin of a (3,) tone. The canvas has one card an island."""
    colours, contrast = _seen_colours(canvas, shots, colour.astype(np.float32))
    if part.kind == "buzzed":
        scalp = flat(_STUBBLED * tone, colours.shape[:2])
        colours = composite(colours, scalp, _fade(canvas, shots))
    shades = _streaks(canvas, part.kind)
    opacity = _paint_cards(canvas, part, colours, shades) if part.cards else np.ones_like(shades)
    colours += (colours + BLACK) * (contrast * shades)[..., None]
    across = cv2.Sobel(shades, -1, 1, 0, scale=-_TILT / 8)
    return Painting(np.dstack([colours, 255 * opacity]), cv2.merge([across, 0 * across]))


def _fade(canvas: Canvas, shots: Sequence[Shot]) -> Array:
    """(H, W) the scalp's share in a buzz cut: more low down, most if the sides parse as skin."""
    heights = shots[0].rest_vertices[:, 1]
    sides = np.concatenate(
        [
            shot.classes[
                shot.raster.covered & (shot.rest_points[..., 1] < heights.max() - _SIDES[0])
            ]
            for shot in shots
        ]
    )
    skin, hair = (np.count_nonzero(sides == each) for each in (Label.SKIN, Label.HAIR))
    most = np.interp(skin / (skin + hair + 1), (0.3, 0.8), _FADES)
    return canvas.interpolate(most * smoothstep(*_SIDES, heights.max() - heights))


def _paint_cards(canvas: Canvas, part: PartMesh, colours: Array, shades: Array) -> Array:
    """Paint the cards' colours and shades in place. Gives (H, W) opacity, frayed at all ends."""
    colours *= _SOLID_GAIN
    under, opacity = _under_cards(canvas, part, colours), np.ones_like(shades)
    frays = shades - cv2.blur(shades, (7, 1))
    frays /= frays.std()
    for island, (name, window) in enumerate(zip(part.island_names, canvas.windows, strict=True)):
        raster, last_word = canvas.cut(window).raster, name.rpartition("_")[2]
        uv = raster.interpolate(part.uv, canvas.part.uv_faces)
        if name in CARD_ISLANDS:
            card = draw_card(part.kind, name == WISPS, CARD_ISLANDS.index(name))
            shades[window], opacity[window] = cv2.split(_stretched(card, uv, canvas))
            shades[window] += TONES.get(last_word, 0)
            colours[window] = raster.interpolate(under, canvas.part.uv_faces)
        elif soft := _SOFT_METRES.get(last_word):
            rows = np.unique(part.uv[part.uv_faces[part.islands == island], 1])
            inside = uv[..., 1] - rows[int(name == "scalp")]  # the cap's last row is in the skin
            if name == "ring":
                inside = np.minimum(inside, 0.5 * (rows[-1] - uv[..., 1]))
            opacity[window] = inside / soft + 0.2 * frays[window].clip(-2, 1.2)
    return opacity.clip(0, 1)


def _seen_colours(canvas: Canvas, shots: Sequence[Shot], colour: Array) -> tuple[Array, float]:
    """(H, W, 3) the hair as seen, without deep shadows, and how much its brightness varies."""
    colours, _, confidence = with_mirror_image(canvas, shots, -0.05)
    # The mesh is seldom where each lock is, so deep shadows and gaps would smear over it.
    strays = colours - colour
    strays *= calming(strays, 24 + 0.22 * colour.max())[..., None]
    # Hair varies less in hue than in brightness, and what shows through it has any hue.
    lighter = (colour + BLACK) / np.linalg.norm(colour + BLACK)
    tints = cv2.transform(strays, np.eye(3) - np.outer(lighter, lighter))
    strays -= weighted(tints, 1 - calming(tints, 4 + 0.1 * colour.max()))

    heights = canvas.part.vertices[:, 1]
    levels = (heights - heights.min()) / _LEVEL_METRES
    few, is_seen = np.s_[::2, ::2], confidence[::2, ::2] > 0
    faces = canvas.part.faces[canvas.raster.face[few][is_seen]]
    areas = confidence[few][is_seen] * (2 * canvas.texel_metres) ** 2 / _LEAST_SQUARE_METRES
    samples, bins = strays[few][is_seen], levels[faces[:, 0]].astype(int)
    sums = [np.bincount(bins, areas * each, int(levels.max()) + 1) for each in (*samples.T, 1)]
    *sums, weights = gaussian_filter1d(np.array(sums, float), 1.5, 1, mode="nearest")
    means = np.array(sums) / (weights + 1)
    usual = np.column_stack([np.interp(levels, np.arange(len(weights)) + 0.5, m) for m in means])
    spread = np.sqrt(areas @ (samples[:, 1] - means[1, bins]) ** 2 / (areas.sum() + 1))
    contrast = float(np.clip(0.8 * spread / (colour[1] + BLACK), *_CONTRASTS))
    contrast = min(contrast, _MOST_CONTRAST_LEVELS / (colour[1] + BLACK))
    width = 2 * round(0.006 / canvas.texel_metres) + 1
    inland = 0.8 * confidence * smoothstep(0.3, 0.9, cv2.blur(confidence, (width, width)))
    return colour + composite(canvas.interpolate(usual), strays, inland), contrast


def _streaks(canvas: Canvas, kind: str) -> Array:
    """(H, W) noise of about unit spread, which runs along v as that kind of hair does."""
    rng, size = np.random.default_rng(0), np.array(canvas.raster.face.shape)

    def noise(width: float, length: float) -> Array:
        counts = (size * canvas.texel_metres / (length, width)).astype(int) + 2
        return cv2.resize(rng.standard_normal(counts, np.float32), size[::-1].tolist())

    layers = _GRAIN if kind in STRANDLESS_KINDS else _STREAKS
    streaks = np.sum([share * noise(*metres) for share, *metres in layers], 0)
    if kind != "curly":
        return streaks
    rows, columns = np.indices(streaks.shape, np.float32)
    swing, period = (each / canvas.texel_metres for each in _CURL_METRES)
    phases = 2 * np.pi / period * rows + 2.5 * noise(0.025, 0.05)
    columns += swing * np.sin(phases)
    return cv2.remap(streaks, columns, rows, cv2.INTER_LINEAR) + 0.9 * np.cos(phases) - 0.7


def _under_cards(canvas: Canvas, part: PartMesh, colours: Array) -> Array:
    """(T, 3) for the cards' UVs: the mean colour of the solid hair under all that share each."""
    solid = len(part.faces) - part.cards
    face = canvas.raster.face[::3, ::3]
    is_solid = (face >= 0) & (face < solid)
    faces, firsts = np.unique(face[is_solid], return_index=True)
    corners, at = np.unique(part.faces[solid:], return_index=True)
    nearest = cKDTree(part.vertices[part.faces[faces, 0]]).query(part.vertices[corners])[1]
    under, uvs = colours[::3, ::3][is_solid][firsts[nearest]], part.uv_faces[solid:].ravel()[at]
    *sums, counts = (np.bincount(uvs, each, len(part.uv)) for each in (*under.T, None))
    return np.column_stack(sums) / counts.clip(1)[:, None]


def _stretched(card: Array, uv: Array, canvas: Canvas) -> Array:
    """Sample a card's picture at an island's (H, W, 2) UVs."""
    size = np.minimum(card.shape[1::-1], np.ceil(np.divide(CARD_UV, canvas.texel_metres)))
    card = cv2.resize(card, size.astype(int).tolist(), interpolation=cv2.INTER_AREA)
    texels = ((uv / CARD_UV * (1, -1) + (0, 1)) * size - 0.5).astype(np.float32)
    return cv2.remap(card, texels, np.empty(0), cv2.INTER_LINEAR)
