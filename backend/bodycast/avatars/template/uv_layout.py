"""All that texturing needs to know of an avatar's mesh, worked out once for each body model.

The mesh is the body's, then the teeth, then any skirt, then any brim or bun.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from bodycast.geometry.raster import Raster, rasterize
from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, PosedBody, pose_body
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import rotvecs_to_matrices, unit
from bodycast_core.registration import landmark_vertices_of

from ...geometry.distance_transforms import metres_from, nearest_inside
from ...perception.keypoints import FACE_NAMES
from .cache import for_each_surface
from .charts import CHARTED, PART, PARTS, Chart, head_centre, part_shares, unroll
from .patterns import SKIRT_BAND, Pattern, headpiece_pattern, skirt_pattern, teeth_pattern

_CHART_PIXEL_METRES = 0.003  # a guess needs less than a photo
_LARGEST_DISC = 0.05  # an eyeball's radius in the atlas


@dataclass(frozen=True, eq=False)
class AtlasLayout:
    faces: Array  # (F, 3)
    uv: Array  # (T, 2)
    uv_faces: Array  # (F, 3)
    rest_vertices: Array  # (V, 3): the mean body in the T-pose
    head_centre: Array  # (3,) in that pose
    face_vertices: Array  # (68,) its landmarks
    eye_discs: Array  # (2, 3) u, v and radius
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
def layout_of(model: BodyModel, has_skirt: bool, has_headpiece: bool) -> AtlasLayout:
    rest, landmarks = pose_body(model, BodyParams.t_pose()), landmark_vertices_of(model)
    face_vertices = np.array([landmarks[name] for name in FACE_NAMES])
    face, centre = rest.vertices[face_vertices], head_centre(rest.joints)
    uv = model.uv * (1, 1 - SKIRT_BAND) + (0, SKIRT_BAND) if has_skirt else model.uv
    body = Pattern(rest.vertices, model.faces, uv, model.uv_faces)
    shares = [_with_mouth(part_shares(model, rest), body, lips_of(face))]
    discs = _free_discs(body, has_skirt * SKIRT_BAND, 4)
    body = _with_eye_discs(body, shares[0], rest, discs[:2])
    patterns = {"teeth": teeth_pattern(lips_of(face), discs[2])}
    patterns |= {"skirt": skirt_pattern(rest)} if has_skirt else {}
    patterns |= {"headpiece": headpiece_pattern(centre, discs[3])} if has_headpiece else {}
    whole = _joined([body, *patterns.values()])
    for name, pattern in patterns.items():
        own = np.zeros((len(pattern.rest_vertices), len(PARTS)), np.float32)
        own[:, PART[name]] = 1
        if name == "teeth":  # the mouth's shadow, which no game engine would cast
            depths = lips_of(face)[2] - pattern.rest_vertices[:, 2]
            own[:, PART["mouth"]] = 0.85 * smoothstep(0.009, 0.026, depths)
            own[:, PART[name]] -= own[:, PART["mouth"]]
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
    return AtlasLayout(
        faces=whole.faces,
        uv=whole.uv,
        uv_faces=whole.uv_faces,
        rest_vertices=whole.rest_vertices,
        head_centre=centre,
        face_vertices=face_vertices,
        eye_discs=discs[:2],
        shares=all_shares,
        charts=charts,
        chart_corners=corners,
    )


@for_each_surface
def sheet_of(model: BodyModel, has_skirt: bool, has_headpiece: bool, side: int) -> Sheet:
    layout = layout_of(model, has_skirt, has_headpiece)
    surface = _draw(layout.uv, layout.uv_faces, side)
    is_gap = ~surface.covered
    return Sheet(surface, np.flatnonzero(is_gap), nearest_inside(surface.covered)[1][is_gap])


def lips_of(face: Array) -> Array:
    """(3,) where the lips meet, from (68, 3) landmarks."""
    return (face[62] + face[66]) / 2


def _draw(uv: Array, uv_faces: Array, side: int) -> Raster:
    return rasterize((uv * (1, -1) + (0, 1)) * side, np.ones(len(uv)), uv_faces, (side, side))


def _free_discs(body: Pattern, lowest: float, count: int, side: int = 256) -> Array:
    """(count, 3) u, v and radius: the roomiest places off the islands and above `lowest`."""
    taken = _draw(body.uv, body.uv_faces, side).covered
    taken[0] = taken[:, 0] = taken[:, -1] = taken[int((1 - lowest) * side) - 1 :] = True
    discs = []
    for _ in range(count):
        room = metres_from(taken, 1)
        row, column = map(int, np.divmod(room.argmax(), side))
        radius = np.clip(room.max() - 2, 1, _LARGEST_DISC * side)
        cv2.circle(taken.view(np.uint8), (column, row), int(radius) + 2, (1,), -1)
        discs.append((column + 0.5, side - row - 0.5, radius))
    return np.array(discs) / side


def _with_eye_discs(body: Pattern, shares: Array, rest: PosedBody, discs: Array) -> Pattern:
    """Give each eyeball a disc of the atlas: a model's own islands give an iris few texels."""
    uv, uv_faces = [body.uv], body.uv_faces.copy()
    for side, disc in zip(SIDES, discs, strict=True):
        is_eye = shares[:, PART[f"{side}_eye"]] > 0.99
        is_own = is_eye[body.faces].all(1)
        uv_faces[is_own] = sum(map(len, uv)) + is_eye.cumsum()[body.faces[is_own]] - 1
        from_centre = body.rest_vertices[is_eye] - rest.joints[JOINT[f"{side}_eye_smplhf"]]
        uv.append(disc[:2] + disc[2] * _disc_places(from_centre))
    return replace(body, uv=np.vstack(uv), uv_faces=uv_faces)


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
    """Mark the inside of the mouth: what lies behind the lips and shows from no side."""
    places = body.rest_vertices - lips
    is_near = (np.abs(places - (0, -0.025, -0.06)) < (0.05, 0.055, 0.065)).all(1)
    is_near &= shares[:, [PART["head"], PART["trunk"]]].sum(1) > 0.5
    faces = body.faces[(np.abs(places[body.faces[:, 0]]) < 0.2).all(1)]
    buried = np.full(is_near.sum(), np.inf)
    for turn in ((0.3, 0, 0), (-0.3, 0, 0), (-1.1, 0, 0), (0, 1.2, 0), (0, -1.2, 0), (0, 3.1, 0)):
        turned = places @ rotvecs_to_matrices(np.array(turn, float)).T
        pixels, depths = 1000 * turned[:, :2] + 128, 100 - turned[:, 2]
        columns, rows = pixels[is_near].astype(int).clip(0, 255).T
        drawn = rasterize(pixels, depths, faces, (256, 256)).depth
        nearest = cv2.erode(drawn, np.ones((7, 1), np.uint8))[rows, columns]  # lips shut
        buried = np.minimum(buried, depths[is_near] - nearest)
    inside = np.zeros(len(places), np.float32)
    inside[is_near] = smoothstep(0.006, 0.011, buried.clip(0, 1))
    shares = shares * (1 - inside[:, None])
    shares[:, PART["mouth"]] = inside
    return shares


def _disc_places(from_centre: Array) -> Array:
    """(N, 2) in the unit disc, of (N, 3) points of an eyeball that looks along z."""
    directions = unit(from_centre)
    return unit(directions[:, :2]) * np.sqrt((1 - directions[:, 2:]) / 2)
