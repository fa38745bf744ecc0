"""KBody's asymmetric distance field and mask term (§3.1.3), on the rasterized body's contour.

Each is linearized where the body is now, and rebuilt every round.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT_COUNT
from bodycast_core.geometry.camera import project
from bodycast_core.geometry.rotations import unit

from ..geometry.raster import rasterize
from ..geometry.windows import window_around
from .clothing import BARE, Clothing
from .config import SilhouetteConfig, Weights
from .terms import Anchors, ImageTerm, Penalty, Term

MARGIN = 0.12  # around the mask, as a share of its longer side
_TANGENT_PIXELS = 3
_INSET_PIXELS = 1.5  # from the mask's edge to where its class is read


@dataclass(frozen=True, eq=False)
class Contour:
    """M evenly spaced vertices on the edge of the body's silhouette, in a window's pixels."""

    vertices: Array  # (M,)
    pixels: Array  # (M, 2)
    normals: Array  # (M, 2), outward

    def without(self, dropped: Array) -> "Contour":
        """The points that are on none of the (V,) boolean `dropped` vertices."""
        kept = ~dropped[self.vertices]
        return Contour(self.vertices[kept], self.pixels[kept], self.normals[kept])


@dataclass(frozen=True, eq=False)
class Silhouette:
    """The person's mask in a window of the photo, as a signed distance field."""

    field: Array  # (H, W, 3): the distance in pixels, positive outside, and its x and y slopes
    intrinsics: Array  # the window's own
    photo_pixels: float  # how many of the photo's pixels one of the window's spans
    clothing: Clothing  # from the window's pixels

    @staticmethod
    def of(
        mask: Array, intrinsics: Array, resolution: int, clothing: Clothing = BARE
    ) -> "Silhouette":
        """Compute the signed distance field of a uint8 mask that is not empty."""
        person = mask > 127
        extent = max(person[window_around(person)].shape)
        rows, columns = window_around(person, round(MARGIN * extent))
        crop, left, top = mask[rows, columns], columns.start, rows.start
        wanted = resolution / extent
        size = np.maximum(np.round(np.array(crop.shape[::-1]) * wanted), 2).astype(int)
        filtering = cv2.INTER_AREA if wanted < 1 else cv2.INTER_LINEAR
        inside = (cv2.resize(crop, size.tolist(), interpolation=filtering) > 127).view(np.uint8)
        outer, inner = (cv2.distanceTransform(m, cv2.DIST_L2, 5) for m in (1 - inside, inside))
        signed = np.where(inside, 0.5 - inner, outer - 0.5).clip(-size.max(), size.max())
        distance = cv2.GaussianBlur(signed, (5, 5), 1)
        scale_x, scale_y = size / crop.shape[::-1]
        window = np.array([[scale_x, 0, -left * scale_x], [0, scale_y, -top * scale_y], [0, 0, 1]])
        field = np.dstack([distance, *np.gradient(distance)[::-1]])
        clothing = replace(clothing, from_image=clothing.from_image @ np.linalg.inv(window))
        return Silhouette(field, window @ intrinsics, 1 / wanted, clothing)

    def sample(self, pixels: Array) -> Array:
        """(..., 3) values of the field at (..., 2) pixels."""
        places = (pixels.reshape(len(pixels), -1, 2) - 0.5).astype(np.float32)
        values = cv2.remap(
            self.field,
            places[..., 0],
            places[..., 1],
            cv2.INTER_LINEAR,
            None,
            cv2.BORDER_REPLICATE,
        )
        return values.reshape(*pixels.shape[:-1], 3).astype(float)

    def outline(self, vertices_camera: Array, faces: Array, spacing: int) -> Contour:
        """The body's outline, but for where the photo's edge cuts it."""
        height, width = self.field.shape[:2]
        pixels = project(vertices_camera, self.intrinsics)
        raster = rasterize(pixels, vertices_camera[:, 2], faces, (width, height))
        loops, _ = cv2.findContours(
            raster.covered.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
        )
        found = [np.zeros((0, 4), int)]
        for loop in (each[:, 0] for each in loops if len(each) > 4 * _TANGENT_PIXELS):
            at = np.arange(0, len(loop), spacing)
            tangents = loop[(at + _TANGENT_PIXELS) % len(loop)] - loop[at - _TANGENT_PIXELS]
            found.append(np.hstack([loop[at], tangents]))
        edge = np.vstack(found)
        edge = edge[((edge[:, :2] > 0) & (edge[:, :2] < (width - 1, height - 1))).all(1)]
        normals = unit(edge[:, [3, 2]] * (-1.0, 1.0))
        corners = faces[raster.face[edge[:, 1], edge[:, 0]]]
        outermost = (pixels[corners] * normals[:, None]).sum(2).argmax(1)
        vertices = corners[np.arange(len(corners)), outermost]
        return Contour(vertices, pixels[vertices], normals)


def silhouette_terms(
    silhouette: Silhouette,
    outline: Contour,
    metres_per_photo_pixel: float,
    weights: Weights,
    config: SilhouetteConfig,
) -> list[Term]:
    """The asymmetric distance field and the mask term, in metres at the person."""
    if not len(outline.vertices):
        return []
    metres = metres_per_photo_pixel * silhouette.photo_pixels
    anchors = Anchors.at(JOINT_COUNT + outline.vertices)
    here = silhouette.sample(outline.pixels)
    distances, slopes = here[:, 0], here[:, 1:]
    edge = outline.pixels - slopes * (distances[:, None] + _INSET_PIXELS)
    ease, firmness = silhouette.clothing.ease_and_firmness(edge, config)
    share = np.full(len(here), np.sqrt(config.spacing * metres))  # of a metre of outline

    def term(directions: Array, distances: Array, penalty: Penalty) -> Term:
        targets = ((directions * outline.pixels).sum(1) - distances) * metres - ease
        return ImageTerm(anchors, directions * metres, targets, silhouette.intrinsics, penalty)

    # Only an edge that faces as the outline does can be the same edge.
    alike = (slopes * outline.normals).sum(1).clip(0, 1) * firmness
    outer = Penalty(weights.field_outer * share, config.outer_kernel, config.outer_scale, 1)
    inner = Penalty(
        weights.field_inner * share * alike, config.inner_kernel, config.inner_scale, -1
    )
    gaps, reached = _gaps_along_normals(silhouette, outline, config.mask_reach / metres)
    area = Penalty(weights.mask * share * reached * firmness, "l1", config.outer_scale)
    return [
        term(slopes, distances, outer),
        term(slopes, distances, inner),
        term(outline.normals, gaps, area),
    ]


def _gaps_along_normals(
    silhouette: Silhouette, outline: Contour, reach: float
) -> tuple[Array, Array]:
    """How far each point lies outside the mask's edge along its normal, and if that is in reach.

    Summed along the outline, the gaps' sizes are the area where the two masks differ: E_mask.
    """
    steps = np.linspace(-reach, reach, 17)
    along = outline.pixels[:, None] + steps[:, None] * outline.normals[:, None]
    distance = silhouette.sample(along)[..., 0]
    leaving = (distance[:, :-1] < 0) & (distance[:, 1:] >= 0)
    fraction = -distance[:, :-1] / np.maximum(np.diff(distance), 1e-6)
    crossings = np.where(leaving, steps[:-1] + fraction * (steps[1] - steps[0]), np.inf)
    nearest = crossings[np.arange(len(crossings)), np.abs(crossings).argmin(1)]
    reached = leaving.any(1)
    return np.where(reached, -nearest, 0), reached
