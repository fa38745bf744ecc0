"""Typed sizes as constraints of the fit. A height fixes the scale that one photo leaves open."""

from dataclasses import dataclass

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.measurements import ROW, Dummy, dummy_of
from bodycast_core.reshaping import Sizes, can_scale, tailor

from .terms import Penalty, PriorTerm, Term
from .unknowns import UnknownsLayout

_MOST_DEVIATIONS = 0.8


@dataclass(frozen=True, eq=False)
class Stature:
    """The shapes that have the sizes, once the body is scaled.

    In a shape space, short means female and tall means male. So the open body takes only a little
    of an unusual height in its shape, and the rest in its scale.
    """

    dummy: Dummy
    sizes: Sizes
    scale: float
    likeliest: Array  # (S,) of those shapes
    slopes: Array  # (sizes, S) metres for each shape coefficient, there

    @staticmethod
    def of(model: BodyModel, sizes: Sizes) -> "Stature":
        """Linearize the typed sizes. Raises `BodycastError` if the model has no such shape."""
        dummy, mean, scale = dummy_of(model), np.zeros(len(model.shape_basis)), 1.0
        length = "height" if "height" in sizes else "inseam"
        if can_scale(model) and length in sizes:
            usual, rises = (each[ROW[length]] for each in dummy.linearized(mean))
            most = _MOST_DEVIATIONS * np.linalg.norm(rises)
            excess = most * np.tanh((sizes[length] - usual) / (2 * most))
            scale = float(sizes[length] / (usual + excess))
        likeliest = tailor(dummy, mean, scale, sizes).require(sizes).shape
        rows = [ROW[name] for name in sizes]
        return Stature(dummy, sizes, scale, likeliest, dummy.linearized(likeliest)[1][rows])

    def term(self, layout: UnknownsLayout, weight: float) -> Term:
        columns, penalty = layout.columns(("shape",)), Penalty(np.full(len(self.sizes), weight))
        return PriorTerm(columns, self.slopes, self.slopes @ self.likeliest, penalty)

    def met(self, shape: Array) -> Array:
        """A fitted shape without the last millimetres of error: girths are not quite linear."""
        return tailor(self.dummy, shape, self.scale, self.sizes, np.inf).require(self.sizes).shape
