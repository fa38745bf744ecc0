"""The kind of hair: the parser's attribute, unless the hair's own pixels contradict it."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.records.parsing import Label

from ..head_view import ACROSS, CELL_METRES, LEVELS, HeadView
from .hanging import USUAL_LENGTHS
from .lengths import HangingHair
from .styles import STYLES

_LOOSE = ("bob", "long", "curly")
_HANGING_METRES = 0.085  # below the eyes: hair that shows there on both sides is not short
_LONG_METRES = 0.17
_SHORT_METRES = 0.04  # hair that shows no lower does not hang
_CLEAR_METRES = 0.025  # hair that ends so far above the shoulders does not go on behind them
_STRAIGHT, _STILL_CURLY, _SURELY_CURLY = 0.3, 0.7, 0.85  # of `HairPicture.curliness`
_RING_SQUARE_METRES = 3e-4
_AFRO_METRES, _CURLY_METRES = 0.065, 0.042  # of thickness, along most of the outline
_STANDING_METRES = 0.036
_KNOT_METRES = 0.022  # more than a quiff
_BALD_SHARE, _HAIRY_SHARE = 0.08, 0.3  # of hair on the top of the head
_HEADLESS_SHARE = 0.3  # of `HeadView.shown`
_TOP = (np.abs(LEVELS[:, None] - 0.095) < 0.04) & (np.abs(ACROSS) < 0.04)
_SIDES = (np.abs(LEVELS[:, None] - 0.02) < 0.04) & (np.abs(ACROSS) < 0.12)


def hair_kind(
    said: str,
    seen: HangingHair,
    outline: tuple[Array, Array],
    curliness: float | None,
    has_hat: bool,
) -> str:
    """Choose among `KINDS["hair"]`, given what `hair_outline` finds."""
    if said == "bald" and seen.view.shown < _HEADLESS_SHARE:  # the parser saw no hair, nor a head
        said = "short"
    said = _by_length(said, seen)
    if said in _LOOSE and curliness is not None:
        straight = "long" if seen.longest > seen.free else "bob"
        is_curly = curliness > (_STILL_CURLY if said == "curly" else _SURELY_CURLY)
        said = "curly" if is_curly else straight if said == "curly" else said
    if has_hat or (share := _share_on_top(seen.view)) is None:
        return said
    if share < (_HAIRY_SHARE if said == "bald" else _BALD_SHARE):
        return "buzzed" if is_balding(seen.view) else "bald"
    metres = np.median(outline[1]) if len(outline[1]) else 0
    if (said == "bald" or STYLES[said].is_tight) and _stands_up(outline[1], curliness):
        return "afro"
    if said not in USUAL_LENGTHS and _has_topknot(*outline):
        return "bun"
    if metres > _AFRO_METRES and seen.longest < _LONG_METRES:
        return "afro"
    if metres > _CURLY_METRES and said in _LOOSE and curliness is None:
        return "curly"
    is_thicker = said in ("bald", "buzzed") and metres > 2 * STYLES["buzzed"].most
    return "short" if is_thicker else "buzzed" if said == "bald" else said


def _stands_up(thickness: Array, curliness: float | None) -> bool:
    """Whether much of the outline is thicker than combed hair, without straight strands."""
    is_straight = curliness is not None and curliness < _STRAIGHT
    return not is_straight and 3 * (thickness > _STANDING_METRES).sum() > max(len(thickness), 18)


def _has_topknot(rays: Array, thickness: Array) -> bool:
    """Whether the outline's top stands far out of the hair on both sides of it."""
    is_top, is_beside = rays[:, 1] > 0.9, (rays[:, 1] > 0.5) & (rays[:, 1] < 0.8)
    if min(is_top.sum(), is_beside.sum()) < 4:
        return False
    return bool(np.median(thickness[is_top]) - thickness[is_beside].max() > _KNOT_METRES)


def is_balding(view: HeadView) -> bool:
    """Whether the top of the head shows skin, and its sides some hair."""
    share, area = _share_on_top(view), (view.classes[_SIDES] == Label.HAIR).sum() * CELL_METRES**2
    return share is not None and share < _BALD_SHARE and area > _RING_SQUARE_METRES


def _share_on_top(view: HeadView) -> float | None:
    """The share of the top of the head that is hair, if enough of it shows."""
    counts = np.bincount(view.classes[_TOP], minlength=len(Label))
    head = counts[[Label.HAIR, Label.SKIN]].sum()
    return None if head < 0.2 * _TOP.sum() else counts[Label.HAIR] / head


def _by_length(said: str, seen: HangingHair) -> str:
    hangs = seen.lengths.min() > _HANGING_METRES or any(seen.locks)
    if hangs and said not in (*USUAL_LENGTHS, "afro"):
        is_tail = said == "ponytail" and seen.view.facing < 0.4
        return said if is_tail else "long" if seen.longest > _LONG_METRES else "bob"
    if said == "bob" and seen.longest > seen.free + _CLEAR_METRES:
        return "long"
    if said in USUAL_LENGTHS and seen.view.shown > 0.75:
        if seen.longest < _SHORT_METRES:
            return "short"
        if said == "long" and hangs and seen.longest < seen.free - _CLEAR_METRES:
            return "bob"
    return said
