"""Telling a toothy smile from an open jaw, which part the lips' landmarks alike."""

from dataclasses import replace

import cv2
import numpy as np

from bodycast_core.body.expressions import symmetric, weights_of
from bodycast_core.body.model import BodyModel, BodyParams
from bodycast_core.geometry.easing import smoothstep

from ...perception.face_mesh import LOWER_LIP, UPPER_LIP
from ..registration.portrait import Portrait

_BITING_JAW = 0.09  # at which the incisors' edges just pass each other
_BARING = symmetric(mouthSmile=0.7, mouthUpperUp=0.55, mouthLowerDown=0.85)
_BARED_JAW = 0.17  # which parts the lips about as far as baring the teeth does
_MIDDLE = np.s_[3:-3]  # of each lip's points


def with_bite(model: BodyModel, params: BodyParams, portrait: Portrait | None) -> BodyParams:
    """Where teeth fill a photo's smile, close the jaw and draw the lips back instead."""
    names = model.expression_names[: len(params.expression)]
    if portrait is None or portrait.landmarks is None or not {"jawOpen", *_BARING} <= {*names}:
        return params
    weights = dict(zip(names, params.expression, strict=True))
    smile = np.mean([weights["mouthSmileLeft"], weights["mouthSmileRight"]])
    share = np.clip((weights["jawOpen"] - _BITING_JAW) / _BARED_JAW, 0, 1)
    share *= smoothstep(0.1, 0.25, smile) * smoothstep(0.4, 0.2, np.array(_dark_share(portrait)))
    change = {name: max(most - weights[name], 0) for name, most in _BARING.items()}
    change["jawOpen"] = -_BARED_JAW
    return replace(params, expression=params.expression + share * weights_of(change, names))


def _dark_share(portrait: Portrait) -> float:
    """How much of the height between the lips is far darker than its brightest."""
    assert portrait.landmarks is not None
    upper, lower = (portrait.landmarks[lip[_MIDDLE], :2] for lip in (UPPER_LIP, LOWER_LIP))
    x, y = cv2.split(np.linspace(upper, lower, 14, dtype=np.float32)[2:-2] - 0.5)
    rows = cv2.remap(portrait.rgb, x, y, cv2.INTER_LINEAR).mean((1, 2))
    return float(np.mean(rows < 0.55 * rows.max()))
