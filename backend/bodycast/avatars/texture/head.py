"""Painting the head's unseen side: the face from its other half, skin and hair."""

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

from ...geometry.colours import likeness, local_mean, mix, push_pull_fill, typical_colour
from .hair import Hair, paint_hair
from .projections import Pictures

_LIPS = np.array([0.88, 0.7, 0.72])  # times the skin
_CAVITY, _TEETH = np.array([(88.0, 34, 34), (224, 214, 198)])


def paint_head(pictures: Pictures, hair: Hair) -> Array:
    """The (H, W, 3) painting of the head's chart."""
    layout, skin, chart = pictures.layout, pictures.skin, pictures.layout.charts["head"]
    colours, confidence = pictures.seen("head")
    borrowed = (1 - confidence) * confidence[:, ::-1]
    # The other half is lit differently: where both show, that difference is known.
    mirrored = colours[:, ::-1]
    relighting = local_mean(
        colours - mirrored, confidence * confidence[:, ::-1], len(colours) / 16
    )
    mirrored = mirrored + relighting * smoothstep(1.5, 0.7, np.abs(chart.azimuths))[
        :, None
    ].astype(np.float32)
    colours = mix(colours, mirrored.clip(0, 255), borrowed / (confidence + borrowed + 1e-6))
    confidence = confidence + borrowed
    # The nose catches more light than the head's sides do.
    cheeks = confidence * likeness(colours, skin) * smoothstep(0.2, 0.7, np.abs(chart.azimuths))
    shaded = typical_colour(colours, cheeks)
    bare = 0.92 * (skin if shaded is None else (skin + shaded) / 2)
    places = chart.points - layout.head_centre
    landmarks = layout.rest_vertices[layout.face_vertices] - layout.head_centre
    painting = paint_hair(hair, _plain_face(places, landmarks, bare, hair), hair.cover)
    # What was seen fades into the guess over some centimetres.
    nearness = cv2.GaussianBlur(confidence, (0, 0), len(confidence) / 45)
    painting = mix(
        painting, push_pull_fill(colours, confidence**2), smoothstep(0.03, 0.6, nearness)
    )
    return mix(painting, colours, confidence)


def _plain_face(places: Array, landmarks: Array, skin: Array, hair: Hair) -> Array:
    """(H, W, 3) skin with brows and lips, for a face that no photo shows."""
    painting = np.tile(skin, (*places.shape[:2], 1))
    front = (places[..., 2] > 0.04) & (np.abs(places[..., 1] + 0.025) < 0.075)
    for lines, colour, metres in (
        ((landmarks[17:22], landmarks[22:27]), (skin + 2 * hair.colour) / 3, 0.0045),
        ((landmarks[[60, 61, 62, 63, 64]], landmarks[[60, 67, 66, 65, 64]]), skin * _LIPS, 0.009),
    ):
        points = np.vstack([np.linspace(line[:-1], line[1:], 5).reshape(-1, 3) for line in lines])
        distances = cdist(places[front], points).min(1)
        painting[front] = mix(painting[front], colour, smoothstep(metres, metres / 3, distances))
    return painting


def paint_mouth(skin: Array) -> dict[str, Array]:
    """A pixel each for the cavity and the teeth, at the exposure that the skin suggests."""
    light = np.clip(skin.max() / 200, 0.75, 1.05)
    return {"mouth": light * _CAVITY[None, None], "teeth": light * _TEETH[None, None]}
