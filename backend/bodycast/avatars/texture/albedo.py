"""From the scans of a person, and their avatar posed in each, to its albedo atlas."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import SIDES, other_side

from ..template.charts import FEET, PAIRED_PARTS, PART, PARTS
from ..template.uv_layout import Sheet
from .clothes import paint_limb, paint_skirt, paint_trunk
from .extremities import SHOE_ROW_METRES, paint_hand, paint_shoe
from .eyes import paint_eyes
from .hair import find_hair
from .head import paint_head, paint_mouth
from .projections import Pictures
from .sampling import gather, paint_under


def paint_albedo(pictures: Pictures, sheet: Sheet) -> Array:
    """Paint the (N, N, 3) uint8 sRGB atlas, with the first row at v = 1.

    Legs take the colours of a skirt that they are under, lest a knee show through.
    """
    layout, outfit = pictures.layout, pictures.outfit
    shares = layout.shares * (1 - outfit.under_skirt - outfit.crown)[:, None]
    shares[:, PART["skirt"]] += outfit.under_skirt
    shares[:, PART["headpiece"]] += outfit.crown
    corners = layout.chart_corners.copy()
    for foot in FEET:
        corners[:, foot, :, 1] = outfit.heights[layout.faces] / SHOE_ROW_METRES
    layout = replace(layout, shares=shares.astype(np.float32), chart_corners=corners)
    with ThreadPoolExecutor(1) as beside:
        gathered = beside.submit(gather, layout, pictures.fronts, sheet.surface)
        charts = _paint_charts(pictures)
    atlas = gathered.result()
    paint_under(atlas, sheet.surface, layout, charts)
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
        "headpiece": hair.headpiece[None, None],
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
        paintings[foot] = paint_shoe(foot, pictures)
        paintings[eye] = paintings["mouth"]  # round the disc that is painted later
    return [paintings[name] for name in PARTS]
