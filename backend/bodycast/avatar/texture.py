"""From a photo and the body fitted to it, to the body's texture."""

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body import BodyModel
from bodycast_core.skeleton import other_side

from .charts import EYES, PART, PARTS
from .colours import ramp, typical_colour
from .head import paint_eye, paint_head, scalp
from .layout import Layout, layout_of
from .quilting import quilt
from .sampling import Projection, paint_under
from .view import View, look

SMALL_ATLAS, LARGE_ATLAS = 1024, 2048
_LARGE_FROM_PIXELS_A_METRE = 520  # below this, the small atlas loses little of the photo
_FACING_COSINES = (0.25, 0.5)  # from unusably oblique to good
_UNSEEN_CLOTHES = np.array([90.0, 92.0, 100.0])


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
    facing = view.facing + on_head * (0.6 * features - 0.1 * scalp(from_centre))
    oblique, good = _FACING_COSINES
    return (facing - oblique) / (good - oblique) - 10 * layout.shares[:, EYES].sum(1)


def _paint_charts(projection: Projection) -> list[Array]:
    """An (H, W, 3) painting of each part's whole chart."""
    layout, view = projection.layout, projection.view
    seen = {}
    for name, chart in zip(PARTS, layout.charts, strict=True):
        colours, confidence = projection.onto(chart.raster)
        seen[name] = colours.astype(np.float32), confidence
    paintings: dict[str, Array] = {}
    for name, chart in zip(PARTS, layout.charts, strict=True):
        if name == "head":
            paintings[name] = paint_head(layout, view, *seen[name])
        elif name.endswith("eye"):
            paintings[name] = paint_eye(chart, view)
        elif name.endswith(("hand", "foot")) or (cloth := _cloth(name, layout, seen)) is None:
            colour = _plain_colour(name, seen, paintings, view.skin)
            paintings[name] = np.broadcast_to(colour, chart.points.shape)
        else:
            paintings[name] = cloth
    return list(paintings.values())


def _cloth(name: str, layout: Layout, seen: dict[str, tuple[Array, Array]]) -> Array | None:
    azimuths = layout.charts[PART[name]].azimuths
    if name == "trunk":
        mirrored = [layer[:, ::-1] for layer in seen[name]]
        # The flanks show the outer garment; the middle shows necklines, prints and what is under it.
        typical = ramp(np.abs(azimuths), 0.3, 0.8)
    else:
        size = seen[name][1].shape[::-1]
        mirrored = [cv2.resize(layer, size) for layer in seen[other_side(name)]]
        typical = np.ones_like(azimuths)
    colours, confidence = (np.stack(pair) for pair in zip(seen[name], mirrored, strict=True))
    return quilt(colours, confidence, typical, 2 * len(layout.atlas.face) // SMALL_ATLAS)


def _plain_colour(
    name: str, seen: dict[str, tuple[Array, Array]], paintings: dict[str, Array], skin: Array
) -> Array:
    """One colour for a part: its own, else its twin's, else that of the part it grows from."""
    for source in (name, other_side(name)):
        colours, confidence = seen[source]
        if (
            confidence.mean() > 0.01
            and (colour := typical_colour(colours, confidence)) is not None
        ):
            return colour
    side, _, kind = name.rpartition("_")
    if kind in ("trunk", "hand"):
        return skin if kind == "hand" else _UNSEEN_CLOTHES
    above = paintings[f"{side}_leg" if kind == "foot" else "trunk"]
    return np.median(above[len(above) // 5 if kind == "arm" else -1], 0)
