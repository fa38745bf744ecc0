"""Placing new people in the scene: beside those already there, and with the view on them."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import bpy
from bpy.types import Context, Object
from mathutils import Matrix, Vector

from bodycast_core.formats import wire
from bodycast_core.options import SIZE_METRES
from bodycast_core.result_file import read_result

from ..person.importer import ScenePerson, add_result, rigs_in
from ..person.shape import PersonShape
from ..pins.record import FitRecord
from ..scene.axes import metres_per_unit
from ..ui import viewport

_SPACING_METRES = 1.5
_ROOM_METRES = 1.0  # that a newcomer keeps from everyone else


def add_people(
    context: Context,
    files: list[Path] | list[BinaryIO],
    use_camera: bool,
    request: wire.Request | None = None,
    more_photos: Sequence[Path | bytes] = (),
) -> list[Object]:
    """Add the people of one photo, standing as they do in it. The first ends up active.

    Each result's file is taken off the list and read in its turn, so that its memory is reused.
    """
    taken = [rig.matrix_world.translation.copy() for rig in rigs_in(context)]
    rigs: list[Object] = []
    in_group = len(files) > 1
    while files:
        result = read_result(files.pop(0))
        rigs.append(rig := add_result(context, result, use_camera and not rigs))
        FitRecord.attach(rig, result, request, in_group, more_photos)
    context.view_layer.objects.active = rigs[0]
    views = [_camera_of(rig).matrix_basis for rig in rigs]
    places = [Matrix(), *(views[0] @ view.inverted() for view in views[1:])]
    shift = Matrix.Translation(_free_shift(places, taken, metres_per_unit(context)))
    photo, *copies = (_camera_of(rig).data.background_images[0].image for rig in rigs)
    for copy in copies:
        copy.user_remap(photo)
        bpy.data.images.remove(copy)
    for rig, place in zip(rigs, places, strict=True):
        rig.matrix_world = shift @ place
        rig.select_set(True)
        PersonShape(rig).hold(
            *(name for name in SIZE_METRES if request and getattr(request, name))
        )
    _hide_start_up_cube(context)
    context.view_layer.update()
    if view := viewport.largest_view(context.window):
        if result.avatar or result.scan:
            viewport.show_textures(view)
        if use_camera:
            viewport.enter_camera(view)
    return rigs


def warnings_of(rigs: list[Object]) -> list[str]:
    """What to tell the user of one photo's people, and of whoever was left out."""
    warnings: dict[str, list[str]] = {}  # whose each is
    for record in filter(None, map(FitRecord.of, rigs)):
        for warning in record.warnings:
            warnings.setdefault(warning, []).append(record.rig.name)
    return [
        text if len(names) == len(rigs) else f"{', '.join(names)}: {text}"
        for text, names in warnings.items()
    ]


def _hide_start_up_cube(context: Context) -> None:
    """Hide a new file's untouched cube, which would bury the first person up to the waist."""
    cube = context.view_layer.objects.get("Cube")
    if cube is None or cube.type != "MESH" or bpy.data.is_saved or len(cube.data.vertices) != 8:
        return
    if cube.matrix_world == Matrix() and tuple(cube.dimensions) == (2, 2, 2):
        cube.hide_set(True)
        cube.hide_render = True


def _camera_of(rig: Object) -> Object:
    avatar = ScenePerson.of(rig)
    assert avatar is not None
    return avatar.camera


def _free_shift(places: list[Matrix], taken: list[Vector], unit: float) -> Vector:
    """The first step to the right at which none of the newcomers stands on anybody."""
    shifts = (Vector((step * _SPACING_METRES / unit, 0, 0)) for step in itertools.count())
    return next(
        shift
        for shift in shifts
        if not any(
            (place.translation + shift - other).length < _ROOM_METRES / unit
            for place in places
            for other in taken
        )
    )
