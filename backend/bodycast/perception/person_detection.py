"""Person detection: each cell of anyone votes for its person's box, and the votes are grouped."""

from dataclasses import dataclass

import cv2
import numpy as np

from bodycast_core.arrays import Array

MOST_PEOPLE = 30
_SAME, _NEAR = 0.6, 0.35  # overlaps: of votes for one person, and of those that go with them
_LEAST_VOTES = 5
_LEAST_FILL = 0.15  # of the votes that the most prominent person has, for as much of a box
_CELL_REACH = 0.02  # of the photo's longer side: how far off its person a cell can lie


@dataclass(frozen=True, eq=False)
class Votes:
    boxes: Array  # (N, 4) left, top, right, bottom
    chances: Array  # (N,) that the cell shows anyone
    pixels: Array  # (N, 2) where the cell is

    def shares_on(self, mask: Array, boxes: Array) -> Array:
        """(M,) of the votes for each box, the share from cells on an (H, W) boolean mask."""
        columns, rows = self.pixels.astype(int).T
        support = (box_iou(boxes, self.boxes) > _SAME) * self.chances
        return support @ mask[rows, columns] / (support.sum(1) + 1e-9)


def shows_others(votes: Votes, masks: list[Array], boxes: Array) -> bool:
    """Whether half a person's worth of cells lie on none of the (H, W) masks and (N, 4) boxes."""
    columns, rows = votes.pixels.astype(int).T
    distances = cv2.distanceTransform((~np.any(masks, 0)).view(np.uint8), cv2.DIST_L2, 3)
    off_masks = distances[rows, columns] > _CELL_REACH * max(distances.shape)
    pixels = votes.pixels[:, None]
    in_boxes = ((pixels >= boxes[:, :2]) & (pixels <= boxes[:, 2:])).all(2).any(1)
    smallest = min(mask[rows, columns].sum() for mask in masks)
    return bool((off_masks & ~in_boxes).sum() >= max(smallest / 2, _LEAST_VOTES))


def areas(boxes: Array) -> Array:
    return (boxes[..., 2:] - boxes[..., :2]).clip(0).prod(-1)


def box_iou(first: Array, second: Array) -> Array:
    """(N, M) intersections over unions, of (N, 4) and (M, 4) boxes."""
    width, height = (  # an axis at a time: NumPy is slow along a last axis of two
        np.minimum.outer(first[:, k + 2], second[:, k + 2])
        - np.maximum.outer(first[:, k], second[:, k])
        for k in (0, 1)
    )
    shared = width.clip(0) * height.clip(0)
    return shared / (areas(first)[:, None] + areas(second) - shared + 1e-9)


def tiles(size: tuple[int, int], share: float, stride: float) -> list[Array]:
    """Cover a picture with overlapping boxes, the central first. Small people show in those.

    Their side is a `share` of its longer side, and they lie at most `stride` of a side apart.
    """
    sides = np.minimum(round(share * max(size)), size)
    lefts, tops = (
        np.linspace(0, whole - side, int(np.ceil((whole - side) / (stride * side))) + 1)
        for whole, side in zip(size, sides, strict=True)
    )
    corners = [np.array([left, top], int) for top in tops for left in lefts]
    corners.sort(key=lambda corner: np.hypot(*(2 * corner + sides - size)))
    return [np.append(corner, corner + sides) for corner in corners]


def people_boxes(votes: Votes, width: int) -> Array:
    """Group the votes into (N, 4) boxes, the most prominent (large and central) first."""
    boxes = votes.boxes.astype(np.float32)
    agreement, left = box_iou(boxes, boxes), votes.chances.astype(np.float32)
    same = (agreement > _SAME).astype(np.float32)
    found: list[tuple[Array, float]] = []  # each box, and the votes for it
    while (
        len(found) < MOST_PEOPLE
        and (support := (same @ left) * (left > 0)).max(initial=0) >= _LEAST_VOTES
    ):
        best = support.argmax()
        box = np.average(boxes, 0, same[best] * left)
        left = left * (agreement[best] < _NEAR)
        # Cells between two people, or on a stray limb, vote for boxes that are mostly empty.
        if not found or support[best] / areas(box) > _LEAST_FILL * found[0][1] / areas(
            found[0][0]
        ):
            found.append((box, support[best]))
    found.sort(key=lambda each: -each[1] * (1 - 0.5 * abs(each[0][::2].sum() / width - 1)))
    return np.array([box for box, _ in found], float).reshape(-1, 4)
