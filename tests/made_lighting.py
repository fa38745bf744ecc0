"""Photos that are shaded by a known light."""

from dataclasses import replace

import numpy as np

from bodycast.photo import decode, encode_jpeg
from bodycast_core.geometry.rotations import unit
from bodycast_core.lighting import SKY_GRADIENT, Light
from bodycast_core.srgb import linear_to_srgb
from made_scans import with_scan
from synth_renderer.common import pixels

SIDE_LIGHT = Light(unit(np.array([0.7, 0.5, 0.5])), 1.2, np.full(3, 0.35))


def shaded(albedo, normals, light, camera_from_world):
    """The Lambertian picture of a scan's albedo and normal maps."""
    facing = (unit(normals / 127.5 - 1) * (1, -1, -1)) @ camera_from_world[:3, :3]
    direct = (facing @ light.direction).clip(0)[..., None] * light.sun
    ambient = (1 + SKY_GRADIENT * facing[..., 1:2]) * light.ambient
    radiance = pixels.decode(albedo) * (direct + ambient)
    return pixels.to_levels(255 * linear_to_srgb(radiance))


def lit_scan(result):
    """The result's scan under `SIDE_LIGHT`, photographed before a grey wall."""
    result = with_scan(result)
    albedo, normals = decode(result.scan.albedo_front_png), decode(result.scan.normal_front_png)
    person = shaded(albedo, normals, SIDE_LIGHT, result.camera.camera_from_world)
    photo = np.where(decode(result.mask_png) > 127, person, np.uint8(150))
    return replace(result, photo_jpeg=encode_jpeg(photo, 100))
