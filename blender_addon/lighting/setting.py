"""Putting a scene's own world, lamps and render settings aside, and bringing them back."""

from typing import Any

import bpy
from bpy.types import Image, Object, Scene, World

from ..person.parts import discard, discard_unused
from ..scene.compat import require_addon

MATCHED = "_bodycast_matched"  # marks what Match the Photo added
_ASIDE = "_bodycast_aside"  # a scene's former settings; on a lamp, how it was shown
# Only Cycles has shadow catchers, and only the Standard view gives a photo back unchanged.
_VIEW = "view_settings.view_transform"
_SETTINGS = {
    "render.engine": "CYCLES",
    "render.film_transparent": False,
    "cycles.samples": 64,
    _VIEW: "Standard",
    "view_settings.look": "None",  # each view has its own looks
    "view_settings.exposure": 0.0,
    "view_settings.gamma": 1.0,
}


def is_matched(scene: Scene) -> bool:
    return _ASIDE in scene


def added_objects(scene: Scene) -> list[Object]:
    return [each for each in scene.objects if MATCHED in each]


def take_over(scene: Scene, world: World) -> None:
    """Give the scene this world and the settings for a composite, and switch its lamps off."""
    require_addon("cycles")
    hand_back(scene)
    former = {path: getattr(*_owner(scene, path)) for path in _SETTINGS}
    scene[_ASIDE] = former | ({"world": scene.world} if scene.world else {})  # which keeps it
    for path, value in _SETTINGS.items():
        setattr(*_owner(scene, path), value)
    scene.world, world[MATCHED] = world, True
    for lamp in _lamps(scene):
        if _ASIDE not in lamp:  # or another scene has it aside already
            lamp[_ASIDE] = lamp.hide_render, lamp.hide_viewport
        lamp.hide_render = lamp.hide_viewport = True


def hand_back(scene: Scene) -> None:
    """Undo `take_over`, and delete what was added. Settings that the user has changed stay."""
    if not is_matched(scene):
        return
    former, world = scene[_ASIDE].to_dict(), scene.world
    del scene[_ASIDE]
    for path in [path for path in _SETTINGS if getattr(*_owner(scene, path)) == _SETTINGS[path]]:
        owner, name = _owner(scene, path)
        if name != "look" or scene.view_settings.view_transform == former[_VIEW]:
            setattr(owner, name, former[path])
    for lamp in _lamps(scene):
        if _ASIDE in lamp:
            lamp.hide_render, lamp.hide_viewport = lamp.pop(_ASIDE)
    _delete(added_objects(scene))
    if world is None or MATCHED in world:
        scene.world = former.get("world")
        discard_unused([world, *_plates(world)] if world else [])
    elif former.get("world") not in (None, world):
        former["world"].use_fake_user = True  # or saving would drop it


def _delete(added: list[Object]) -> None:
    """Delete objects, and their collections unless the user keeps something there."""
    homes = {home for each in added for home in each.users_collection if MATCHED in home}
    for child in [child for each in added for child in each.children]:
        place = child.matrix_world.copy()
        child.parent, child.matrix_world = None, place
    discard(added)
    bpy.data.batch_remove([each for each in homes if not (each.objects or each.children)])


def _plates(world: World) -> list[Image]:
    images = (getattr(node, "image", None) for node in world.node_tree.nodes)
    return [each for each in images if each and MATCHED in each]


def _lamps(scene: Scene) -> list[Object]:
    return [each for each in scene.objects if each.type == "LIGHT" and each.is_editable]


def _owner(scene: Scene, path: str) -> tuple[Any, str]:
    owner, name = path.split(".")
    return getattr(scene, owner), name
