"""Estimating the light and painting the clean plate, in a child process or in place. No bpy."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.lighting import Light, estimate_light

from ..scene.png import png_pieces, texel_digest
from .clean_plate import clean_plate

_SOLUTION, _PLATE = "solution.npz", "plate.png"


@dataclass(frozen=True, eq=False)
class Pictures:
    """A photo, and what is known of its people. The bottom row is first."""

    photo: Array  # (H, W, 4) uint8, as are the next two
    albedo: Array
    normals: Array
    mask: Array  # (H, W) the person
    everyone: Array  # (H, W) all who are to be painted out
    camera_from_world: Array  # (4, 4)

    def saving(self, folder: Path) -> Iterator[None]:
        """Write them for `run`, one in each slice."""
        for name, array in vars(self).items():
            yield
            np.save(folder / f"{name}.npy", array)


@dataclass(frozen=True, eq=False)
class Solution:
    light: Light
    plate_png: bytes
    photo_digest: str
    plate_digest: str


def solve(pictures: Pictures) -> Solution:
    photo, albedo, normals = (
        each[..., :3] for each in (pictures.photo, pictures.albedo, pictures.normals)
    )
    light = estimate_light(photo, albedo, normals, pictures.mask, pictures.camera_from_world)
    plate = clean_plate(pictures.photo, pictures.everyone)
    plate[..., 3] = 255
    png = b"".join(png_pieces(plate[..., :3]))
    return Solution(light, png, texel_digest(pictures.photo), texel_digest(plate))


def run(folder: Path) -> None:
    """Solve the pictures in a folder, for `read_solution`."""
    solved = solve(Pictures(*(np.load(folder / f"{each.name}.npy") for each in fields(Pictures))))
    light, digests = solved.light, (solved.photo_digest, solved.plate_digest)
    np.savez(folder / _SOLUTION, light.direction, light.sun, light.ambient, digests)
    (folder / _PLATE).write_bytes(solved.plate_png)


def read_solution(folder: Path) -> Solution:
    with np.load(folder / _SOLUTION) as stored:
        direction, sun, ambient, digests = stored.values()
    light = Light(direction, sun.item(), ambient)
    return Solution(light, (folder / _PLATE).read_bytes(), *digests.tolist())
