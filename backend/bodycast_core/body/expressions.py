"""Visemes and emotions, as mixes of ARKit's 52 blend shapes."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..arrays import Array

Expression = dict[str, float]
"""Weights by the name of their blend shape."""

_PAIRED = (
    *("browDown", "browOuterUp", "cheekSquint", "noseSneer", "eyeBlink", "eyeSquint", "eyeWide"),
    *("eyeLookDown", "eyeLookIn", "eyeLookOut", "eyeLookUp", "jaw", "mouth"),
    *("mouthSmile", "mouthFrown", "mouthDimple", "mouthStretch", "mouthPress"),
    *("mouthLowerDown", "mouthUpperUp"),
)
ARKIT_SHAPES = (
    *(name + side for name in _PAIRED for side in ("Left", "Right")),
    *("browInnerUp", "cheekPuff", "jawForward", "jawOpen", "tongueOut"),
    *("mouthClose", "mouthFunnel", "mouthPucker"),
    *("mouthRollLower", "mouthRollUpper", "mouthShrugLower", "mouthShrugUpper"),
)


def symmetric(**weights: float) -> Expression:
    """Make an expression in which each paired shape, named without its side, is on both."""
    return {
        name + side: weight
        for name, weight in weights.items()
        for side in (("Left", "Right") if name in _PAIRED else ("",))
    }


VISEMES = {
    "viseme_sil": symmetric(),
    "viseme_PP": symmetric(mouthRollLower=0.3, mouthRollUpper=0.3, mouthPress=0.3),
    "viseme_FF": symmetric(
        jawOpen=0.06, mouthRollLower=0.7, mouthUpperUp=0.35, mouthShrugLower=0.2
    ),
    "viseme_TH": symmetric(jawOpen=0.07, tongueOut=0.42, mouthUpperUp=0.2),
    "viseme_DD": symmetric(jawOpen=0.14, mouthUpperUp=0.2, mouthLowerDown=0.5, mouthStretch=0.1),
    "viseme_kk": symmetric(jawOpen=0.2, mouthUpperUp=0.15, mouthLowerDown=0.2, mouthStretch=0.2),
    "viseme_CH": symmetric(jawOpen=0.04, mouthFunnel=0.6, mouthUpperUp=0.3, mouthLowerDown=0.3),
    "viseme_SS": symmetric(jawOpen=0.03, mouthUpperUp=0.25, mouthLowerDown=0.8, mouthSmile=0.15),
    "viseme_nn": symmetric(jawOpen=0.22, mouthUpperUp=0.15, mouthLowerDown=0.15),
    "viseme_RR": symmetric(jawOpen=0.1, mouthFunnel=0.4, mouthPucker=0.3, mouthUpperUp=0.15),
    "viseme_aa": symmetric(jawOpen=0.5, mouthUpperUp=0.15, mouthLowerDown=0.2),
    "viseme_E": symmetric(jawOpen=0.25, mouthUpperUp=0.2, mouthLowerDown=0.5, mouthSmile=0.2),
    "viseme_I": symmetric(jawOpen=0.12, mouthUpperUp=0.2, mouthLowerDown=0.65, mouthSmile=0.35),
    "viseme_O": symmetric(jawOpen=0.35, mouthFunnel=0.45, mouthPucker=0.55),
    "viseme_U": symmetric(jawOpen=0.35, mouthClose=0.2, mouthFunnel=0.2, mouthPucker=1),
}
"""Meta's 15 mouth shapes of speech, in its order."""

EMOTIONS = {
    "happy": symmetric(
        mouthSmile=1,
        mouthUpperUp=0.45,
        mouthLowerDown=0.3,
        cheekSquint=0.8,
        eyeSquint=0.4,
        browOuterUp=0.2,
        jawOpen=0.18,
    ),
    "relaxed": symmetric(mouthSmile=0.35, cheekSquint=0.15, eyeBlink=0.15),
    "sad": symmetric(
        browInnerUp=0.9, browDown=0.3, mouthFrown=0.8, mouthShrugLower=0.4, eyeBlink=0.2
    ),
    "angry": symmetric(browDown=1, eyeSquint=0.5, noseSneer=0.4, mouthPress=0.5, mouthFrown=0.4),
    "surprised": symmetric(
        browInnerUp=0.9, browOuterUp=0.9, eyeWide=0.8, jawOpen=0.4, mouthFunnel=0.2
    ),
    "afraid": symmetric(browInnerUp=1, browDown=0.3, eyeWide=0.9, mouthStretch=0.7, jawOpen=0.2),
    "disgusted": symmetric(
        noseSneer=0.9, mouthUpperUp=0.6, browDown=0.6, eyeSquint=0.5, mouthFrown=0.4
    ),
}


def weights_of(expression: Mapping[str, float], names: Sequence[str]) -> Array:
    """(E,) float32 weights of the named blend shapes. Those that it lacks are zero."""
    return np.array([expression.get(name, 0.0) for name in names], np.float32)
