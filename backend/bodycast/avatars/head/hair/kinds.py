"""The kind of hair: the parser's attribute, unless the hair's own pixels contradict it."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.records.parsing import Label

from ..head_view import ACROSS, CELL_METRES, LEVELS, HeadView
from .hanging import USUAL_LENGTHS
from .lengths import HangingHair
from .styles import STYLES

_HANGING_METRES = 0.085  # below the eyes: hair that shows there on both sides is not short
_LONG_METRES = 0.17
_SHORT_METRES = 0.04  # hair that shows no lower does not hang
_CLEAR_METRES = 0.025  # hair that ends so far above the shoulders does not go on behind them
_STILL_CURLY, _SURELY_CURLY = 0.15, 0.85  # of `HairPicture.curliness`
_RING_SQUARE_METRES = 3e-4
_AFRO_METRES, _CURLY_METRES = 0.065, 0.042  # of thickness, along most of the outline
_BALD_SHARE, _HAIRY_SHARE = 0.08, 0.3  # of hair on the top of the head
_HEADLESS_SHARE = 0.3  # of `HeadView.shown`
_TOP = (np.abs(LEVELS[:, None] - 0.095) < 0.04) & (np.abs(ACROSS) < 0.04)
_SIDES = (np.abs(LEVELS[:, None] - 0.02) < 0.04) & (np.abs(ACROSS) < 0.12)


def hair_kind(
    said: str, seen: HangingHair, thickness: Array, curliness: float | None, has_hat: bool
) -> str:
    """Choose among `KINDS["hair"]`, given the (K,) metres of hair along the outline."""
    if said == "bald" and seen.view.shown < _HEADLESS_SHARE:  # the parser saw no hair, nor a head
        said = "short"
    said = _by_length(said, seen)
    if said in USUAL_LENGTHS and curliness is not None:
        straight = "long" if seen.longest > seen.free else "bob"
        is_curly = curliness > (_STILL_CURLY if said == "curly" else _SURELY_CURLY)
        said = "curly" if is_curly else straight if said == "curly" else said
    if has_hat or (share := _share_on_top(seen.view)) is None:
        return said
    if share < (_HAIRY_SHARE if said == "bald" else _BALD_SHARE):
        return "buzzed" if is_balding(seen.view) else "bald"
    metres = np.median(thickness) if len(thickness) else 0
    if metres > _AFRO_METRES and seen.longest < _LONG_METRES:
        return "afro"
    if metres > _CURLY_METRES and said in USUAL_LENGTHS and curliness is None:
        return "curly"
    is_thicker = said in ("bald", "buzzed") and metres > 2 * STYLES["buzzed"].most
    return "short" if is_thicker else "buzzed" if said == "bald" else said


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
