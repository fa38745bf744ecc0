"""Building the photo's light, backdrop and floor round a person."""

import math

import bpy
import numpy as np
from bpy.types import Collection, Context, Image, Object, World
from mathutils import Vector

from bodycast_core.errors import BodycastError
from bodycast_core.lighting import SKY_GRADIENT
from bodycast_core.process.child_job import script_host

from ..jobs import edits
from ..jobs.subprocess_job import in_child, job_folder
from ..pins.photo import is_copy, mark_derived
from ..pins.record import FitRecord
from ..scene import lights, meshes
from ..scene.axes import metres_per_unit, to_blender
from ..scene.materials import packed_image
from ..scene.texels import decode_texels, reading_texels
from . import setting
from .solving import Pictures, Solution, read_solution, solve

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
    _build(context, record, solve(edits.complete(_reading(record.rig.session_uid))))


def matching_in_child(rig: Object) -> edits.Work[None]:
    """Do as `match_photo`, while a child process solves."""
    number, fit = rig.session_uid, FitRecord(rig).shading_maps
    pictures = yield from _reading(number)
    with job_folder() as folder:
        yield from pictures.saving(folder)
        yield from in_child("Matching", script_host(), "lighting.solving", folder)
        solution = read_solution(folder)
    yield edits.WHEN_FREE
    if (record := _record(number)).shading_maps != fit:
        raise BodycastError("The person was rebuilt meanwhile. Press the button again.")
    _build(bpy.context, record, solution)


def _record(number: int) -> FitRecord:
    record = FitRecord.of(edits.find_object(number))
    if problem := obstacle(record):
        raise BodycastError(problem)
    assert record is not None
    return record


def _reading(number: int) -> edits.Work[Pictures]:
    """Decode a person's pictures, one in each slice."""
    record = _record(number)
    assert record.shading_maps is not None
    pngs, outlines = [*record.shading_maps, record.fields["mask_png"]], _outlines(record)
    view = record.correction.camera.camera_from_world
    photo = yield from reading_texels(lambda: _record(number).photo)
    maps, everyone = [], np.zeros(photo.shape[:2], bool)
    for png in pngs:
        yield None
        maps.append(decode_texels(png))
    if any(each.shape != photo.shape for each in maps):
        raise BodycastError("The camera's photo is missing, or no longer has its own size.")
    for png in outlines:
        yield None
        if (outline := decode_texels(png)).shape == photo.shape:
            everyone |= (outline[..., 0] | outline[..., 1] | outline[..., 2]) > 0
    albedo, normals, mask = maps
    return Pictures(photo, albedo, normals, mask[..., 0] > 127, everyone, view)


def _outlines(record: FitRecord) -> list[bytes]:
    """The PNG files that show where anybody in the scene is, who was made from the same photo."""
    others = {FitRecord.of(each) for each in bpy.context.scene.objects if each.type == "ARMATURE"}
    everyone = [
        each for each in others if each and each.photo and is_copy(each.photo, record.photo)
    ]
    outlines = (each.fields.get(name) for each in {record, *everyone} for name in _OUTLINES)
    return [png for png in outlines if png]


def _build(context: Context, record: FitRecord, solution: Solution) -> None:
    light, source = solution.light, solution.photo_digest
    backdrop = _own_backdrop(context.scene.world, source)
    setting.hand_back(context.scene)
    world = lights.build_sky(f"{record.rig.name} world", light.ambient, SKY_GRADIENT)
    lights.show_behind(world, backdrop or _plate(f"{record.rig.name} clean plate", solution))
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


def _own_backdrop(world: World | None, source: str) -> Image | None:
    """The backdrop that the user has chosen or retouched, if it is for the same photo."""
    node = setting.backdrop_node(world)
    is_for_photo = world and node and node.image and world[setting.MATCHED] == source
    return node.image if node and is_for_photo and not setting.is_plain_plate(node.image) else None


def _plate(name: str, solution: Solution) -> Image:
    plate = packed_image(name, solution.plate_png, ".png")
    setting.mark_plate(plate, solution.plate_digest)
    mark_derived(plate, solution.photo_digest)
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
