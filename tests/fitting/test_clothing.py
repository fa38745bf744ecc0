"""What covers a person decides what their outline says of their body."""

from dataclasses import replace

import cv2
import numpy as np

from bodycast.fitting.clothing import Clothing
from bodycast.fitting.config import load_config
from bodycast.fitting.fitter import fit_body
from bodycast_core.body.open_body import open_body
from bodycast_core.measurements import measure
from bodycast_core.records.parsing import Label
from made_evidence import INTRINSICS, standing_unknowns, truth_of

BODY, CONFIG = open_body(), load_config()
CLASSES = np.eye(len(Label), dtype=np.float32)[:, 1:]


def stoutness(shape):
    sizes = measure(BODY, shape)
    return (sizes.chest + sizes.waist + sizes.hips) / sizes.height


def test_a_coat_does_not_fatten_the_body_as_the_same_outline_in_skin_does():
    bare = truth_of(BODY, standing_unknowns(BODY)).evidence
    side = 2 * round(0.016 * INTRINSICS[0, 0] / 3) + 1
    mask = cv2.dilate(bare.mask, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)))
    coat = Clothing(CLASSES[None, [Label.OUTERWEAR]], np.eye(3))
    slim, stout, coated = (
        stoutness(fit_body(BODY, each, CONFIG).params.shape)
        for each in (bare, replace(bare, mask=mask), replace(bare, mask=mask, clothing=coat))
    )
    assert stout > 1.06 * slim
    assert abs(coated - slim) < (stout - slim) / 2


def test_each_pixel_has_its_own_classes_ease():
    clothing = Clothing(CLASSES[None, [Label.SKIN, Label.TOP]], np.diag([0.1, 0.1, 1]))
    pixels = np.array([[5.0, 5], [10, 5], [15, 5], [400, -30]])
    ease, firmness = clothing.ease_and_firmness(pixels, CONFIG.silhouette)
    np.testing.assert_allclose(ease / CONFIG.silhouette.clothes, (0, 0.5, 1, 1), atol=1e-6)
    assert firmness[0] > firmness[1] > firmness[2] > 0
