"""Standing the rest pose on the floor. A body model has its origin near the pelvis instead.

The whole rest pose is lifted, and each shape key carries the lift that its own change of the legs
calls for. So the basis and every mix of the sliders stand, also without the add-on.
"""

from dataclasses import dataclass

import numpy as np
from bpy.types import Object

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, blend

UP = np.array([0, 1, 0], np.float32)

_LIFT = "rest_lift"  # a property of the armature's data
_SOLE_SHARE = 0.003  # of the height: what lies this near the lowest point is the sole


@dataclass(frozen=True, eq=False)
class FloorOffset:
    """How far a rest pose stands above its model's own frame, in the armature's units."""

    height: float
    per_shape: Array  # (≤ S,): how much more for each unit of a shape coefficient

    @staticmethod
    def none() -> "FloorOffset":
        return FloorOffset(0.0, np.zeros(0))

    @staticmethod
    def onto_floor(model: BodyModel, shape: Array) -> "FloorOffset":
        heights = (model.template + blend(shape, model.shape_basis))[:, 1]
        soles = heights <= heights.min() + _SOLE_SHARE * np.ptp(heights)
        return FloorOffset(-float(heights.min()), -model.shape_basis[:, soles, 1].mean(1))

    @staticmethod
    def of(rig: Object) -> "FloorOffset":
        """An armature that records none rests in its model's own frame."""
        record = rig.data.get(_LIFT)
        return (
            FloorOffset(record["height"], np.array(record["per_shape"]))
            if record
            else FloorOffset.none()
        )

    def store(self, rig: Object) -> None:
        if len(self.per_shape):
            rig.data[_LIFT] = {"height": self.height, "per_shape": self.per_shape.tolist()}

    def rise(self, change: Array) -> float:
        """What a change of the leading shape coefficients adds to the height."""
        count = min(len(change), len(self.per_shape))
        return float(change[:count] @ self.per_shape[:count])

    def reshaped(self, change: Array, growth: float) -> "FloorOffset":
        return FloorOffset(growth * (self.height + self.rise(change)), growth * self.per_shape)

    def applied_to(self, model: BodyModel, shape: Array) -> tuple[Array, Array]:
        """The lifted (V, 3) template and (S, V, 3) shape basis of a person of this shape."""
        basis = model.shape_basis.copy()
        basis[: len(self.per_shape), :, 1] += self.per_shape[:, None]
        return model.template + (self.height - self.rise(shape)) * UP, basis
