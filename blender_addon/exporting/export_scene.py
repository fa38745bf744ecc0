"""A scene of its own for an export, which leaves no trace in the user's file."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import bpy
import numpy as np
from bpy.types import ID, Context, Image, Node, Object, Scene

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.export.presets import clean_name
from bodycast_core.process.child_job import last_words
from bodycast_core.process.staging import side_file

from ..person.outfit import update_covers
from ..scene.bodies import ROLE
from ..scene.compat import disown_context, node_tree
from ..scene.texels import pixels_of

# Shape keys that were cleared from a mesh stay in the file, and the next save reports an error.
_KINDS = "scenes", "objects", "meshes", "shape_keys", "armatures", "actions", "materials", "images"


@dataclass(frozen=True)
class ExportScene:
    scene: Scene
    users_blocks: set[ID]  # all that was in the file before
    pictures_back: ExitStack = field(default_factory=ExitStack)
    names_back: ExitStack = field(default_factory=ExitStack)

    def name(self, block: ID, name: str) -> None:
        """Give a new data-block a name without a number, even if another has it for now."""
        kind = next(each for each in _KINDS if each.startswith(block.id_type.lower()))
        holder = getattr(bpy.data, kind).get((name, None))
        if holder is not None and holder != block:
            if holder in self.users_blocks:
                self.names_back.callback(setattr, holder, "name", name)
            holder.name = "Lent"
        block.name = name

    @contextmanager
    def showing(self, objects: Sequence[Object]) -> Iterator[None]:
        """Have some of the user's objects in the scene for a while, visible and selectable."""
        with ExitStack() as back:
            for each in objects:
                self.scene.collection.objects.link(each)
                back.callback(self.scene.collection.objects.unlink, each)
                for flag in ("hide_viewport", "hide_select"):
                    if getattr(each, flag):
                        setattr(each, flag, False)
                        back.callback(setattr, each, flag, True)
            bpy.context.view_layer.update()
            update_covers(objects)
            bpy.context.view_layer.update()
            yield

    def unpack_pictures(self, stand_in: Path, subfolder: str = "") -> list[Path]:
        """Let the scene's materials read their pictures from side files of a staged file."""
        files: dict[Image, Path] = {}
        for node in picture_nodes(self.scene.objects):
            image, colours = node.image, node.image.colorspace_settings
            if image.source not in ("FILE", "GENERATED"):
                continue
            if image not in files:
                content, suffix = encoded(image)
                kind = "normals" if colours.is_data else "albedo"
                kind = image[ROLE] if image.get(ROLE) in ("roughness", "opacity") else kind
                name = f"{clean_name(stand_in.stem)}_{kind}{suffix}"
                files[image] = side_file(stand_in, name, content, subfolder)
            self.pictures_back.callback(setattr, node, "image", image)
            node.image = bpy.data.images.load(str(files[image]), check_existing=True)
            node.image.colorspace_settings.name = colours.name
            node.image.alpha_mode = image.alpha_mode
        return list(files.values())


def picture_nodes(objects: Iterable[Object]) -> list[Node]:
    """Find the nodes by which the objects' materials use an image."""
    slots = (slot for each in objects for slot in each.material_slots)
    materials = dict.fromkeys(slot.material for slot in slots if slot.material)
    nodes = [node for material in materials for node in node_tree(material).nodes]
    pictures = [node for node in nodes if node.type == "TEX_IMAGE" and node.image]
    return [node for node in pictures if any(output.is_linked for output in node.outputs)]


def image_of(pixels: Array, is_float: bool = False, is_data: bool = False) -> Image:
    """Make an image of such pixels."""
    height, width, _ = pixels.shape
    image = bpy.data.images.new(
        "Copy", width, height, alpha=True, float_buffer=is_float, is_data=is_data
    )
    image.pixels.foreach_set(pixels.astype(np.float32).ravel())
    return image


def encoded(image: Image) -> tuple[bytes, str]:
    """An image as it is now, with any paint that is not saved, as a file's bytes and suffix."""
    if image.is_dirty or image.source == "GENERATED":
        copy = image_of(pixels_of(image), image.is_float)
        copy.pack()
        return copy.packed_file.data, ".exr" if image.is_float else ".png"
    suffix = Path(image.filepath_raw).suffix or ".png"
    if image.packed_file:
        return image.packed_file.data, suffix
    file = Path(bpy.path.abspath(image.filepath_raw, library=image.library))
    try:
        return file.read_bytes(), suffix
    except OSError as error:
        raise BodycastError(
            f"Cannot read the texture {file}: {error.strerror}. "
            "Use File > External Data > Find Missing Files, or take it out of its material."
        ) from error


@contextmanager
def export_scene(context: Context) -> Iterator[ExportScene]:
    """Switch to an empty scene with the user's frames, then remove all that was made in it."""
    disown_context()
    window, home, layer = context.window, context.scene, context.view_layer
    before = _blocks()
    temporary = ExportScene(bpy.data.scenes.new("Export"), before)
    try:
        scene = window.scene = temporary.scene
        scene.render.fps, scene.render.fps_base = home.render.fps, home.render.fps_base
        scene.frame_end, scene.frame_start = home.frame_end, home.frame_start
        scene.frame_current = home.frame_current
        yield temporary
    except RuntimeError as error:  # how Blender's operators fail
        raise BodycastError(f"Blender's export failed: {last_words(str(error))}") from error
    finally:
        temporary.pictures_back.close()
        window.scene, window.view_layer = home, layer
        disown_context()
        bpy.data.batch_remove(_blocks() - before)
        temporary.names_back.close()
        update_covers(layer.objects)


def _blocks() -> set[ID]:
    return {block for kind in _KINDS for block in getattr(bpy.data, kind)}
