"""The objects that came with a person's armature, and their photo.

Each carries a mark, and nothing of Bodycast's points to it. A pointer would count as a user, and
keep a deleted camera and its photo in the file for good. Format 1 had such pointers: `upgrade`
turns them into marks.
"""

import uuid
from collections.abc import Sequence

import bpy
from bpy.types import ID, Image, Object

from ..scene.bodies import ROLE
from ..scene.compat import drop_hidden_copies

PERSON, FIT = "bodycast", "_bodycast_fit"  # plain properties of the armature, needing no add-on
_OWNER = "_bodycast_person"  # of a camera, which the user may take off the armature


def mark_person(rig: Object) -> None:
    """Make a new armature a person's, and its children their parts."""
    _mark(rig, rig.children)


def parts_of(rig: Object) -> dict[str, Object]:
    """The "body", garments, "scan" and "camera" that are still its children, by their roles.

    A duplicate is the user's.
    """
    pointed = _pointed_to(rig)
    parts: dict[str, Object] = {}
    for child in rig.children:
        if child.users_collection and (ROLE in child or child in pointed):
            parts.setdefault(child.get(ROLE) or _role(child), child)
    return parts


def shows_scan(rig: Object) -> bool:
    return bool((scan := parts_of(rig).get("scan")) and not scan.hide_render)


def camera_of(rig: Object) -> Object | None:
    if camera := parts_of(rig).get("camera"):
        return camera
    owner, pointed = rig[PERSON].get("id", ""), rig[PERSON].get("camera")
    cameras = (each for each in bpy.data.objects if each.get(_OWNER) == owner or each == pointed)
    free = (each for each in cameras if not (each.parent and PERSON in each.parent))  # no twin's
    return next((each for each in free if each.users_collection), None)


def photo_of(rig: Object) -> Image | None:
    """Find the person's photo among their camera's backgrounds, to which the user may add."""
    if (camera := camera_of(rig)) is None:
        return None
    images = [each.image for each in camera.data.background_images if each.image]
    return next((each for each in images if ROLE in each), rig.get(FIT, {}).get("photo"))


def discard(objects: Sequence[Object]) -> None:
    """Delete objects, with the data, materials and images that nothing else uses."""
    blocks = data_of(objects)
    bpy.data.batch_remove(objects)
    discard_unused(blocks)


def discard_unused(blocks: Sequence[ID]) -> None:
    """Delete those that nothing uses, then those that only they used. One by one is slow."""
    left = set(blocks)
    while unused := {block for block in left if not block.users}:
        left -= unused
        bpy.data.batch_remove(unused)


def data_of(objects: Sequence[Object]) -> list[ID]:
    """List the objects' data, materials and images: each once, and after those that use it."""
    data = [member.data for member in objects if member.data]
    materials = [each for block in data for each in getattr(block, "materials", ()) if each]
    nodes = [node for each in materials if each.node_tree for node in each.node_tree.nodes]
    backgrounds = [each for block in data for each in getattr(block, "background_images", ())]
    images = [image for user in (*nodes, *backgrounds) if (image := getattr(user, "image", None))]
    return list(dict.fromkeys((*data, *materials, *images)))


def textures_of(part: Object) -> dict[str, Image]:
    """The textures that Bodycast made, by their role."""
    images = (each for each in data_of([part]) if isinstance(each, Image))
    return {each[ROLE]: each for each in images if ROLE in each}


def upgrade(rig: Object) -> None:
    """Replace format 1's pointers by marks. What only they kept in the file goes."""
    drop_hidden_copies(rig, PERSON, FIT)
    if "id" in rig[PERSON]:
        return
    pointed, fit = _pointed_to(rig), rig.get(FIT, {})
    camera, photo = camera_of(rig), fit.get("photo")
    fit.pop("parts", None)
    fit.pop("photo", None)
    if camera and photo and photo not in [each.image for each in camera.data.background_images]:
        background = camera.data.background_images.new()  # the pins still need it
        background.image, background.show_background_image = photo, False
    _mark(rig, [each for each in pointed if each.users_collection], photo)
    gone = [each for each in pointed if not each.users]
    blocks = dict.fromkeys([*data_of(gone), *filter(None, [photo])])
    bpy.data.batch_remove(gone)
    discard_unused(list(blocks))


def _mark(rig: Object, parts: Sequence[Object], photo: Image | None = None) -> None:
    rig[PERSON] = {"id": uuid.uuid4().hex}
    for part in parts:
        part[ROLE] = part.get(ROLE) or _role(part)
        if part.type == "CAMERA":
            part[_OWNER] = rig[PERSON]["id"]
            shown = (each.image for each in part.data.background_images)
            if photo := photo or next(shown, None):
                photo[ROLE] = "photo"


def _role(part: Object) -> str:
    return "camera" if part.type == "CAMERA" else "body" if part.vertex_groups else "scan"


def _pointed_to(rig: Object) -> list[Object]:
    pointers = rig[PERSON].get("camera"), *rig.get(FIT, {}).get("parts", {}).values()
    return list(dict.fromkeys(filter(None, pointers)))


@bpy.app.handlers.persistent
def upgrade_all(*_: object) -> None:
    """Upgrade everyone after loading, and before saving, as one may have been appended since."""
    rigs = [each for each in bpy.data.objects if each.type == "ARMATURE" and PERSON in each]
    for rig in [each for each in rigs if not (each.library or each.override_library)]:
        upgrade(rig)


def register() -> None:
    bpy.app.handlers.load_post.append(upgrade_all)
    bpy.app.handlers.save_pre.append(upgrade_all)


def unregister() -> None:
    bpy.app.handlers.save_pre.remove(upgrade_all)
    bpy.app.handlers.load_post.remove(upgrade_all)
