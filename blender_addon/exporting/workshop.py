"""A scene of its own for an export, which leaves no trace in the user's file."""

import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import bpy
from bpy.types import ID, Context, Node, Object, Scene

from bodycast_core.errors import BodycastError

from ..scene.compat import disown_context, node_tree

_KINDS = ("scenes", "objects", "meshes", "armatures", "actions", "materials", "images")


@dataclass(frozen=True)
class Workshop:
    scene: Scene
    pictures_back: ExitStack = field(default_factory=ExitStack)
    names_back: ExitStack = field(default_factory=ExitStack)

    def name(self, block: ID, name: str) -> None:
        """Give a new data-block a name without a number, even if another has it for now."""
        holder = getattr(bpy.data, f"{block.id_type.lower()}s").get((name, None))
        if holder is not None and holder != block:
            self.names_back.callback(setattr, holder, "name", name)
            holder.name = "Lent"
        block.name = name

    def unpack_pictures(self, folder: Path, stem: str) -> None:
        """Let the scene's materials read their packed pictures from files, as writers need."""
        for number, node in enumerate(picture_nodes(self.scene.objects), 1):
            if (packed := node.image).packed_file:
                colours = packed.colorspace_settings
                name = f"{stem}_{number}_{'normals' if colours.is_data else 'albedo'}"
                suffix = Path(packed.filepath_raw).suffix or ".png"
                file = folder / (re.sub(r"[\s#]", "_", name) + suffix)
                file.write_bytes(packed.packed_file.data)
                self.pictures_back.callback(setattr, node, "image", packed)
                node.image = bpy.data.images.load(str(file))
                node.image.colorspace_settings.name = colours.name


def picture_nodes(objects: Iterable[Object]) -> list[Node]:
    """Those of the meshes' materials that hold an image."""
    meshes = [each.data for each in objects if each.type == "MESH"]
    materials = dict.fromkeys(each for mesh in meshes for each in mesh.materials if each)
    nodes = [node for material in materials for node in node_tree(material).nodes]
    return [node for node in nodes if node.type == "TEX_IMAGE" and node.image]


@contextmanager
def workshop(context: Context) -> Iterator[Workshop]:
    """An empty scene with the user's frames is the window's. All that is made in it is removed."""
    disown_context()
    window, home, layer = context.window, context.scene, context.view_layer
    before = _blocks()
    shop = Workshop(bpy.data.scenes.new("Export"))
    try:
        scene = window.scene = shop.scene
        scene.render.fps, scene.render.fps_base = home.render.fps, home.render.fps_base
        scene.frame_end, scene.frame_start = home.frame_end, home.frame_start
        scene.frame_current = home.frame_current
        yield shop
    except RuntimeError as error:  # how Blender's operators fail
        raise BodycastError(f"Blender's export failed: {str(error).strip()[-500:]}") from error
    finally:
        shop.pictures_back.close()
        window.scene, window.view_layer = home, layer
        disown_context()
        bpy.data.batch_remove(_blocks() - before)
        shop.names_back.close()


def _blocks() -> set[ID]:
    return {block for kind in _KINDS for block in getattr(bpy.data, kind)}
