"""A face's albedo is retouched from the photo."""

import numpy as np

from bodycast.avatars.texture.portrait import retouched
from made_people import SKIN


def test_a_face_gets_the_photos_dark_brows_but_not_its_teeth():
    turns = np.linspace(0, 2 * np.pi, 8, False)
    ring = np.column_stack([-np.cos(turns), -np.sin(turns)])
    landmarks = np.vstack([np.resize(60 + 40 * ring, (60, 2)), (60, 80) + (12, 4) * ring])
    albedo = np.full((120, 120, 3), SKIN, np.uint8)
    albedo[78:82, 52:68] = 255
    photo = albedo // 2
    photo[40:43, 40:55] //= 3
    face = retouched(albedo, photo, landmarks, 0.001).astype(int)
    assert face[41, 47, 0] < 0.7 * SKIN[0]
    assert np.abs(face[[80, 58], 60] - SKIN).max() < 15
