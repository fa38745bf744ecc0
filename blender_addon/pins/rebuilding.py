"""Making a person's scan or avatar again from their corrected fit, in the old one's place."""

from dataclasses import replace
from typing import Any, BinaryIO

import bpy
from bpy.types import ID, Context, Object

from bodycast_core.errors import BodycastError
from bodycast_core.result import Result
from bodycast_core.result_file import read_result

from .. import viewport
from ..importer import add_result
from ..jobs import Task, find_object
from ..reshape_figure import Figure
from .record import Record


def rebuilding(record: Record, kind: str, **options: Any) -> Task:
    correction, uid = record.as_it_stands(), record.rig.session_uid
    kept = {name: record.fields[name] for name in ("options", "in_group", "more_photos")}
    wanted = record.more_photos if kind == "avatar" else []
    others = [path for path in wanted if path.is_file()]
    lost = [
        f"The photo '{path}' is gone, so it was left out." for path in wanted if path not in others
    ]
    request = record.request(kind, correction, **options)

    def apply(context: Context, files: list[BinaryIO]) -> None:
        result, old = read_result(files[0]), Record(find_object(uid))
        if old.obstacle() or old.as_it_stands().text() != request.correction:
            raise BodycastError("The person was changed during their rebuild, so it was dropped.")
        new = _replace_person(context, old, result)
        new.fields.update(kept)
        new.fields["correction"] = replace(
            correction, params=result.params, warnings=(*result.warnings, *lost)
        ).text()
        if kind != "fit" and context.window and (view := viewport.largest_view(context.window)):
            viewport.show_textures(view)

    return Task(request, [*record.files(), *others], apply, f"Rebuild {kind.title()}")


def _replace_person(context: Context, old: Record, result: Result) -> Record:
    """Whatever referred to the old armature or camera, such as a hat, refers to the new."""
    name, homes = old.rig.name, list(old.rig.users_collection)
    old_objects = [old.rig, *old.parts]
    old_data = _data_of(old_objects)
    rig = add_result(context, replace(result, name=f"new {old.rig.session_uid}"), False)
    Record.attach(rig, result, None, in_group=False, more_photos=())
    new, (collection,) = Record(rig), rig.users_collection
    rig.parent, rig.matrix_parent_inverse = old.rig.parent, old.rig.matrix_parent_inverse
    rig.matrix_basis = old.rig.matrix_basis
    Figure(rig).hold(*Figure(old.rig).typed)

    old_camera = old.camera
    assert old_camera is not None
    for member in old_objects:
        for home in member.users_collection:
            home.objects.unlink(member)
    old_camera.user_remap(new.camera)
    old.rig.user_remap(rig)
    bpy.data.batch_remove(old_objects)
    for block in old_data:
        if not block.users:
            bpy.data.batch_remove([block])

    members, prefix = list(collection.objects), collection.name
    for member in members:
        for home in homes:
            home.objects.link(member)
    bpy.data.collections.remove(collection)
    for block in (*members, *_data_of(members)):
        block.name = block.name.replace(prefix, name, 1)
    context.view_layer.update()
    return new


def _data_of(objects: list[Object]) -> list[ID]:
    """Each block once, and after those that use it."""
    data = [member.data for member in objects]
    materials = [each for block in data for each in getattr(block, "materials", ()) if each]
    nodes = [node for each in materials if each.node_tree for node in each.node_tree.nodes]
    backgrounds = [each for block in data for each in getattr(block, "background_images", ())]
    images = [image for user in (*nodes, *backgrounds) if (image := getattr(user, "image", None))]
    return list(dict.fromkeys((*data, *materials, *images)))
