"""Skin and eyes: MakeHuman's in any tone and colour, or painted where there are none."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.open_body import EYE_VERTICES, basemesh, landmark_vertices
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.srgb import LUMA

from ..assets.images import read_texture
from ..assets.library import Library
from ..assets.makehuman import read_material
from ..body.anatomy import SKIN_COUNT, mean_skin, on_left
from ..clothes.garments import Garment, read_garment
from ..common.geometry import lengths
from ..common.pixels import noise, resample, sample, to_levels
from ..common.rasterizer import rasterize
from ..common.rng import Rng

# sRGB levels of skin's albedo, evenly from the lightest to the darkest.
_TONES = np.array(
    [
        (232, 200, 182),
        (216, 176, 151),
        (190, 147, 118),
        (155, 113, 86),
        (112, 78, 59),
        (68, 48, 39),
    ]
)
_FACE_MAP_SIZE = 512


@dataclass(frozen=True)
class Traits:
    male: bool
    age: float  # from 0, a young adult, to 1, old
    weight: float  # MakeHuman's: 0.5 is average, and above 1 is very heavy
    muscle: float
    skin_tone: float  # from 0, the lightest, to 1


def paint_skin(rng: Rng, library: Library, traits: Traits, hair: Array) -> Array:
    """A texture in the basemesh's layout, of the person's tone."""
    steps = np.linspace(0, 1, len(_TONES))
    tone = np.array([np.interp(traits.skin_tone, steps, channel) for channel in _TONES.T])
    tone *= 1 + rng.numpy.normal(0, (0.01, 0.018, 0.03))

    def suited(path: Path, strict: bool) -> Array | None:
        material = read_material(path)
        words = re.split(r"[\W_\d]+", material.words)
        if material.texture_file is None or ("female" if traits.male else "male") in words:
            return None
        if (
            strict
            and ("young" if traits.age > 0.6 else "old" if traits.age < 0.45 else "") in words
        ):
            return None
        texture = read_texture(material.texture_file, library.texture_size)
        alike = abs(np.log(skin_colour(texture) @ LUMA / (tone @ LUMA))) < 0.42
        return texture if alike or not strict else None

    for strict in (True, False):
        texture = library.draw(rng, "skins", lambda path, strict=strict: suited(path, strict))  # type: ignore[misc]
        if texture is not None:
            levels = to_levels(np.arange(256) * (tone / skin_colour(texture).clip(1))[:, None])
            return np.stack([levels[k].take(texture[..., k]) for k in range(3)], -1)
    lips, brows, scalp, _ = _face_maps()
    texture = tone * (1 + 0.025 * noise(rng, _FACE_MAP_SIZE, 40))[..., None]
    texture *= 1 - lips * rng.uniform(0.6, 1.2) * np.array([0.08, 0.3, 0.25])
    return to_levels(texture + np.maximum(brows, scalp) * (0.7 * hair - texture))


def with_stubble(rng: Rng, texture: Array, hair: Array, density: float) -> Array:
    """A skin texture with hair of this colour on the jaw: stubble up to about half density."""
    share = resample(_face_maps()[3], *texture.shape[1::-1]) * density
    share *= 1 + 0.25 * rng.numpy.standard_normal(share.shape, np.float32)
    return to_levels(texture + share.clip(0, 1) * (0.7 * hair - texture))


def skin_colour(texture: Array) -> Array:
    """The (3,) typical levels of a texture in the basemesh's layout, on the arms and the face."""
    return np.median(sample(texture[..., :3], *_bare_uv().T), 0)


def draw_eyes(rng: Rng, library: Library, traits: Traits) -> tuple[Garment, Array] | None:
    """MakeHuman's eyes and an iris for them, if the assets have both."""
    brown = rng.chance(0.35 + 1.5 * traits.skin_tone)

    def iris(path: Path) -> Array | None:
        file = read_material(path).texture_file
        return read_texture(file, 128) if file and (not brown or "brown" in path.stem) else None

    eyes = library.draw(rng, "eyes", lambda path: read_garment(path, "eyes"))
    texture = library.draw(rng, "irises", iris) if eyes else None
    return (eyes, texture) if eyes and texture is not None else None


def paint_eyeballs(rng: Rng, points: Array) -> tuple[Array, Array]:
    """UVs and a texture for the body's own eyeballs, from (..., 3) points on the mean body."""
    centre = on_left(basemesh().template[EYE_VERTICES]).mean(0)
    uv = 0.5 + (on_left(points.reshape(-1, 3)) - centre)[:, :2] / 0.032
    y, x = np.ogrid[-16:16:64j, -16:16:64j]  # millimetres
    iris = rng.choice([(70, 42, 25), (40, 26, 18), (75, 105, 130), (85, 100, 65)], [4, 3, 2, 1])
    rings = np.array([(8, 8, 8), iris, (215, 208, 202)], np.uint8)
    return uv.reshape(*points.shape[:-1], 2), rings[np.digitize(np.hypot(x, y), (2, 5.8))]


@cache
def _skin_uv() -> Array:
    whole = basemesh()
    return whole.uv[whole.uv_faces[(whole.faces < SKIN_COUNT).all(1)]]


@cache
def _bare_uv() -> Array:
    skin = mean_skin()
    corner = skin.faces[:, 0]
    x, y, z = np.abs(skin.vertices[corner]).T
    forearms, cheeks = (
        (x > 0.3) & (x < 0.45),
        (np.abs(y - 0.655) < 0.015) & (x > 0.03) & (z > 0.08),
    )
    return _skin_uv()[forearms | cheeks].mean(1)[::3]


@cache
def _face_maps() -> tuple[Array, ...]:
    """(S, S, 1) masks of the lips, brows, scalp and beard, in the basemesh's layout."""
    skin, size = mean_skin(), _FACE_MAP_SIZE
    on_head = skin.head[skin.faces].min(1) > 0.3
    u, v = _skin_uv()[on_head].reshape(-1, 2).T
    corners = np.column_stack([u * size, (1 - v) * size, np.ones(len(u))])
    texels = rasterize(corners, np.arange(len(u)).reshape(-1, 3), np.eye(3), (size, size))
    points = on_left(texels.at_vertices(skin.vertices, skin.faces[on_head]))

    def landmarks(numbers: range) -> Array:
        return on_left(skin.vertices[[landmark_vertices()[f"face_{n}"] for n in numbers]])

    mouth, brow = landmarks(range(48, 60)), landmarks(range(22, 27))
    centre = np.array([0, mouth[:, 1].mean(), mouth[:, 2].mean()])
    lips = smoothstep(1.1, 0.8, lengths((points - centre) / (mouth[:, 0].max(), 0.01, 0.04)))
    x, y, z = points.T
    off_brow = np.abs(y - np.interp(x, brow[:, 0], brow[:, 1])) + np.abs(
        x - x.clip(*brow[[0, -1], 0])
    )
    brows = smoothstep(0.005, 0.002, off_brow) * (z > 0.08)
    scalp = smoothstep(0, 0.015, y - 0.65 - 0.11 * smoothstep(-0.03, 0.09, z))
    cheek = centre[1] + 0.02 + 0.04 * smoothstep(0.04, 0.07, x)
    beard = smoothstep(0.005, -0.008, y - cheek) * smoothstep(0.05, 0.065, z) * (1 - lips)
    maps = np.zeros((4, size * size, 1), np.float32)
    maps[:, texels.pixel, 0] = lips, 0.85 * brows, 0.5 * scalp, beard
    return tuple(maps.reshape(4, size, size, 1))
