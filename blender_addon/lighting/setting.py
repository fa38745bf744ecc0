"""Putting a scene's own world, lamps, camera and render settings aside, and bringing them back."""

import zlib
from contextlib import suppress
from typing import Any

import bpy
from bpy.types import Image, Object, Scene, ShaderNodeTexImage, World

from ..person.parts import discard, discard_unused
from ..pins.photo import digest
from ..scene.cameras import look_through
from ..scene.compat import engine_here, require_addon

# Marks what was added. An object's is its name, so that a duplicate is the user's. The world's is
# the digest of the photo, and the plate's its own.
MATCHED = "_bodycast_matched"
_FILE = "_bodycast_file"  # of a plate: its PNG file's checksum, which is quicker to compare
_ASIDE = "_bodycast_aside"  # a scene's former settings; on a lamp, how it was shown
_ENGINE, _VIEW, _LOOK = "render.engine", "view_settings.view_transform", "view_settings.look"
_SIZE = ("resolution_x", "resolution_y")
_FRAME = (*_SIZE, "resolution_percentage", "pixel_aspect_x", "pixel_aspect_y")


def is_matched(scene: Scene) -> bool:
    return _ASIDE in scene


def added_objects(scene: Scene) -> list[Object]:
    return [each for each in scene.objects if each.get(MATCHED) == each.name]


def backdrop_node(world: World | None) -> ShaderNodeTexImage | None:
    nodes = world.node_tree.nodes if world and MATCHED in world else ()
    return next((each for each in nodes if each.type == "TEX_IMAGE"), None)


def mark_plate(plate: Image, texel_digest: str) -> None:
    plate[MATCHED], plate[_FILE] = texel_digest, _file_checksum(plate)


def is_plain_plate(image: Image) -> bool:
    """Whether it is a plate that was added, and that nobody has painted on since."""
    if MATCHED not in image:
        return False
    is_untouched = not image.is_dirty and image.get(_FILE) == _file_checksum(image)
    return is_untouched or image[MATCHED] == digest(image)


def _file_checksum(image: Image) -> str:
    return f"{zlib.crc32(image.packed_file.data):x}" if image.packed_file else ""


def take_over(scene: Scene, world: World, camera: Object) -> None:
    """Give the scene this world, this camera and a composite's settings, and switch lamps off."""
    settings = _settings()
    former = {path: getattr(*_owner(scene, path)) for path in settings}
    former["view"] = _view(scene)
    look_through(scene, camera)
    former["photo_view"] = _view(scene)
    scene[_ASIDE] = former | ({"world": scene.world} if scene.world else {})  # which keeps it
    for path, value in settings.items():
        setattr(*_owner(scene, path), value)
    scene.world = world
    for lamp in _lamps(scene):
        if _ASIDE not in lamp:  # or another scene has it aside already
            lamp[_ASIDE] = lamp.hide_render, lamp.hide_viewport
        lamp.hide_render = lamp.hide_viewport = True


def hand_back(scene: Scene) -> None:
    """Undo `take_over`, and delete what was added. What the user has changed since stays."""
    if not is_matched(scene):
        return
    former, world = scene[_ASIDE].to_dict(), scene.world
    del scene[_ASIDE]
    former[_ENGINE] = engine_here(former[_ENGINE])
    ours = [path for path, value in _settings().items() if getattr(*_owner(scene, path)) == value]
    for path in ours:
        if path != _LOOK or _VIEW in ours:  # each view has its own looks
            with suppress(TypeError):  # this Blender lacks that engine, view or look
                setattr(*_owner(scene, path), former[path])
    _restore_view(scene, former["view"], former["photo_view"])
    for lamp in _lamps(scene):
        if _ASIDE in lamp:
            lamp.hide_render, lamp.hide_viewport = lamp.pop(_ASIDE)
    _delete_objects(added_objects(scene))
    if world is None or MATCHED in world:
        scene.world = former.get("world")
        _delete_world(world)
    elif former.get("world") not in (None, world):
        former["world"].use_fake_user = True  # or saving would drop it


def _settings() -> dict[str, Any]:
    """Only Cycles has shadow catchers, and only the Standard view gives a photo back as it is."""
    require_addon("cycles")
    import _cycles

    return {
        _ENGINE: "CYCLES",
        "render.film_transparent": False,
        "cycles.samples": 64,
        "cycles.use_denoising": _cycles.with_openimagedenoise,  # Debian's build fails with it
        _VIEW: "Standard",
        _LOOK: "None",
        "view_settings.exposure": 0.0,
        "view_settings.gamma": 1.0,
    }


def _view(scene: Scene) -> dict[str, Any]:
    """The frame, and the camera by name: a reference would keep a deleted one, with its photo."""
    camera = scene.camera.name if scene.camera else ""
    return {"camera": camera} | {name: getattr(scene.render, name) for name in _FRAME}


def _restore_view(scene: Scene, former: dict[str, Any], photos: dict[str, Any]) -> None:
    """Bring back the camera and the frame, where they are still the photo's."""
    present = _view(scene)
    if present["camera"] in (photos["camera"], ""):
        scene.camera = scene.objects.get(former["camera"], scene.camera)
    if all(present[name] == photos[name] for name in _SIZE):
        for name in _FRAME:
            setattr(scene.render, name, former[name])


def _delete_objects(added: list[Object]) -> None:
    """Delete objects, and their collections unless the user keeps something there."""
    homes = {home for each in added for home in each.users_collection if MATCHED in home}
    for child in [child for each in added for child in each.children]:
        place = child.matrix_world.copy()
        child.parent, child.matrix_world = None, place
    discard(added)
    bpy.data.batch_remove([each for each in homes if not (each.objects or each.children)])


def _delete_world(world: World | None) -> None:
    """Delete an added world with its plate. A plate that was painted on is kept in the file."""
    doomed, node = [world] if world else [], backdrop_node(world)
    if node and node.image and is_plain_plate(node.image):
        doomed.append(node.image)
    elif node and node.image and MATCHED in node.image:
        node.image.use_fake_user = True
    discard_unused(doomed)


def _lamps(scene: Scene) -> list[Object]:
    return [each for each in scene.objects if each.type == "LIGHT" and each.is_editable]


def _owner(scene: Scene, path: str) -> tuple[Any, str]:
    owner, name = path.split(".")
    return getattr(scene, owner), name
