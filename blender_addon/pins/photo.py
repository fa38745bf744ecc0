"""Taking a person's photo out of the .blend, before the file is shared."""

from typing import ClassVar

import bpy
from bpy.types import Context, Image, Operator

from ..person import parts
from ..person.importer import ScenePerson
from ..person.operators import selected_rig
from ..scene.bodies import ROLE
from ..scene.compat import drop_hidden_copies
from ..scene.png import texel_digest
from ..scene.texels import read_texels
from .paint_transfer import ORIGINALS
from .record import SHADING, FitRecord

_SOURCE = "_bodycast_source"  # of a picture that was made from a photo: that photo's digest


class BODYCAST_OT_forget_photo(Operator):
    """Remove the photo from this file, for everyone made from it. They stay, without pins"""

    bl_idname = "bodycast.forget_photo"
    bl_label = "Remove Photo"
    bl_options: ClassVar = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        avatar = ScenePerson.of(context.active_object)
        photo = parts.photo_of(avatar.rig) if avatar else None
        return photo is not None and photo.is_editable

    def execute(self, context: Context) -> set[str]:
        parts.upgrade_all()
        photo = parts.photo_of(selected_rig(context))
        copies = [each for each in bpy.data.images if is_copy(each, photo)]
        for record in filter(None, map(FitRecord.of, bpy.data.objects)):
            if record.rig.is_editable and record.photo in copies:
                record.fields["more_photos"] = "[]"
                record.fields.pop("frames", None)
        for camera in bpy.data.cameras:
            for background in [each for each in camera.background_images if each.image in copies]:
                camera.background_images.remove(background)
                camera.pop(ORIGINALS, None)
                camera.pop(SHADING, None)
                drop_hidden_copies(camera, ORIGINALS, SHADING)
        source = digest(photo)
        copies += [each for each in bpy.data.images if each.get(_SOURCE) == source]
        for tree in filter(None, (each.node_tree for each in bpy.data.worlds)):
            for node in [each for each in tree.nodes if getattr(each, "image", None) in copies]:
                tree.nodes.remove(node)  # which would be pink without its image
        bpy.data.batch_remove(copies)
        return {"FINISHED"}


def mark_derived(image: Image, photo_digest: str) -> None:
    """Have an image that was made from a photo removed with it."""
    image[_SOURCE] = photo_digest


def digest(image: Image) -> str:
    """Hash an image's texels, which are the same whether it is packed or not."""
    return texel_digest(read_texels(image))


def is_copy(image: Image, photo: Image) -> bool:
    """Whether an image is a copy of the photo, since each job packs its photo anew."""
    if image.get(ROLE) == "photo" and image.packed_file and photo.packed_file:
        return image.is_editable and image.packed_file.data == photo.packed_file.data
    return image == photo
