"""From the scans of a person, and their avatar posed in each, to its albedo atlas."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.skeleton import SIDES, other_side

from .charts import PAIRED_PARTS, PART, PARTS
from .clothes import paint_foot, paint_hand, paint_limb, paint_skirt, paint_trunk
from .eyes import paint_eyes
from .hair import find_hair
from .head import paint_head, paint_mouth
from .layout import Sheet
from .projections import Pictures
from .sampling import gather, paint_under


def paint_albedo(pictures: Pictures, sheet: Sheet, under_skirt: Array) -> Array:
    """The (N, N, 3) uint8 sRGB atlas, with the first row at v = 1.

    Vertices take a skirt's colours as far as they are (V,) under it, lest a knee show through.
    """
    layout = pictures.layout
    shares = layout.shares * (1 - under_skirt[:, None])
    shares[:, PART["skirt"]] += under_skirt
    atlas = gather(layout, pictures.fronts, sheet.surface)
    paint_under(atlas, sheet.surface, layout, shares.astype(np.float32), _paint_charts(pictures))
    paint_eyes(atlas.colours, pictures)
    sheet.pad(atlas.colours)
    return atlas.colours


def _paint_charts(pictures: Pictures) -> list[Array]:
    """An (H, W, 3) painting of each part's whole chart; a plain one is a single pixel."""
    hair = find_hair(pictures)
    trunk = paint_trunk(pictures, hair)
    paintings = {
        "trunk": trunk,
        "head": paint_head(pictures, hair),
        "skirt": paint_skirt(pictures, trunk),
        **paint_mouth(pictures.skin),
    }
    limbs = {name: pictures.seen(name) for name in PARTS if name.endswith(("arm", "leg"))}
    for side in SIDES:
        arm, leg, hand, foot, eye = (f"{side}_{kind}" for kind in PAIRED_PARTS)
        for limb in (arm, leg):
            paintings[limb] = paint_limb(
                limb, pictures, limbs[limb], limbs[other_side(limb)], trunk
            )
        paintings[hand] = paint_hand(hand, pictures)
        paintings[foot] = paint_foot(foot, pictures)
        paintings[eye] = paintings["mouth"]  # round the disc that is painted later
    return [paintings[name] for name in PARTS]
