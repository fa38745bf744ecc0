"""Switching a garment's cloth and deleting a garment, in slices.

A rebuild repeats both, so the meshes that were as built are stamped as such again. Blender gives
their weights only one by one, which makes that most of the work.
"""

from collections.abc import Iterable

import bpy
from bpy.types import Object

from bodycast_core.errors import BodycastError

from ..jobs.edits import Work, find_part
from ..person import cloth, outfit, parts
from ..pins import fingerprints

_MODES = ("OBJECT", "POSE")  # any other could edit a mesh between two slices


def switching_cloth(garment: Object, enable: bool) -> Work[None]:
    """Make a garment a cloth, or let it follow the bones again."""
    number = garment.session_uid
    clean = yield from _finding_clean(cloth.changed_with(garment))
    weights = (yield from cloth.weighing(find_part(number))) if enable else None
    yield None
    _require_mode()
    if enable == bool(cloth.cloth_of(garment := find_part(number))):
        return
    if enable:
        cloth.make_cloth(garment, bpy.context.scene, weights)
    else:
        cloth.remove_cloth(garment)
    yield from _restamping(clean)


def removing(garment: Object) -> Work[None]:
    """Delete a garment, with its cloth and its masks on other meshes."""
    number, name = garment.session_uid, garment[outfit.WORN]["name"]
    changed = {each for each in garment.parent.children if name in outfit.covers_of(each)}
    changed |= cloth.changed_with(garment) if cloth.cloth_of(garment) else set()
    clean = yield from _finding_clean(changed - {garment})
    yield None
    _require_mode()
    rig = (garment := find_part(number)).parent
    if cloth.cloth_of(garment):
        cloth.remove_cloth(garment)
    parts.discard([garment])
    if all(each[outfit.WORN]["name"] != name for each in outfit.worn_by(rig)):
        for mesh in rig.children:
            outfit.remove_cover(mesh, name)
    outfit.outfit_changed(rig)
    yield from _restamping(clean)


def _finding_clean(meshes: Iterable[Object]) -> Work[list[int]]:
    """Give the `session_uid` of each of the meshes that is as it was built."""
    clean = []
    for number in [each.session_uid for each in meshes]:
        yield None
        _require_mode()
        if fingerprints.is_as_built(find_part(number)):
            clean.append(number)
    return clean


def _restamping(clean: list[int]) -> Work[None]:
    """A mesh that is left out counts as edited, so a rebuild keeps it beside the new one."""
    for number in clean:
        yield None
        if bpy.context.mode not in _MODES:
            return
        fingerprints.restamp_mesh(find_part(number))


def _require_mode() -> None:
    if bpy.context.mode not in _MODES:
        raise BodycastError("Nothing was changed. Go to Object Mode, and press the button again.")
