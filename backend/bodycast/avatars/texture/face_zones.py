"""Where the lips, the eyes and a beard lie on the face space's head."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

from ...geometry.laplacians import Laplacians
from ..head.face_space import face_space, mean_head
from ..template.hairline import ears, scalp


@dataclass(frozen=True, eq=False)
class FaceZones:
    """Arrays are over the head's H vertices, and from 0 to 1."""

    lips: Array
    eyes: Array  # with the lids and the brows
    creases: Array  # the eyes' sockets, the nose and the mouth, whose shade is like marks
    darkest: Array  # how far below the tone, as a logarithm, a face's own colouring goes there
    beard: Array  # (H, 3): the moustache, the chin and the jaws
    smile_folds: Array  # with the lips, which a smile stretches
    glasses: Array  # where their frames may lie
    oily: Array  # the forehead and the nose
    margins: Array  # the sides and the neck, where stray hairs and chains lie
    ears: Array
    scalp: Array
    areas: Array  # square metres


@cache
def face_zones() -> FaceZones:
    head, lips = mean_head(), face_space().lips
    places = np.column_stack([np.abs(head.places[:, 0]), head.places[:, 1:]])
    x, y, z = places.T

    def within(centre: tuple[float, ...], radii: tuple[float, ...], core: float = 0.7) -> Array:
        return smoothstep(1, core, np.linalg.norm((places - centre) / radii, axis=1))

    cheek_line = -0.05 + 0.035 * smoothstep(0.035, 0.075, x)
    beard = smoothstep(0.004, -0.008, y - cheek_line) * (1 - lips) * (1 - ears(places))
    beard *= smoothstep(0.005, 0.02, z + 0.25 * (y + 0.05)) * smoothstep(-0.15, -0.13, y)
    middle, above = smoothstep(0.04, 0.026, x), smoothstep(-0.074, -0.064, y)
    sockets, nose = (
        within((0.031, 0.003, 0.07), (0.027, 0.019, 0.06), 0.6),
        within((0, -0.035, 0.09), (0.03, 0.024, 0.04)),
    )
    nostrils = within((0.008, -0.045, 0.09), (0.014, 0.008, 0.03), 0.5)
    front = smoothstep(0.07, 0.045, x) * smoothstep(0.06, 0.03, y)
    mouth = within((0, -0.071, 0.08), (0.038, 0.024, 0.05))
    return FaceZones(
        darkest=0.12
        + 0.15 * front
        + np.max([0.3 * sockets, 0.1 * nose, 0.1 * mouth, 0.5 * nostrils], 0),
        lips=lips,
        creases=np.max([sockets, within((0, -0.02, 0.09), (0.03, 0.045, 0.04)), mouth], 0),
        eyes=within((0.033, 0.006, 0.07), (0.033, 0.023, 0.06), 0.8),
        beard=beard[:, None] * np.column_stack([middle * above, middle * (1 - above), 1 - middle]),
        smile_folds=np.maximum(within((0.032, -0.067, 0.07), (0.026, 0.04, 0.05), 0.6), lips),
        glasses=smoothstep(0.028, 0.023, np.abs(y + 0.002) + 0.4 * (0.04 - z).clip(0))
        * (z > -0.01),
        oily=np.maximum(
            within((0, 0.045, 0.08), (0.05, 0.03, 0.05), 0.3),
            within((0, -0.02, 0.1), (0.022, 0.035, 0.03), 0.4),
        ),
        margins=np.maximum(smoothstep(0.04, 0.06, x), smoothstep(-0.11, -0.13, y)),
        ears=ears(places),
        scalp=scalp(places) * (1 - ears(places)),
        areas=Laplacians.of(head.places, head.faces).areas,
    )
