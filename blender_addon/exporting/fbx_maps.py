"""The texture maps as engines read them from an FBX. The materials must be the export's copies."""

from pathlib import Path

import numpy as np
from bpy.types import Image, NodeLink

from bodycast_core.export.presets import TEXTURE_FOLDER, clean_name
from bodycast_core.process.staging import side_file

from ..scene.bodies import ROLE
from ..scene.texels import pixels_of
from .export_scene import ExportScene, encoded, image_of, picture_nodes


def separate_opacity(temporary: ExportScene) -> None:
    """Give an alpha a picture of its own, in all four channels: some readers take its colour."""
    opacities: dict[Image, Image] = {}
    for link in _links(temporary, "Alpha", "BSDF_PRINCIPLED", "Alpha"):
        image, tree = link.from_node.image, link.id_data
        if image not in opacities:
            opacities[image] = image_of(pixels_of(image)[..., [3] * 4], is_data=True)
            opacities[image][ROLE] = "opacity"
        node = tree.nodes.new("ShaderNodeTexImage")
        node.image = opacities[image]
        tree.links.new(node.outputs["Alpha"], link.to_socket)


def flip_green(temporary: ExportScene) -> None:
    """Make the normal maps' green point down."""
    flipped: dict[Image, Image] = {}
    for node in {link.from_node for link in _links(temporary, "Color", "NORMAL_MAP", "Color")}:
        if node.image not in flipped:
            pixels = pixels_of(node.image)
            pixels[..., 1] = 1 - pixels[..., 1]
            flipped[node.image] = image_of(pixels, node.image.is_float, is_data=True)
        node.image = flipped[node.image]


def write_smoothness(temporary: ExportScene, path: Path) -> None:
    """Write each roughness map as Unity's metallic map: black, with smoothness as its alpha."""
    links = _links(temporary, "Color", "BSDF_PRINCIPLED", "Roughness")
    for image in dict.fromkeys(link.from_node.image for link in links):
        pixels = (1 - pixels_of(image)[..., :1]) * np.array([0, 0, 0, 1], np.float32)
        content, suffix = encoded(image_of(pixels))
        name = f"{clean_name(path.stem)}_metallic_smoothness{suffix}"
        side_file(path, name, content, TEXTURE_FOLDER)


def _links(temporary: ExportScene, output: str, node_type: str, socket: str) -> list[NodeLink]:
    """Find where a picture's output goes straight into this input of a type of node."""
    nodes = picture_nodes(temporary.scene.objects)
    links = (link for node in nodes for link in node.outputs[output].links)
    return [k for k in links if (k.to_node.type, k.to_socket.identifier) == (node_type, socket)]
