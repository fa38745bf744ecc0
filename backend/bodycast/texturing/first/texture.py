"""From a photo and the body fitted to it, to the body's texture."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body import BodyModel
from bodycast_core.skeleton import SIDES, other_side

from .charts import EYES, PAIRED_PARTS, PART, PARTS
from .clothes import paint_foot, paint_hand, paint_limb, paint_trunk
from .colours import ramp
from .hair import find_hair, scalp
from .head import paint_eye, paint_head
from .layout import Layout, layout_of
from .sampling import Projection, paint_under
from .view import View, look

SMALL_ATLAS, LARGE_ATLAS = 1024, 2048
_LARGE_FROM_PIXELS_A_METRE = 520  # below this, the small atlas loses little of the photo
_FACING_COSINES = (0.25, 0.5)  # from unusably oblique to good


def make_texture(
    model: BodyModel, vertices_camera: Array, intrinsics: Array, rgb: Array, mask: Array
) -> Array:
    """The (N, N, 3) uint8 sRGB atlas in the model's UVs, with the first row at v = 1.

    `intrinsics` are in the pixels of `rgb`, and `mask` is 255 on the person, at its size.
    """
    pixels_a_metre = intrinsics[0, 0] / np.median(vertices_camera[:, 2])
    side = LARGE_ATLAS if pixels_a_metre > _LARGE_FROM_PIXELS_A_METRE else SMALL_ATLAS
    layout = layout_of(model, side)
    view = look(layout, vertices_camera, intrinsics, rgb, mask)
    projection = Projection(layout, view, np.ascontiguousarray(rgb), _openness(layout, view))
    atlas, confidence = projection.onto(layout.atlas)
    paint_under(atlas, confidence, layout, _paint_charts(projection))
    texels = atlas.reshape(-1, 3).view("V3")
    texels[layout.gaps] = texels[layout.gap_sources]
    return atlas


def _openness(layout: Layout, view: View) -> Array:
    """(V,) how far the photo may be used at each vertex, going by its angle to the camera."""
    from_centre = layout.rest_vertices - layout.head_centre
    on_head = layout.shares[:, PART["head"]]
    # A nose's or an eyelid's side is too small for its stretched pixels to show.
    features = ramp(np.linalg.norm(from_centre - (0, -0.03, 0.09), axis=1), 0.075, 0.05)
    features *= ramp(np.abs(from_centre[:, 0]), 0.05, 0.02)
    facing = view.facing + on_head * (0.6 * features - 0.1 * scalp(from_centre))
    oblique, good = _FACING_COSINES
    # Ears face the camera, but the fit's are seldom where the photo's are.
    ears = (
        on_head
        * ramp(np.abs(from_centre[:, 0]), 0.066, 0.076)
        * ramp(from_centre[:, 1], 0.035, 0.015)
    )
    facing -= 0.5 * ears
    return (facing - oblique) / (good - oblique) - 10 * layout.shares[:, EYES].sum(1)


def _paint_charts(projection: Projection) -> list[Array]:
    """An (H, W, 3) painting of each part's whole chart; a plain one is a single pixel."""
    layout, view = projection.layout, projection.view
    patterned = ("trunk", "head", "left_arm", "right_arm", "left_leg", "right_leg")
    seen = {name: projection.onto_chart(layout.charts[PART[name]]) for name in patterned}
    hair = find_hair(layout, view)
    trunk = paint_trunk(layout, view, hair, seen["trunk"])
    paintings = {"trunk": trunk, "head": paint_head(layout, hair, view.skin, *seen["head"])}
    for side in SIDES:
        arm, leg, hand, foot, eye = (f"{side}_{kind}" for kind in PAIRED_PARTS)
        for limb in (arm, leg):
            twin = seen[other_side(limb)]
            paintings[limb] = paint_limb(limb, layout, view, seen[limb], twin, trunk)
        paintings[hand] = paint_hand(hand, view)
        paintings[foot] = paint_foot(foot, layout, view, paintings[leg])
        paintings[eye] = paint_eye(layout.charts[PART[eye]], view)
    return [paintings[name] for name in PARTS]
