"""The three kinds of residual that the fit's energy is made of, and their robust penalties.

Residuals and energies are written once, for numpy and for torch. Derivatives are numpy's only.
A point is a joint's number, or `JOINT_COUNT` plus a vertex's number.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.camera import project

KERNELS = ("squared", "l1", "cauchy", "geman-mcclure")
_ROUNDING = 1e-10  # a residual this small has no sign: bare skin can lie exactly on its outline


@dataclass(frozen=True, eq=False)
class Penalty:
    """Σ weight² · ρ(residual), where every kernel ρ is the square well below `scale`."""

    weights: Array  # (M,), one over each residual's standard deviation
    kernel: str = "squared"
    scale: float | Array = 1.0  # this and the next may be (M,) too
    side: int | Array = 0  # 1 or -1: only residuals of this sign count

    @staticmethod
    def joined(parts: Sequence["Penalty"]) -> "Penalty":
        """Concatenate penalties that have one kernel, and each one scale and one side."""
        counts = [len(part.weights) for part in parts]
        scales, sides = np.repeat([(part.scale, part.side) for part in parts], counts, 0).T
        weights = np.concatenate([part.weights for part in parts])
        return Penalty(weights, parts[0].kernel, scales, sides)

    def energy(self, residuals: Array, xp: ModuleType = np) -> Array:
        square = (residuals * self._counts(residuals) / self.scale) ** 2
        match self.kernel:
            case "l1":
                square = 2 * (xp.sqrt(1 + square) - 1)
            case "cauchy":
                square = xp.log1p(square)
            case "geman-mcclure":
                square = square / (1 + square)
        return ((self.scale * self.weights) ** 2 * square).sum()

    def reweighted(self, residuals: Array) -> Array:
        """The weights of the plain squares that have the same gradient here."""
        weights = self.weights * self._counts(residuals)
        power = {"squared": 0, "l1": -0.25, "cauchy": -0.5, "geman-mcclure": -1}[self.kernel]
        return weights * (1 + (residuals / self.scale) ** 2) ** power if power else weights

    def _counts(self, residuals: Array) -> Array:
        return (residuals * self.side > _ROUNDING) | (self.side == 0)


@dataclass(frozen=True, eq=False)
class Anchors:
    """M weighted sums of up to A points: a vertex, a virtual joint or a difference."""

    points: Array  # (M, A)
    shares: Array  # (M, A)

    @staticmethod
    def at(points: Array) -> "Anchors":
        return Anchors(points[:, None], np.ones((len(points), 1)))

    @staticmethod
    def joined(parts: list["Anchors"]) -> "Anchors":
        """Concatenate anchors, padded with shares of zero."""
        ends = np.cumsum([len(part.points) for part in parts])
        shape = ends[-1], max(part.points.shape[1] for part in parts)
        whole = Anchors(np.zeros(shape, np.intp), np.zeros(shape))
        for part, end in zip(parts, ends, strict=True):
            place = slice(end - len(part.points), end), slice(part.points.shape[1])
            whole.points[place], whole.shares[place] = part.points, part.shares
        return whole

    def __getitem__(self, rows: Array | list[int] | slice) -> "Anchors":
        return Anchors(self.points[rows], self.shares[rows])

    def __sub__(self, other: "Anchors") -> "Anchors":
        return Anchors(
            np.concatenate([self.points, other.points], 1),
            np.concatenate([self.shares, -other.shares], 1),
        )

    def locate(self, points: Array) -> Array:
        """(M, 3) from all (N, 3) points."""
        return (self.shares[:, None] @ points[self.points])[:, 0]


@dataclass(frozen=True, eq=False)
class ImageTerm:
    """direction · projection(anchor) - target: how far points lie from lines in the photo."""

    anchors: Anchors
    directions: Array  # (M, 2)
    targets: Array  # (M,)
    intrinsics: Array  # (3, 3)
    penalty: Penalty

    @staticmethod
    def at(
        anchors: Anchors, pixels: Array, intrinsics: Array, metres_per_pixel: float, each: Penalty
    ) -> "ImageTerm":
        """Errors in x and in y from (M, 2) pixels, in metres, with a weight for each anchor."""
        seen = np.flatnonzero(each.weights)
        directions = np.tile(np.eye(2), (len(seen), 1)) * metres_per_pixel
        targets = pixels[seen].ravel() * metres_per_pixel
        penalty = replace(each, weights=each.weights[seen].repeat(2))
        return ImageTerm(anchors[seen.repeat(2)], directions, targets, intrinsics, penalty)

    @staticmethod
    def joined(parts: Sequence["ImageTerm"]) -> "ImageTerm":
        """Concatenate terms of any cameras, as lines in the plane at a depth of 1."""
        lines = np.concatenate([part.directions @ part.intrinsics[:2] for part in parts])
        anchors = Anchors.joined([part.anchors for part in parts])
        targets, penalty = _joined_rows(parts)
        return ImageTerm(anchors, lines[:, :2].copy(), targets - lines[:, 2], np.eye(3), penalty)

    def residuals(self, located: Array) -> Array:
        return (project(located, self.intrinsics) * self.directions).sum(1) - self.targets

    def gradients(self, located: Array) -> Array:
        """(M, 3) derivatives by the anchors' places."""
        gradients = self.directions @ self.intrinsics[:2] / located[:, 2:]
        gradients[:, 2] -= (gradients * located).sum(1) / located[:, 2]
        return gradients


