"""One pass of the dense-pose network over a frame, cut down to arrays of a fixed size."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial import KDTree

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import BODY_JOINT_COUNT

from ..fitting.dense_terms import BoneAxes, PooledCells
from ..networks.decoders import Decoders
from ..perception import checks
from ..perception.dense import Dense
from ..perception.inference import BodyPerception, perceive_body
from ..perception.person_detection import box_iou
from .appearance import Appearance
from .cues import CELLS_A_BONE, PARTS, Cues
from .patches import box_round

_SAME_PLACE = 0.025  # of a person's size: more than the cells' spacing
_OWN_VOTE, _LEAST_COMPANY = 0.4, 0.05  # a box's overlap, and a share of the person's cells
_LEAST_GAP, _LEAST_SIDE = 0.08, 0.3  # between two people: of their height, and of the cells
_FAR_LENS = np.diag([1e9, 1e9, 1])  # under which every cell's own frame is the camera's


@dataclass(frozen=True, eq=False)
class Look:
    cues: Cues  # one row
    outline: Array  # (N, 2) pixels of all the body's cells
    appearance: Appearance
    is_human: bool  # and no animal
    has_company: bool  # someone else shows in the crop

    @property
    def box(self) -> Array:
        return box_round(self.outline, 0.025)

    @property
    def is_two(self) -> bool:
        """Whether the network read two people who stand side by side as one body."""
        across, down = self.outline[self.outline[:, 0].argsort()].T
        skipped = int(_LEAST_SIDE * len(across))
        gap = np.diff(across[skipped : len(across) - skipped]).max(initial=0)
        heights = np.ptp(down[: skipped + 1]), np.ptp(down[-skipped - 1 :])
        return bool(gap > _LEAST_GAP * np.ptp(down) and min(heights) > np.ptp(down) / 2)

    def overlaps(self, outline: Array) -> bool:
        """Whether an outline in the same frame is this person's, or one is part of the other."""
        small, large = sorted((self.outline, outline), key=lambda each: np.ptp(each, 0).max())
        apart = KDTree(large).query(small)[0] / np.ptp(large, 0).max()
        return bool(np.median(apart) < _SAME_PLACE)


def take_look(
    rgb: Array, box: Array, network: Decoders, mirrored: bool = False, turns: int = 0
) -> Look | None:
    """Look at the person in a box, if there is one.

    The network sees the frame after counter-clockwise quarter `turns`, and perhaps mirrored.
    A mirror image errs differently, so looks that take turns average to a better body.
    """
    axes = np.linalg.matrix_power(np.array([[0, -1], [1, 0]]), turns % 4) * (1 - 2 * mirrored, 1)
    shown = np.ascontiguousarray(np.rot90(rgb, turns))
    shown = cv2.flip(shown, 1) if mirrored else shown
    origin = np.divide(rgb.shape[1::-1], 2) - axes @ np.divide(shown.shape[1::-1], 2)
    box = box_round((box.reshape(2, 2) - origin) @ axes).clip(0, shown.shape[1::-1] * 2)
    if (box[2:] - box[:2]).min() < 8:
        return None
    seen = perceive_body(shown, box, network)
    if not checks.is_a_body(seen.dense, seen.presence):
        return None
    dense = _turned_back(seen.dense, axes, origin)
    cues = _cues(dense, _camera(seen, mirrored, turns)).swapped(np.full((1, len(PARTS)), mirrored))
    is_human = seen.human_share > checks.LEAST_HUMAN_SHARE
    return Look(cues, dense.cells.pixels, Appearance.of(seen), is_human, _has_company(seen))


def _has_company(seen: BodyPerception) -> bool:
    """Whether many cells lie off the person's body, and vote for another's box."""
    own, votes = seen.dense.cells.pixels, seen.votes
    is_off = KDTree(own).query(votes.pixels)[0] > 2 * seen.dense.spacing
    is_another = box_iou(box_round(own)[None], votes.boxes)[0] < _OWN_VOTE
    return bool((is_off & is_another).sum() > _LEAST_COMPANY * len(own))


def _turned_back(dense: Dense, axes: Array, origin: Array) -> Dense:
    cells, turn = dense.cells, np.eye(3)
    turn[:2, :2] = axes
    pixels = cells.pixels @ axes.T + origin
    return replace(
        dense,
        cells=replace(cells, pixels=pixels, axes=cells.axes @ turn.T),
        joints=dense.joints @ axes.T + origin,
        beyond=dense.beyond @ axes.T + origin,
    )


def _camera(seen: BodyPerception, mirrored: bool, turns: int) -> Array:
    values, spreads = seen.camera.values * (1, 1, 1 - 2 * mirrored), seen.camera.spreads
    return np.concatenate([values, spreads * (1e3 if turns else 1), [seen.camera.row]])


def _cues(dense: Dense, camera: Array) -> Cues:
    cells, bones = dense.cells, BoneAxes.of(dense, _FAR_LENS)
    members = np.zeros((BODY_JOINT_COUNT, CELLS_A_BONE, len(cells.bones)))
    for bone in np.unique(cells.bones):
        own = np.flatnonzero(cells.bones == bone)
        members[bone, _clusters(cells.pixels[own]), own] = 1
    pooled = PooledCells.by(cells, members)
    fields = {
        "joints": np.where(dense.beyond_weights[:, None] > 0, dense.beyond, dense.joints),
        "joint_confidence": dense.joint_confidence,
        "axes": bones.axes_camera,
        "axis_strengths": bones.strengths,
        "cell_pixels": pooled.pixels,
        "coordinates": pooled.coordinates,
        "relief": pooled.relief,
        "cell_strengths": pooled.strengths,
        "side_certainty": dense.side_certainty,
        "build": [dense.build, dense.build_spread],
        "masculine": dense.masculine,
        "camera": camera,
    }
    return Cues(**{name: np.array([each], np.float32) for name, each in fields.items()})


def _clusters(pixels: Array) -> Array:
    """Number the cluster of each of a bone's (N, 2) cells, by k-means. The first has some."""
    count = min(len(pixels), CELLS_A_BONE)
    centres = pixels[((np.arange(count) + 0.5) * len(pixels) / count).astype(int)]
    for _ in range(3):
        nearest = np.linalg.norm(pixels - centres[:, None], axis=2).argmin(0)
        members = nearest == np.arange(count)[:, None]
        centres = members @ pixels / members.sum(1, keepdims=True).clip(1)
    return np.unique(nearest, return_inverse=True)[1]
