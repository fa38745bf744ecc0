"""The kind of hair: the parser's attribute, unless the hair's own pixels contradict it."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.records.parsing import Label

from ..head_view import ACROSS, LEVELS
from .hanging import USUAL_LENGTHS
from .lengths import HangingHair
from .styles import STYLES

_HANGING_METRES = 0.085  # below the eyes: hair that shows there on both sides is not short
_LONG_METRES = 0.17
_SHORT_METRES = 0.04  # hair that shows no lower does not hang
_AFRO_METRES, _CURLY_METRES = 0.065, 0.042  # of thickness, along most of the outline
_BALD_SHARE, _HAIRY_SHARE = 0.08, 0.3  # of hair on the top of the head
_TOP = (np.abs(LEVELS[:, None] - 0.095) < 0.04) & (np.abs(ACROSS) < 0.04)


def hair_kind(said: str, seen: HangingHair, thickness: Array, has_hat: bool) -> str:
    """Choose among `KINDS["hair"]`, given the (K,) metres of hair along the outline."""
    on_top = np.bincount(seen.view.classes[_TOP], minlength=len(Label))
    hair, head = on_top[Label.HAIR], on_top[[Label.HAIR, Label.SKIN]].sum()
    if seen.lengths.min() > _HANGING_METRES and said not in (*USUAL_LENGTHS, "afro"):
        is_tail = said == "ponytail" and seen.view.facing < 0.4
        said = said if is_tail else "long" if seen.longest > _LONG_METRES else "bob"
    if said in USUAL_LENGTHS and seen.longest < _SHORT_METRES and seen.view.shown > 0.75:
        said = "short"
    if has_hat or head < 0.2 * _TOP.sum():  # the top of the head does not show
        return said
    if hair < (_HAIRY_SHARE if said == "bald" else _BALD_SHARE) * head:
        return "bald"
    metres = np.median(thickness) if len(thickness) else 0
    if metres > _AFRO_METRES and seen.longest < _LONG_METRES:
        return "afro"
    if metres > _CURLY_METRES and said in USUAL_LENGTHS:
        return "curly"
    is_thicker = said in ("bald", "buzzed") and metres > 2 * STYLES["buzzed"].most
    return "short" if is_thicker else "buzzed" if said == "bald" else said
