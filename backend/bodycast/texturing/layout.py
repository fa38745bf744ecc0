"""All that texturing needs to know of an avatar's mesh, worked out once for each body model.

The mesh is the body's, then the teeth, then any skirt.
"""

from dataclasses import dataclass

import numpy as np

from bodycast.raster import Raster, rasterize, vertex_normals
from bodycast_core.arrays import Array
from bodycast_core.body import BodyModel, BodyParams, pose_body
from bodycast_core.registration import landmark_vertices_of
from bodycast_core.rotations import unit

from ..perception.keypoints import FACE_NAMES
from .charts import CHARTED, PART, PARTS, Chart, head_centre, part_shares, unroll
from .colours import ramp
from .patterns import SKIRT_BAND, Pattern, skirt_pattern, teeth_pattern
from .regions import metres_from, nearest_inside
from .surfaces import for_each_surface

_CHART_PIXEL_METRES = 0.003  # a guess needs less than a photo
_MOUTH_METRES = 0.06  # from the middle of its cavity


@dataclass(frozen=True, eq=False)
class Layout:
    faces: Array  # (F, 3)
    uv: Array  # (T, 2)
    uv_faces: Array  # (F, 3)
    rest_vertices: Array  # (V, 3): the mean body in the T-pose
    head_centre: Array  # (3,) in that pose
    face_places: Array  # (68, 3) the face's landmarks, from there
    shares: Array  # (V, parts)
    charts: dict[str, Chart]  # of the parts that are not of one colour
    chart_corners: Array  # (F, parts, 3, 2): all the charts' corners together
    chart_pixel_metres: float = _CHART_PIXEL_METRES


@dataclass(frozen=True, eq=False)
class Sheet:
    """A layout's UVs on a square picture."""

    surface: Raster  # under each texel
    gaps: Array  # (N,) the texels outside the UV islands, as flat indices,
    gap_sources: Array  # (N,) and the nearest texel inside to each

    def pad(self, picture: Array) -> None:
        """Continue an (N, N, 3) uint8 picture's islands, so that no filter meets a gap."""
        texels = picture.reshape(-1, 3).view("V3")
        texels[self.gaps] = texels[self.gap_sources]


@for_each_surface
def layout_of(model: BodyModel, has_skirt: bool) -> Layout:
    rest, landmarks = pose_body(model, BodyParams.t_pose()), landmark_vertices_of(model)
    face = rest.vertices[[landmarks[name] for name in FACE_NAMES]]
    uv = model.uv * (1, 1 - SKIRT_BAND) + (0, SKIRT_BAND) if has_skirt else model.uv
    body = Pattern(rest.vertices, model.faces, uv, model.uv_faces)
    patterns = {"teeth": teeth_pattern(lips_of(face), _emptiest(body, has_skirt * SKIRT_BAND))}
    patterns |= {"skirt": skirt_pattern(rest)} if has_skirt else {}
    whole = _joined([body, *patterns.values()])
    shares = [_with_mouth(part_shares(model, rest), body, lips_of(face))]
    for name, pattern in patterns.items():
        own = np.zeros((len(pattern.rest_vertices), len(PARTS)), np.float32)
        own[:, PART[name]] = 1
        shares.append(own)
    all_shares = np.vstack(shares)
    corners = np.zeros((len(whole.faces), len(PARTS), 3, 2), np.float32)
    charts = {}
    for name in CHARTED:
        if (share := all_shares[:, PART[name]]).any():
            charts[name] = unroll(
                name, whole.rest_vertices, rest, whole.faces, share, _CHART_PIXEL_METRES
            )
            corners[:, PART[name]] = charts[name].corners
    return Layout(
        faces=whole.faces,
        uv=whole.uv,
        uv_faces=whole.uv_faces,
        rest_vertices=whole.rest_vertices,
        head_centre=head_centre(rest),
        face_places=face - head_centre(rest),
        shares=all_shares,
        charts=charts,
        chart_corners=corners,
    )


@for_each_surface
def sheet_of(model: BodyModel, has_skirt: bool, side: int) -> Sheet:
    layout = layout_of(model, has_skirt)
    surface = _draw(layout.uv, layout.uv_faces, side)
    is_gap = ~surface.covered
    return Sheet(surface, np.flatnonzero(is_gap), nearest_inside(surface.covered)[1][is_gap])


def lips_of(face: Array) -> Array:
    """(3,) where the lips meet, from (68, 3) landmarks."""
    return (face[62] + face[66]) / 2


def _draw(uv: Array, uv_faces: Array, side: int) -> Raster:
    return rasterize((uv * (1, -1) + (0, 1)) * side, np.ones(len(uv)), uv_faces, (side, side))


def _emptiest(body: Pattern, lowest: float, side: int = 256) -> Array:
    """(2,) the UV that is farthest from any island, the border, and the band below `lowest`."""
    taken = _draw(body.uv, body.uv_faces, side).covered
    taken[0] = taken[:, 0] = taken[:, -1] = taken[int((1 - lowest) * side) - 1 :] = True
    row, column = np.divmod(metres_from(taken, 1).argmax(), side)
    return np.array([column + 0.5, side - row - 0.5]) / side


def _joined(patterns: list[Pattern]) -> Pattern:
    firsts = np.cumsum([(0, 0)] + [(len(p.rest_vertices), len(p.uv)) for p in patterns], 0)
    numbered = list(zip(patterns, firsts, strict=False))
    return Pattern(
        np.vstack([each.rest_vertices for each in patterns], dtype=np.float32),
        np.vstack([each.faces + first[0] for each, first in numbered], dtype=np.int32),
        np.vstack([each.uv for each in patterns], dtype=np.float32),
        np.vstack([each.uv_faces + first[1] for each, first in numbered], dtype=np.int32),
    )


def _with_mouth(shares: Array, body: Pattern, lips: Array) -> Array:
    """The inside of the mouth is what faces the middle of its cavity."""
    inward = lips - (0, 0.004, 0.035) - body.rest_vertices
    normals = vertex_normals(body.rest_vertices, body.faces)
    inside = ramp(np.einsum("ij,ij->i", normals, unit(inward)), 0, 0.4)
    inside *= (np.linalg.norm(inward, axis=1) < _MOUTH_METRES) & (inward[:, 1] > -0.036)
    shares = shares * (1 - inside[:, None])
    shares[:, PART["mouth"]] = inside
    return shares.astype(np.float32)
