"""The avatar: a body and what it wears, as one skinned model with one atlas."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..body.model import BodyModel, BodyParams, PosedBody, blend, pose_body
from .parsing import UNLABELLED, Label

SHEEN_ROUGHNESS = 0.5  # of every part
ALPHA_CUTOFF = 0.4  # where a format draws a card's texels wholly or not at all


@dataclass(frozen=True, eq=False)
class Part:
    """The body, or one thing that it wears. No two parts share a vertex."""

    name: str  # its own in the avatar: "body", "top", "shoes"
    label: Label
    faces: range  # of the avatar's model
    kind: str = ""  # one of `parsing.KINDS`' values, where the class has several: "boot"
    # (H,) the faces of other parts that are not drawn while this one is worn
    hides: Array = field(default_factory=lambda: np.zeros(0, np.int32))
    roughness: float = 0.8  # where the avatar has no roughness map
    sheen: float = 0.0  # from 0 to 1
    specular: float = 0.25  # Blender's Specular IOR Level: 0.5 reflects 4% head on
    subsurface: float = 0.0  # the weight of subsurface scattering
    # How many of its last faces are alpha cards. Only a part that has some uses the atlas's alpha.
    cards: int = 0

    @property
    def solid_faces(self) -> range:
        return range(self.faces.start, self.faces.stop - self.cards)


@dataclass(frozen=True, eq=False)
class Avatar:
    """It has the fit's 55 joints and components, so whatever rigs or reshapes a body serves it.

    Two triangles in a row, (a, b, c) and (a, c, d) in both `faces` and `uv_faces`, are a quad.
    """

    model: BodyModel  # the whole body's vertices and faces, then each further part's
    params: BodyParams  # in the result's world
    albedo_png: bytes  # sRGB, in the model's UVs; with straight alpha if a part has cards
    normal_png: bytes | None = None  # tangent space: red along u, green along v
    roughness_png: bytes | None = None  # grey, linear
    parts: tuple[Part, ...] = ()  # in the faces' order, the body first; none if it is one piece

    @cached_property
    def body(self) -> PosedBody:
        """The posed avatar in the world."""
        return pose_body(self.model, self.params)

    @property
    def all_parts(self) -> tuple[Part, ...]:
        """The parts, or the whole mesh as the only one."""
        return self.parts or (Part("body", Label.SKIN, range(len(self.model.faces))),)

    @property
    def maps(self) -> dict[str, bytes]:
        """The atlas's PNG files, by their names."""
        maps = {"normals": self.normal_png, "roughness": self.roughness_png}
        return {"albedo": self.albedo_png} | {name: png for name, png in maps.items() if png}

    @cached_property
    def face_classes(self) -> Array:
        """(F,) uint8 labels. Those of an avatar in one piece are not known."""
        classes = np.full(len(self.model.faces), UNLABELLED, np.uint8)
        for part in self.parts:
            classes[part.faces.start : part.faces.stop] = part.label
        return classes

    @cached_property
    def is_shown(self) -> Array:
        """(F,) whether no part hides a face."""
        is_shown = np.ones(len(self.model.faces), bool)
        for part in self.parts:
            is_shown[part.hides] = False
        return is_shown

    @cached_property
    def shown(self) -> BodyModel:
        """The model without its hidden faces. All vertices and UVs stay."""
        faces, uv_faces = self.model.faces[self.is_shown], self.model.uv_faces[self.is_shown]
        return replace(self.model, faces=faces, uv_faces=uv_faces)

    def model_of(self, part: Part, with_hidden: bool = True) -> BodyModel:
        """A part's own model. What is worn has no expressions, and keeps the avatar's.

        Teeth, tongue and lashes have those that move them, so weights must be matched by name.
        """
        model = self.model.with_faces(
            np.array(part.faces) if with_hidden else self.shown_faces(part)
        )
        if not model.corrective_basis.any():
            model = replace(model, corrective_basis=model.corrective_basis[:0])
        if part.faces.start == 0:
            return model
        if part.label == Label.SKIN:
            return model.with_expressions(model.expression_basis.any((1, 2)))
        template = model.template + blend(self.params.expression, model.expression_basis)
        return replace(model, template=template).with_components(len(model.shape_basis), 0)

    def without_cards(self) -> "Avatar":
        """Drop the alpha cards, and the parts that are nothing else. All vertices and UVs stay."""
        is_kept = np.ones(len(self.model.faces), bool)
        for part in self.parts:
            is_kept[part.solid_faces.stop : part.faces.stop] = False
        before = np.append(0, is_kept.cumsum()).astype(np.int32)
        parts = (
            replace(
                part,
                faces=range(before[part.faces.start], before[part.faces.stop]),
                hides=before[part.hides[is_kept[part.hides]]],
                cards=0,
            )
            for part in self.parts
            if part.solid_faces
        )
        faces, uv_faces = self.model.faces[is_kept], self.model.uv_faces[is_kept]
        model = replace(self.model, faces=faces, uv_faces=uv_faces)
        return replace(self, model=model, parts=tuple(parts))

    def shown_faces(self, part: Part) -> Array:
        """The indices of a part's faces that no other part hides."""
        return part.faces.start + np.flatnonzero(self.is_shown[part.faces.start : part.faces.stop])
