"""Carries what is defined on the open body over to any other body.

The open body is deformed onto the other's template once; that is kept in memory. The open body
itself needs no registration.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from ..arrays import Array
from ..body.model import BodyModel
from ..body.open_body import (
    SKIN_VERTICES,
    SURFACE_VERTICES,
    basemesh,
    landmark_vertices,
    open_body,
)
from .deform import fit_bones, fit_freely, part_labels, surface_of
from .surface import LabelledMesh, SurfacePoints, closest_points, faces_around, nearest
from .uvs import carry_uvs

__all__ = [
    "SurfacePoints",
    "basemesh_on",
    "landmark_vertices_of",
    "on_open_body",
    "open_body_on",
    "open_uvs_on",
]

_NORMAL_METRES = 0.004
_HELPER_NEIGHBOURS = 12
_LOOSE_METRES = 0.03  # a helper vertex this far off the skin keeps MakeHuman's own weights


def landmark_vertices_of(model: BodyModel) -> dict[str, int]:
    """`open_body.landmark_vertices()`, as vertices of this model."""
    if model.kind == "open":
        return landmark_vertices()
    points = open_body_on(model)
    vertices = points.corners[np.arange(len(points.corners)), points.shares.argmax(1)]
    return {name: int(vertices[vertex]) for name, vertex in landmark_vertices().items()}


def on_open_body(model: BodyModel) -> SurfacePoints:
    """Where each of the model's vertices lies on the open body.

    `on_open_body(model).interpolate(values)` carries the open body's vertex values to the model.
    """
    return _own_vertices() if model.kind == "open" else _registration(model).on_open


def open_body_on(model: BodyModel) -> SurfacePoints:
    """Where each of the open body's vertices lies on the model."""
    return _own_vertices() if model.kind == "open" else _registration(model).on_model


def open_uvs_on(model: BodyModel) -> tuple[Array, Array]:
    """The open body's atlas on the model: (T, 2) UVs, and (F, 3) indices into them."""
    return (model.uv, model.uv_faces) if model.kind == "open" else _registration(model).uvs


def basemesh_on(model: BodyModel, bind_vertices: Array) -> tuple[Array, Array]:
    """MakeHuman's (19158, 3) basemesh on a shaped body, and its (19158, 55) weights.

    `bind_vertices` are the model's, in its bind pose. Garments bind to the result. Helper vertices
    follow the skin near them; for the open body, `open_body.basemesh()` shapes them exactly.
    """
    if model.kind == "open":
        moved = _to_basemesh(bind_vertices - open_body().template)
        return basemesh().template + moved, basemesh().weights
    registration = _registration(model)
    moved = registration.on_model.interpolate(bind_vertices - model.template)
    return registration.basemesh_vertices + _to_basemesh(moved), registration.basemesh_weights


@dataclass(frozen=True)
class _Registration:
    """Equal for models with the same template, however many components they have kept."""

    identity: bytes
    model: BodyModel = field(compare=False)

    @cached_property
    def target(self) -> LabelledMesh:
        return surface_of(self.model)

    @cached_property
    def _coarse(self) -> Array:
        return fit_bones(self.model, self.target)

    @cached_property
    def source(self) -> LabelledMesh:
        """The open body's surface, lying on the target."""
        coarse = replace(surface_of(open_body()), vertices=self._coarse[SURFACE_VERTICES])
        return fit_freely(self.model, coarse, self.target)

    @cached_property
    def on_open(self) -> SurfacePoints:
        return closest_points(self.target.features(_NORMAL_METRES), self.source, _NORMAL_METRES)

    @cached_property
    def on_model(self) -> SurfacePoints:
        return closest_points(self.source.features(_NORMAL_METRES), self.target, _NORMAL_METRES)

    @cached_property
    def uvs(self) -> tuple[Array, Array]:
        return carry_uvs(self.source, self.target, self.on_open)

    @cached_property
    def basemesh_vertices(self) -> Array:
        return self._coarse + _to_basemesh(self.source.vertices - self._coarse[SURFACE_VERTICES])

    @cached_property
    def basemesh_weights(self) -> Array:
        """Those of the model's skin, except on skirts and long hair, which must not part."""
        weights = _to_basemesh(self.on_model.interpolate(self.model.weights))
        helpers = _helpers()
        loose = (helpers.gaps / _LOOSE_METRES).clip(0, 1)[:, None] ** 2
        weights[helpers.vertices] += loose * (basemesh().weights - weights)[helpers.vertices]
        return weights.astype(np.float32)


def _registration(model: BodyModel) -> _Registration:
    identity = b"".join(
        each.tobytes() for each in (model.template, model.faces, model.face_landmarks)
    )
    small = replace(model.with_components(0, 0), corrective_basis=model.corrective_basis[:0])
    return _remembered(_Registration(identity, small))


@lru_cache(maxsize=4)
def _remembered(registration: _Registration) -> _Registration:
    return registration


@lru_cache(maxsize=1)
def _own_vertices() -> SurfacePoints:
    body = open_body()
    faces = faces_around(body.faces, len(body.template), most=1)[:, 0]
    shares = body.faces[faces] == np.arange(len(faces))[:, None]
    return SurfacePoints(faces, body.faces[faces], shares.astype(np.float32))


@dataclass(frozen=True, eq=False)
class _Helpers:
    """The H basemesh vertices off the surface, and the K skin vertices that each follows."""

    vertices: Array  # (H,)
    skin: Array  # (H, K)
    shares: Array  # (H, K)
    gaps: Array  # (H,) metres to the nearest


@lru_cache(maxsize=1)
def _helpers() -> _Helpers:
    whole = basemesh()
    vertices = np.setdiff1d(np.arange(len(whole.template)), SURFACE_VERTICES)
    points = np.column_stack([whole.template, part_labels(whole.weights)])
    skin = nearest(points[vertices], points[SKIN_VERTICES], 0.08, _HELPER_NEIGHBOURS)
    distances = np.linalg.norm(whole.template[vertices, None] - whole.template[skin], axis=2)
    shares = (distances + 0.001) ** -3
    return _Helpers(vertices, skin, shares / shares.sum(1, keepdims=True), distances.min(1))


def _to_basemesh(values: Array) -> Array:
    """(19158, C) from (V, C) values on the open body's surface."""
    helpers = _helpers()
    whole = np.empty((len(basemesh().template), values.shape[1]))
    whole[SURFACE_VERTICES] = values
    whole[helpers.vertices] = np.einsum("hk,hkc->hc", helpers.shares, values[helpers.skin])
    return whole
