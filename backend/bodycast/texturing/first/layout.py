"""All that texturing needs to know of a body model, worked out once."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from bodycast.raster import Raster, rasterize
from bodycast_core.arrays import Array
from bodycast_core.body import BodyModel, BodyParams, pose_body

from .charts import PARTS, Chart, head_centre, part_shares, unroll
from .regions import nearest_inside

_CHART_PIXEL_METRES = 0.0033  # about a texel of a 1024 px atlas


@dataclass(frozen=True, eq=False)
class Layout:
    faces: Array  # (F, 3)
    rest_vertices: Array  # (V, 3): the mean body in the T-pose
    head_centre: Array  # (3,) in that pose
    shares: Array  # (V, parts)
    charts: tuple[Chart, ...]  # one for each part
    chart_pixel_metres: float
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
    rest = pose_body(model, BodyParams.t_pose())
    shares = part_shares(model, rest)
    pixel_metres = _CHART_PIXEL_METRES * (1024 / side) ** 0.5  # a guess needs less than a photo
    charts = tuple(
        unroll(name, rest, model.faces, share, pixel_metres)
        for name, share in zip(PARTS, shares.T, strict=True)
    )
    texels = (model.uv * (1, -1) + (0, 1)) * side
    atlas = rasterize(texels, np.ones(len(texels)), model.uv_faces, (side, side))
    is_gap = ~atlas.covered
    return Layout(
        faces=model.faces,
        rest_vertices=rest.vertices,
        head_centre=head_centre(rest),
        shares=shares,
        charts=charts,
        chart_pixel_metres=pixel_metres,
        chart_corners=np.stack([chart.corners for chart in charts], 1),
        atlas=atlas,
        gaps=np.flatnonzero(is_gap),
        gap_sources=nearest_inside(atlas.covered)[1][is_gap],
    )