@dataclass(frozen=True, eq=False)
class SpaceTerm:
    """direction · anchor - target, in the camera's frame or the body's."""

    anchors: Anchors
    directions: Array  # (M, 3)
    targets: Array  # (M,)
    in_camera: bool
    penalty: Penalty

    @staticmethod
    def joined(parts: Sequence["SpaceTerm"]) -> "SpaceTerm":
        """Concatenate terms of one frame."""
        anchors = Anchors.joined([part.anchors for part in parts])
        directions = np.concatenate([part.directions for part in parts])
        targets, penalty = _joined_rows(parts)
        return SpaceTerm(anchors, directions, targets, parts[0].in_camera, penalty)

    def residuals(self, located: Array) -> Array:
        return (located * self.directions).sum(1) - self.targets

    def gradients(self, located: Array) -> Array:
        return self.directions


@dataclass(frozen=True, eq=False)
class PriorTerm:
    """matrix · unknowns[columns] - target."""

    columns: Array  # (C,)
    matrix: Array  # (M, C)
    targets: Array  # (M,)
    penalty: Penalty

    @staticmethod
    def near(columns: Array, targets: Array, penalty: Penalty) -> "PriorTerm":
        """Each unknown's own distance from a target."""
        return PriorTerm(columns, np.eye(len(columns)), targets, penalty)

    @staticmethod
    def joined(parts: Sequence["PriorTerm"]) -> "PriorTerm":
        """Concatenate terms, over all the columns that any of them has."""
        columns = np.unique(np.concatenate([part.columns for part in parts]))
        targets, penalty = _joined_rows(parts)
        matrix, row = np.zeros((len(targets), len(columns))), 0
        for part in parts:
            rows = matrix[row : (row := row + len(part.targets))]
            rows[:, columns.searchsorted(part.columns)] = part.matrix
        return PriorTerm(columns, matrix, targets, penalty)

    def residuals(self, unknowns: Array) -> Array:
        return self.matrix @ unknowns[self.columns] - self.targets


PointTerm = ImageTerm | SpaceTerm
Term = PointTerm | PriorTerm


def in_camera(term: PointTerm) -> bool:
    return isinstance(term, ImageTerm) or term.in_camera


def merged(terms: Sequence[Term]) -> list[Term]:
    """Join the terms of each kind, frame and kernel, with the priors last.

    Most terms have a few rows, whose arithmetic takes less time than calling NumPy does.
    """
    groups: dict[tuple[type, bool, str], list[Any]] = {}
    for term in sorted(terms, key=lambda term: isinstance(term, PriorTerm)):
        frame = isinstance(term, SpaceTerm) and term.in_camera
        groups.setdefault((type(term), frame, term.penalty.kernel), []).append(term)
    return [parts[0].joined(parts) for parts in groups.values()]


def _joined_rows(parts: Sequence[Term]) -> tuple[Array, Penalty]:
    targets = np.concatenate([part.targets for part in parts])
    return targets, Penalty.joined([part.penalty for part in parts])
