"""The textured mesh that Cycles renders and the labels measure."""

from dataclasses import dataclass, replace

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.camera import transform
from bodycast_core.records.parsing import Label

from .geometry import compact


@dataclass(frozen=True, eq=False)
class PbrMaterial:
    """A Principled material. Where a fourth channel is under one half, there is no surface."""

    texture: Array  # (H, W, 3 or 4) uint8 sRGB
    roughness: float = 0.7
    specular: float = 0.25

    @property
    def cut_out(self) -> bool:
        return self.texture.shape[2] == 4


@dataclass(frozen=True, eq=False)
class TexturedMesh:
    name: str
    vertices: Array  # (V, 3) float32, in the world
    faces: Array  # (F, 3)
    corner_uv: Array  # (F, 3, 2)
    material: PbrMaterial
    label: Label = Label.SKIN

    def moved(self, matrix: Array) -> "TexturedMesh":
        return replace(self, vertices=transform(matrix, self.vertices).astype(np.float32))

    def only(self, kept_faces: Array) -> "TexturedMesh":
        """The faces of an (F,) mask."""
        rows = np.flatnonzero(kept_faces)
        used, faces = compact(self.faces.take(rows, 0), len(self.vertices))
        vertices = self.vertices.take(used, 0)
        return replace(
            self, vertices=vertices, faces=faces, corner_uv=self.corner_uv.take(rows, 0)
        )
