"""Painting shoes. Their shape is a last's and not the photo's, so colour counts over detail."""

from collections.abc import Sequence

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

from ...geometry.colours import composite, likeness
from .accessories import commonest_colour, with_mirror_image
from .canvas import Canvas
from .levelling import calming
from .pictures import flat, weighted
from .projection import Painting
from .shots import Shot

_LEAST_SQUARE_METRES = 4e-4  # of a trainer's soles or laces, to judge their colour by
_TRIM_LEVELS, _TRIM_SHARE = 80.0, 0.06  # paler than the upper in each channel; of the shoes
_STRAY_LEVELS = {"trainer": 180.0, "flat": 60.0, "boot": 60.0}  # from the upper's colour, at most
_STRAPPY_LEVELS = 25.0  # the same where a photo may show straps, and the foot between them


def paint_shoes(canvas: Canvas, shots: Sequence[Shot], colour: Array, skin: Array) -> Painting:
    """Paint a pair as the photos show it, but for (3,) skin. Unseen, it has the (3,) colour."""
    colours, slopes, confidence = with_mirror_image(canvas, shots, 0.1)
    # The parsing gives a shoe the instep that shows in it.
    unlike = (shot.colour(1 - 0.85 * likeness(shot.rgb, skin, 1.5)) for shot in shots)
    colour = next((each for each in unlike if each is not None), colour)
    kind, plain = canvas.part.kind, flat(colour, confidence.shape)
    confidence *= 1 - likeness(colours, skin) * (1 - likeness(colour[None], skin)[0])
    shares = confidence * calming(colours - plain, _STRAY_LEVELS.get(kind, _STRAPPY_LEVELS))
    trim = _trim_colour(shots[0], colour) if kind == "trainer" else None
    if trim is not None:  # it lies where the photo's sole and laces do, and not the last's
        shares *= smoothstep(_TRIM_LEVELS / 2, _TRIM_LEVELS / 4, (colours - plain).min(2))
    painted = composite(plain, colours, shares)
    usual = {"sole": colour if kind == "heel" else 0.5 * colour + 12, "laces": colour}
    for piece, own in usual.items():
        names = canvas.part.island_names
        windows = [w for w, name in zip(canvas.windows, names, strict=True) if piece in name]
        if piece == "sole" and trim is not None:
            own = trim
        elif kind == "trainer":
            seen = commonest_colour(canvas, colours, confidence, windows, _LEAST_SQUARE_METRES)
            own = own if seen is None else seen
        for window in windows:
            painted[window] = own
    return Painting(painted, weighted(slopes, confidence))


def _trim_colour(shot: Shot, upper: Array) -> Array | None:
    """(3,) the colour of a trainer's pale sole, if enough of it is far paler than its upper."""
    is_pale = (shot.rgb - upper).min(2) > _TRIM_LEVELS
    return (
        shot.colour(is_pale)
        if is_pale[shot.is_own].sum() > _TRIM_SHARE * shot.is_own.sum()
        else None
    )
