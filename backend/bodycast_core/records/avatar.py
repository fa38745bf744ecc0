"""The avatar: the clothed person as a skinned model of their own, with its atlases."""

from dataclasses import dataclass
from functools import cached_property

from ..body.model import BodyModel, BodyParams, PosedBody, pose_body


@dataclass(frozen=True, eq=False)
class Avatar:
    """It has the fit's 55 joints and components, so whatever rigs or reshapes a body serves it."""

    model: BodyModel  # its own mesh, UVs and weights, with the scan's detail in the template
    params: BodyParams  # in the result's world
    albedo_png: bytes  # sRGB, in the model's UVs
    normal_png: bytes | None = None  # tangent space: red along u, green along v

    @cached_property
    def body(self) -> PosedBody:
        """The posed avatar in the world."""
        return pose_body(self.model, self.params)
