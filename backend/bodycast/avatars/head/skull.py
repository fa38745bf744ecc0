"""A person's skull as a radius in each direction. Places are from its middle, in the bind pose."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.spatial import ConvexHull

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, PosedBody
from bodycast_core.body.skeleton import JOINT, JOINT_COUNT, MOVES
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import unit

from ...geometry.laplacians import onto_hull
from ..template.body_parts import head_centre
from ..template.lofts import Binding, nearest_shares
from ..template.regions import BodyRegions

_POLARS = np.linspace(0, np.pi, 37)
_AZIMUTHS = np.linspace(-np.pi, np.pi, 48, endpoint=False)
_BY_LEFT_EAR = len(_POLARS) // 2, len(_AZIMUTHS) * 3 // 4
_USUAL_TOP_METRES = 0.111  # from the eyes' level, on the mean body


def head_shares(model: BodyModel) -> Array:
    """(V,) how much of each vertex's weight is on the head, the jaw and the eyes."""
    return model.weights[:, MOVES[JOINT["head"]] > 0].sum(1)


def directions(polars: Array | float, azimuths: Array | float) -> Array:
    """(..., 3) from radians down from the top, and radians from the nose toward the left ear."""
    level = np.sin(polars)
    axes = level * np.sin(azimuths), np.cos(polars), level * np.cos(azimuths)
    return np.stack(np.broadcast_arrays(*axes), -1)


@dataclass(frozen=True, eq=False)
class Skull:
    """The head's convex hull, without the nose and the ears, and with the nape's hollow."""

    centre: Array  # (3,) in the bind pose
    size: float  # 1 on the mean body
    places: Array  # (V, 3) of the body's vertices
    ear_metres: float  # how far the ears reach to either side
    ear_rims: Array  # (V,) bool: what stands out of the skull there
    cranium: Array  # (S,) vertices of the scalp, which no expression moves
    _radii: Array  # at `_POLARS` and `_AZIMUTHS`

    @staticmethod
    def of(regions: BodyRegions, body: PosedBody) -> "Skull":
        centre = head_centre(body.bind_joints)
        places, (x, y, z) = body.bind_vertices - centre, regions.places.T
        is_nose = (np.abs(x) < 0.03) & (y < 0.01) & (z > 0.03)
        is_skull = (y > -0.09) & (np.abs(x) < 0.12) & (regions.ears == 0) & ~is_nose
        rays = directions(_POLARS[:, None], _AZIMUTHS)
        surface = onto_hull(rays.reshape(-1, 3), np.zeros(3), ConvexHull(places[is_skull]))
        radii = np.linalg.norm(surface, axis=1).reshape(rays.shape[:2])
        # The hull bridges the nape, where short hair must meet the skin.
        behind = places[(y > -0.13) & (np.abs(x) < 0.1) & (z < 0.01) & (regions.ears == 0)]
        skin = nearest_shares(rays.reshape(-1, 3), unit(behind)) @ np.linalg.norm(behind, axis=1)
        nape = smoothstep(-0.1, -0.3, rays[..., 1]) * smoothstep(-0.1, -0.35, rays[..., 2])
        radii += nape * (skin.reshape(radii.shape) + 0.001 - radii)
        return Skull(
            centre=centre,
            size=float(places[:, 1].max() / _USUAL_TOP_METRES),
            places=places,
            ear_metres=float(np.abs(places[regions.ears > 0, 0]).max()),
            ear_rims=(regions.ears > 0) & (np.abs(places[:, 0]) > radii[_BY_LEFT_EAR] + 0.005),
            cranium=np.flatnonzero(is_skull & (y > -0.04) & ((y > 0.085) | (z < 0.015))),
            _radii=gaussian_filter(radii, 0.7, mode=("nearest", "wrap")),
        )

    def radii(self, places: Array) -> Array:
        """(...) metres from the middle to the skull, toward (..., 3) places."""
        x, y, z = np.moveaxis(places, -1, 0)
        rows = np.arctan2(np.hypot(x, z), y) / _POLARS[1]
        columns = (np.arctan2(x, z) / (2 * np.pi) + 0.5) * len(_AZIMUTHS)
        return map_coordinates(self._radii, [rows, columns], order=1, mode="grid-wrap")

    def heights(self, places: Array) -> Array:
        """(...) metres by which places are outside the skull."""
        return np.linalg.norm(places, axis=-1) - self.radii(places)

    def surface(self, toward: Array, metres: Array | float = 0.0) -> Array:
        """(..., 3) places so far outside the skull, in the directions of others."""
        return unit(toward) * (self.radii(toward) + metres)[..., None]

    def polars_at(self, levels: Array, azimuths: Array) -> Array:
        """(K,) radians from the top at which meridians pass so many metres above the eyes."""
        meridians = self.surface(directions(_POLARS[:31], azimuths[:, None]))[..., 1]
        return np.array(
            [np.interp(-y, -ys, _POLARS[:31]) for y, ys in zip(levels, meridians, strict=True)]
        )

    def binding(self, places: Array) -> Binding:
        """Bind (N, 3) places rigidly to the head's bone."""
        weights = np.zeros((len(places), JOINT_COUNT), np.float32)
        weights[:, JOINT["head"]] = 1
        return Binding(weights, self.cranium, nearest_shares(places, self.places[self.cranium]))
