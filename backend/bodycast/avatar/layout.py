"""All that texturing needs to know of a body model, worked out once."""

from dataclasses import dataclass, field
from functools import lru_cache

import cv2
import numpy as np

from bodycast.raster import Raster, rasterize
from bodycast_core.arrays import Array
from bodycast_core.body import BodyModel, BodyParams, pose_body

from .charts import PARTS, Chart, head_centre, part_shares, unroll

_CHART_METRES = 3.4  # a chart's pixel is this over the atlas's side: as fine as the atlas


@dataclass(frozen=True, eq=False)
class Layout:
    faces: Array  # (F, 3)
    rest_vertices: Array  # (V, 3): the mean body in the T-pose
    head_centre: Array  # (3,) in that pose
    shares: Array  # (V, parts)
    charts: tuple[Chart, ...]  # one for each part
    chart_corners: Array  # (F, parts, 3, 2): all the charts' corners together
    atlas: Raster  # the surface under each texel
    gaps: Array  # (N,) the texels outside the UV islands, as flat indices,
    gap_sources: Array  # (N,) and the nearest texel inside to each


@dataclass(frozen=True)
class _Surface:
    """A model as a cache key: models that differ only in their components are equal."""

    content: tuple[bytes, ...]
    model: BodyModel = field(compare=False)


def layout_of(model: BodyModel, atlas_side: int) -> Layout:
    arrays = (model.template, model.faces, model.uv, model.uv_faces)
    return _layout(_Surface(tuple(array.tobytes() for array in arrays), model), atlas_side)


@lru_cache(maxsize=2)
def _layout(surface: _Surface, side: int) -> Layout:
    model = surface.model
    rest, shares = pose_body(model, BodyParams.t_pose()), part_shares(model)
    charts = tuple(
        unroll(name, rest, model.faces, share, _CHART_METRES / side)
        for name, share in zip(PARTS, shares.T, strict=True)
    )
    texels = (model.uv * (1, -1) + (0, 1)) * side
    atlas = rasterize(texels, np.ones(len(texels)), model.uv_faces, (side, side))
    is_gap = ~atlas.covered
    # The labels number the texels inside the islands, from 1, in reading order.
    _, nearest = cv2.distanceTransformWithLabels(
        is_gap.view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return Layout(
        faces=model.faces,
        rest_vertices=rest.vertices,
        head_centre=head_centre(rest),
        shares=shares,
        charts=charts,
        chart_corners=np.stack([chart.corners for chart in charts], 1),
        atlas=atlas,
        gaps=np.flatnonzero(is_gap),
        gap_sources=np.flatnonzero(~is_gap)[nearest[is_gap] - 1],
    )
