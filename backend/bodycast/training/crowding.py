"""Pasting other samples' people, and things that are not people, round a sample's person.

Renders have few bystanders, who seldom touch the person. Without these the network takes
whatever stands out for part of the person.
"""

from collections.abc import Callable

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.formats.truth import OCCLUDER, PERSON

from ..networks.crops import box_of
from .body_labels import Sample

_FIRST_PASTED = 100  # of `instance`, above any rendered bystander
_IN_FRONT, _THING = 0.2, 0.25  # shares of what is pasted
_MOST_HIDDEN = 0.3  # of the person
_SURFACES = [
    f"{kind}_{side}"
    for kind in ("depth", "normal", "albedo", "parsing")
    for side in ("front", "back")
]


def crowded(
    photo: Array,
    sample: Sample,
    draw_other: Callable[[], tuple[Array, Array]],
    rng: np.random.Generator,
) -> tuple[Array, Sample]:
    """Paste others round a sample's person. `draw_other` gives a photo and its `instance`."""
    instance, size = sample["instance"].copy(), photo.shape[1::-1]
    person = instance == PERSON
    left, top, right, bottom = box_of(person)
    for number in range(_FIRST_PASTED, _FIRST_PASTED + rng.integers(1, 4)):
        other, outline = draw_other()
        is_thing = rng.random() < _THING
        outline = _blob(outline == 0, rng) if is_thing else outline == PERSON
        box = box_of(outline)
        is_cut = box[3] == len(outline)
        scale = rng.uniform(0.5, 1.1) * (bottom - top) / max(box[3] - box[1], 32)
        scale *= rng.uniform(0.3, 0.8) if is_thing else 1
        aside = (
            rng.choice((-1, 1))
            * rng.uniform(0.5, 1.5)
            * (right - left + scale * (box[2] - box[0]))
            / 2
        )
        head = top + (bottom - top) * rng.uniform(-0.1, 0.7 if is_thing else 0.2)
        head = max(head, size[1] - scale * (box[3] - box[1])) if is_cut else head
        across = (left + right) / 2 + aside - scale * (box[0] + box[2]) / 2
        matrix = np.array([[scale, 0, across], [0, scale, head - scale * box[1]]])
        alpha = cv2.warpAffine(cv2.blur(outline.astype(np.float32), (2, 2)), matrix, size)
        if rng.random() > _IN_FRONT or alpha[person].sum() > _MOST_HIDDEN * person.sum():
            alpha = alpha * (1 - cv2.blur((instance > 0).astype(np.float32), (2, 2)))
            alpha[instance > 0] = 0
        pasted = cv2.warpAffine(other, matrix, size, borderMode=cv2.BORDER_REFLECT)
        photo = cv2.blendLinear(pasted, photo, alpha, 1 - alpha)
        instance[alpha > 0.5] = OCCLUDER if is_thing else number
    covered = np.nonzero(instance != sample["instance"])
    hidden = {key: sample[key].copy() for key in sample.keys() & {"mask", *_SURFACES}}
    for each in hidden.values():
        each[covered] = 0
    return photo, {**sample, **hidden, "instance": instance}


def _blob(allowed: Array, rng: np.random.Generator) -> Array:
    """A lumpy shape over a part of a photo's background."""
    height, width = allowed.shape
    lumps = cv2.resize(rng.normal(size=(9, 7)), (width, height), interpolation=cv2.INTER_CUBIC)
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    return allowed & (np.hypot(x - rng.choice((-0.55, 0.55)), y / 1.4) + 0.1 * lumps < 0.35)
