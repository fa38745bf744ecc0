"""A photo round the head and the chest, in cells of a few millimetres, to compare hair with."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, skin
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.camera import project
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.records.parsing import UNLABELLED, Label

from ....geometry.raster import Raster, rasterize
from ...registration.stance import Stance
from ...template.part_mesh import PartMesh
from ..head_view import CELL_METRES, without_speckle
from ..skull import Skull

_ROOM_METRES = 0.26  # round the middles of the head and of the chest
_HEAD_METRES, _LEAST_SHARE = 0.2, 0.06  # a lock's pixels may be cut off from the rest by the chin
_FINENESS = 2  # pixels to a cell's side, in which strands are looked for
_FLOW_CELLS, _CURL_CELLS = 1.2, 5  # the blur of the structure tensor; and across curls
_LEAST_CELLS = 600  # of hair, to judge its curls by
_NOISE_COHERENCE = 0.3  # a blurred or a black photo has less
_STRAIGHT_TO_CURLY = (0.9, 0.45)  # the share of the coherence that a blur across curls leaves
_FLAT_GRADIENT = 0.05  # of the square root of 8-bit grey: less is noise


@dataclass(frozen=True, eq=False)
class HairPicture:
    """Cells are (column, row, depth), and their corners are whole numbers."""

    stance: Stance
    centre: Array  # (3,) the skull's, in the bind pose
    from_scan: Array  # (3, 3) the scan's pixels to cells
    classes: Array  # (H, W) `Label`s, and `UNLABELLED` where something may hide hair
    occluders: Array  # (H, W) the depth of the body and its clothes

    @staticmethod
    def of(
        stance: Stance, skull: Skull, model: BodyModel, clothes: Sequence[PartMesh]
    ) -> "HairPicture":
        body, scan = stance.body, stance.scan
        posed = skin(skull.places + skull.centre, model.weights, *_bones(stance))
        middles = scan.to_camera(
            np.stack([posed[skull.cranium].mean(0), body.joints[JOINT["spine3"]]])
        )
        scale = middles[0, 2] / scan.intrinsics[0, 0] / CELL_METRES
        cells, room = scale * project(middles, scan.intrinsics), _ROOM_METRES / CELL_METRES
        low, high = cells.min(0) - room, cells.max(0) + room
        low, high = np.maximum(low, cells[0] - 3 * room), np.minimum(high, cells[0] + 3 * room)
        from_scan = np.array([[scale, 0, -low[0]], [0, scale, -low[1]], [0, 0, 1]])
        size = tuple((high - low).astype(int).tolist())
        classes = _warped(scan.classes, from_scan, size, cv2.INTER_NEAREST)
        rows, columns = np.ogrid[: size[1], : size[0]]
        apart = CELL_METRES * np.hypot(columns - cells[0, 0] + low[0], rows - cells[0, 1] + low[1])
        is_hair = classes == Label.HAIR
        classes[is_hair & ~without_speckle(is_hair, apart < _HEAD_METRES, _LEAST_SHARE)] = (
            Label.BACKGROUND
        )
        classes[np.isin(classes, (Label.HAT, Label.BAG, Label.GLASSES, Label.GLOVES))] = UNLABELLED
        occluders = np.full(classes.shape, np.inf, np.float32)
        picture = HairPicture(stance, skull.centre, from_scan, classes, occluders)
        for vertices, faces in (
            (posed, model.faces),
            *((p.posed(body), p.faces) for p in clothes),
        ):
            np.minimum(occluders, picture.draw(picture.cells_of(vertices), faces).depth, occluders)
        return picture

    @property
    def strain(self) -> float:
        """Radians by which the head leans from the vertical, or half its turn on the chest."""
        head, chest = self.stance.body.bone_rotations[[JOINT["head"], JOINT["spine3"]]]
        lean, turn = np.arccos(np.clip([head[1, 1], head[:, 2] @ chest[:, 2]], -1, 1))
        return float(max(lean, turn / 2))

    def cells_of(self, points: Array) -> Array:
        """(N, 3) cells of points in the world."""
        seen = self.stance.scan.to_camera(points)
        cells = project(seen, self.from_scan @ self.stance.scan.intrinsics)
        return np.column_stack([cells, seen[:, 2]])

    def cells(self, places: Array, weights: Array) -> Array:
        """(N, 3) cells of places that are skinned with (N, 55) weights."""
        return self.cells_of(skin(places + self.centre, weights, *_bones(self.stance)))

    def axes(self, weights: Array) -> Array:
        """(N, 3, 3) rows: the camera's right, down and forward, as skinned places have them."""
        turns = self.stance.scan.rotation @ self.stance.body.bone_rotations
        return (weights @ turns.reshape(-1, 9).astype(np.float32)).reshape(-1, 3, 3)

    def draw(self, cells: Array, faces: Array) -> Raster:
        height, width = self.classes.shape
        return rasterize(cells[:, :2], cells[:, 2], faces, (width, height))

    def under(self, cells: Array) -> tuple[Array, Array]:
        """The rows and columns of (..., 2 or 3) cells, or of the nearest in the picture."""
        height, width = self.classes.shape
        columns, rows = cells[..., 0].clip(0, width - 1), cells[..., 1].clip(0, height - 1)
        return rows.astype(int), columns.astype(int)

    @cached_property
    def flow(self) -> Array:
        """(H, W, 2) the strands' doubled angle as a vector, whose length is their coherence.

        It is the structure tensor's, and zero off the hair.
        """
        grey = np.sqrt(self._grey(self.stance.scan.photo, _FINENESS), dtype=np.float32)
        x, y = (cv2.Scharr(grey, -1, *order, scale=1 / 32) for order in ((1, 0), (0, 1)))
        x, y = (each / np.sqrt(x * x + y * y + _FLAT_GRADIENT**2) for each in (x, y))
        tensor = cv2.merge([y * y - x * x, -2 * x * y])
        tensor = cv2.resize(tensor, self.classes.shape[::-1], interpolation=cv2.INTER_AREA)
        tensor[self.classes != Label.HAIR] = 0
        return cv2.GaussianBlur(tensor, (0, 0), _FLOW_CELLS)

    @cached_property
    def curliness(self) -> float | None:
        """From 0, if strands a few centimetres apart are parallel, to 1. None if none show."""
        is_inner = cv2.erode((self.classes == Label.HAIR).view(np.uint8), np.ones((5, 5))) > 0
        if is_inner.sum() < _LEAST_CELLS:
            return None
        x, y = cv2.split(self.flow * is_inner[..., None])
        coherence = np.hypot(x, y)
        if coherence[is_inner].mean() < _NOISE_COHERENCE:
            return None
        x, y, most = cv2.GaussianBlur(cv2.merge([x, y, coherence]), (0, 0), _CURL_CELLS)[
            is_inner
        ].T
        return float(smoothstep(*_STRAIGHT_TO_CURLY, np.hypot(x, y).sum() / most.sum()))

    @cached_property
    def tones(self) -> Array:
        """(H, W) the hair's brightness, in standard deviations from its mean; zero off it."""
        grey, is_hair = self._grey(self.stance.scan.albedo[0], 1), self.classes == Label.HAIR
        tones = np.zeros(grey.shape, np.float32)
        if is_hair.any():
            tones[is_hair] = (grey[is_hair] - grey[is_hair].mean()) / (grey[is_hair].std() + 2)
        return cv2.blur(tones, (3, 3))

    def _grey(self, rgb: Array, fineness: int) -> Array:
        size = tuple(fineness * side for side in self.classes.shape[::-1])
        finer = np.diag([fineness, fineness, 1]) @ self.from_scan
        return cv2.cvtColor(_warped(rgb, finer, size, cv2.INTER_LINEAR), cv2.COLOR_RGB2GRAY)


def _bones(stance: Stance) -> tuple[Array, Array]:
    return stance.body.bone_rotations, stance.body.bone_offsets


def _warped(picture: Array, scaling: Array, size: tuple[int, ...], filtering: int) -> Array:
    matrix = scaling[:2].copy()
    matrix[:, 2] += (scaling[0, 0] - 1) / 2  # OpenCV's whole numbers are the pixels' middles
    return cv2.warpAffine(picture, matrix, size, flags=filtering, borderValue=(UNLABELLED,))
