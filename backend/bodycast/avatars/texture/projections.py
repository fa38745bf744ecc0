"""Which of the scans' pictures colours which part of the mesh, and at what exposure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

from ..template.charts import EYES, FEET, PART
from ..template.hairline import ears, scalp
from ..template.uv_layout import AtlasLayout
from .outfit import GarmentRegions
from .rings import ring_quantiles
from .sampling import Projection, Seen, gather
from .view import DEFAULT_SKIN, Shot, ViewEvidence, view_evidence

HEAD_TEXELS_A_METRE = 1.0  # for each texel of the atlas's side; the body has half as many
_FACING_COSINES = (0.2, 0.45)  # from unusably oblique to good
_FACING_POWER = 6  # of the cosine, in a picture's share
_LEAST_OVERLAP = 150  # vertices, to match two photos' colours by
_MOST_GAIN = 2.0


@dataclass(frozen=True, eq=False)
class Pictures:
    """All that the scans say of an avatar's colours. The first is the main photo's."""

    layout: AtlasLayout
    fronts: list[Projection]  # what the photos show
    backs: list[Projection]  # what the network guesses
    drawn: Array  # (V, 4) colours and weights from a partial photo's completion
    outfit: GarmentRegions

    @property
    def views(self) -> list[ViewEvidence]:
        return [each.view for each in self.fronts]

    @property
    def skin(self) -> Array:
        return next((view.skin for view in self.views if view.skin is not None), DEFAULT_SKIN)

    def on_chart(self, part: str, values: Array) -> Array:
        """(H, W) from (V,) values."""
        raster = self.layout.charts[part].raster
        return raster.interpolate(values[:, None], self.layout.faces)[..., 0]

    def seen(self, part: str) -> Seen:
        colours, confidence = gather(self.layout, self.fronts, self.layout.charts[part].raster)
        return Seen(colours.astype(np.float32), confidence)

    def guessed(self, part: str) -> Seen:
        """The back albedo; and where the photo ends, each ring's colour in its completion."""
        raster = self.layout.charts[part].raster
        colours, confidence = gather(self.layout, self.backs, raster)
        colours = colours.astype(np.float32)
        if self.drawn[:, 3].any():
            drawn = raster.interpolate(self.drawn, self.layout.faces)[None]
            votes = drawn[..., 3] > 0.99
            is_drawn = (votes[0].mean(1) > 0.3) & (confidence.max(1) < 0.5)
            colours[is_drawn] = ring_quantiles(drawn[..., :3], votes, 0.5, 3)[is_drawn, None]
            confidence[is_drawn] = 1
        return Seen(colours, confidence)


def project_views(
    layout: AtlasLayout, shots: Sequence[Shot], side: int, drawn: Array, outfit: GarmentRegions
) -> Pictures:
    """Project the views onto the mesh, matching each one's exposure and cast to the first's."""
    fronts: list[Projection] = []
    backs: list[Projection] = []
    for shot in shots:
        views = view_evidence(layout, shot)
        if fronts:
            gains = _gains(layout, views, [each.view for each in fronts + backs])
            albedo = (shot.albedo * gains).clip(0, 255).astype(np.uint8)
            shot = replace(shot, albedo=albedo)
            front, back = (replace(view, rgb=view.rgb * gains) for view in views)
            views = front, back
        # Bilinear sampling would soften a small face, and alias a large one.
        scale = min(HEAD_TEXELS_A_METRE * side / shot.pixels_a_metre, 2)
        filtering = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        sharp = cv2.resize(shot.albedo[0], None, fx=scale, fy=scale, interpolation=filtering)
        for projections, view, picture in zip(
            (fronts, backs), views, (sharp, shot.albedo[1]), strict=True
        ):
            priority = view.facing.clip(0.1) ** _FACING_POWER * (shot.pixels_a_metre / 1e3) ** 3
            projections.append(
                Projection(view, picture, _openness(layout, view) - 4 * outfit.by_hem, priority)
            )
    return Pictures(layout, fronts, backs, drawn, outfit)


def _openness(layout: AtlasLayout, view: ViewEvidence) -> Array:
    """(V,) how far a picture may be used at each vertex, going by its angle to the camera."""
    from_centre = layout.rest_vertices - layout.head_centre
    on_head = layout.shares[:, PART["head"]]
    # A nose's or an eyelid's side is too small for its stretched pixels to show.
    features = smoothstep(0.075, 0.05, np.linalg.norm(from_centre - (0, -0.03, 0.09), axis=1))
    features *= smoothstep(0.055, 0.03, np.abs(from_centre[:, 0]))
    facing = view.facing + on_head * (0.6 * features - 0.05 * scalp(from_centre))
    facing += 0.2 * layout.shares[:, FEET].sum(1)  # a standing camera sees shoes from far above
    facing -= 0.5 * on_head * ears(from_centre)  # the model's are seldom where the photo's are
    # A turned face's far half is thin and borders on hair; the near half, mirrored, does better.
    cheeks = (on_head > 0.9) & (from_centre[:, 2] > 0.04)
    left, right = (
        view.facing[cheeks & (sign * from_centre[:, 0] > 0.02)].mean() for sign in (1, -1)
    )
    is_far = smoothstep(0.008, 0.03, from_centre[:, 0] * np.sign(right - left))
    facing -= on_head * is_far * smoothstep(0.25, 0.5, abs(right - left))
    oblique, good = _FACING_COSINES
    drawn = layout.shares[:, [*EYES, PART["teeth"], PART["mouth"], PART["headpiece"]]].sum(1)
    return np.minimum((facing - oblique) / (good - oblique), 3) - 6 * drawn


def _gains(
    layout: AtlasLayout, views: tuple[ViewEvidence, ViewEvidence], earlier: list[ViewEvidence]
) -> Array:
    """(3,) by all that this photo shows, and the earlier ones show or their backs guess.

    What two photos both show is too little: it is oblique to each, and keeps the most shading.
    """
    ours = np.tile(_at_vertices(layout, views[0]), (len(earlier), 1))
    theirs = np.vstack([_at_vertices(layout, view) for view in earlier])
    is_shared = np.minimum(ours[:, 3], theirs[:, 3]) > 0.5
    if is_shared.sum() < _LEAST_OVERLAP:
        return np.ones(3, np.float32)
    ratios = np.median((theirs[is_shared, :3] + 8) / (ours[is_shared, :3] + 8), 0)
    return ratios.clip(1 / _MOST_GAIN, _MOST_GAIN).astype(np.float32)


def _at_vertices(layout: AtlasLayout, view: ViewEvidence) -> Array:
    """(V, 4) a view's colours, and whether it shows each vertex well."""
    size = np.array(view.trust.shape[::-1])
    columns, rows = (view.places * size).astype(int).clip(0, size - 1).T
    is_own = np.linalg.norm(view.rest_points[rows, columns] - layout.rest_vertices, axis=1) < 0.02
    weights = view.trust[rows, columns] * is_own * (view.facing > 0.4)
    return np.column_stack([view.rgb[rows, columns], weights])
