"""Building the photo's light, backdrop and floor round a person."""

import math

import bpy
import numpy as np
from bpy.types import Collection, Context, Image, World
from mathutils import Vector

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.lighting import SKY_GRADIENT, Light, estimate_light

from ..pins.photo import digest, is_copy, mark_derived
from ..pins.record import FitRecord
from ..scene import lights, meshes
from ..scene.axes import metres_per_unit, to_blender
from ..scene.texels import decode_texels, read_texels, write_texels
from . import setting
from .clean_plate import clean_plate

_SUN_ANGLE = math.radians(20)  # shading hardly tells a lamp's size, and a soft one hides errors
_FLOOR_METRES, _SUN_METRES = 10, 3  # from the person
_OUTLINES = ("mask_png", "parsing_png")  # both are black elsewhere, and the second has bags too
_SQUARE = np.array([(-1, 0, 1), (1, 0, 1), (1, 0, -1), (-1, 0, -1)], np.float32)


def obstacle(record: FitRecord | None) -> str | None:
    """Why a person's photo cannot be matched."""
    if record is None or record.photo is None:
        return "This needs the person's own camera, with the photo in it."
    if record.shading_maps is None:
        return "This needs an avatar or a scan of this version. Rebuild the person as one."
    return None


def match_photo(context: Context, record: FitRecord) -> None:
    """Light the scene as the photo was lit, and look through its camera at its backdrop."""
    photo, source = read_texels(record.photo), digest(record.photo)
    light, backdrop = _light_of(record, photo), _own_backdrop(context.scene.world, source)
    setting.hand_back(context.scene)
    world = lights.build_sky(f"{record.rig.name} world", light.ambient, SKY_GRADIENT)
    lights.show_behind(world, backdrop or _plate(context, record, photo))
    world[setting.MATCHED] = source
    setting.take_over(context.scene, world, record.camera)

    collection = bpy.data.collections.new(f"{record.rig.name} light")
    context.scene.collection.children.link(collection)
    place, unit = record.rig.matrix_world, metres_per_unit(context)
    toward = place.to_quaternion() @ Vector(to_blender(light.direction))
    sun = lights.build_sun(f"{record.rig.name} sun", toward, light.sun, collection)
    sun.data.angle, sun.location = _SUN_ANGLE, place.translation + toward * _SUN_METRES / unit
    _add_shadow_catcher(record, collection, _FLOOR_METRES / unit)
    for added in (collection, *collection.objects):
        added[setting.MATCHED] = added.name


def _light_of(record: FitRecord, photo: Array) -> Light:
    maps = record.shading_maps
    assert maps is not None
    albedo, normals, mask = map(decode_texels, (*maps, record.fields["mask_png"]))
    if not photo.shape == albedo.shape == normals.shape == mask.shape:
        raise BodycastError("The camera's photo is missing, or no longer has its own size.")
    photo, albedo, normals = (each[..., :3] for each in (photo, albedo, normals))
    view = record.correction.camera.camera_from_world
    return estimate_light(photo, albedo, normals, mask[..., 0] > 127, view)


def _own_backdrop(world: World | None, source: str) -> Image | None:
    """The backdrop that the user has chosen or retouched, if it is for the same photo."""
    node = setting.backdrop_node(world)
    is_for_photo = world and node and node.image and world[setting.MATCHED] == source
    return node.image if node and is_for_photo and not setting.is_plain_plate(node.image) else None


def _plate(context: Context, record: FitRecord, photo: Array) -> Image:
    """The photo without anybody in the scene who was made from it."""
    others = {FitRecord.of(each) for each in context.scene.objects if each.type == "ARMATURE"}
    everyone = [
        each for each in others if each and each.photo and is_copy(each.photo, record.photo)
    ]
    outlines = [each.fields.get(name) for each in {record, *everyone} for name in _OUTLINES]
    masks = [decode_texels(png)[..., :3].any(2) for png in outlines if png]
    mask = np.any([each for each in masks if each.shape == photo.shape[:2]], 0)
    plate = bpy.data.images.new(f"{record.rig.name} clean plate", photo.shape[1], len(photo))
    write_texels(plate, clean_plate(photo, mask))
    plate[setting.MATCHED] = digest(plate)
    mark_derived(plate, record.photo)
    return plate


def _add_shadow_catcher(record: FitRecord, collection: Collection, reach: float) -> None:
    """It is no child of the armature, or exports would take it along."""
    name = f"{record.rig.name} shadow catcher"
    mesh = meshes.build_mesh(name, reach * _SQUARE, np.arange(4)[None], smooth=False)
    floor = meshes.add_object(name, mesh, collection)
    floor.matrix_world = record.rig.matrix_world
    floor.is_shadow_catcher, floor.display_type = True, "WIRE"
    # The world has the light from the ground already.
    floor.visible_diffuse = floor.visible_glossy = floor.visible_shadow = False
