"""Images from arrays, and materials with holes."""

import bpy
import numpy as np
from bpy.types import Image, Material

from bodycast_core.arrays import Array

from .compat import node_tree
from .materials import principled_node


def build_image(name: str, pixels: Array) -> Image:
    """Make an image of (H, W, 3 or 4) pixels, top row first: uint8 sRGB, or linear floats.

    It lives in memory only, until it is packed.
    """
    height, width, channels = pixels.shape
    linear = pixels.dtype != np.uint8
    image = bpy.data.images.new(name, width, height, alpha=channels == 4, float_buffer=linear)
    if channels == 4:
        image.alpha_mode = "CHANNEL_PACKED"  # colours stay as they are under any alpha
    rgba = np.ones((height, width, 4), np.float32)
    for channel in range(channels):
        rgba[..., channel] = pixels[::-1, :, channel] / np.float32(1 if linear else 255)
    image.pixels.foreach_set(rgba.ravel())
    return image


def cut_out(material: Material) -> None:
    """Remove a textured material's surface wherever the texture's alpha is under one half."""
    tree, shader = node_tree(material), principled_node(material)
    texture = shader.inputs["Base Color"].links[0].from_node
    threshold = tree.nodes.new("ShaderNodeMath")
    threshold.operation = "GREATER_THAN"
    threshold.inputs[1].default_value = 0.5
    tree.links.new(texture.outputs["Alpha"], threshold.inputs[0])
    tree.links.new(threshold.outputs[0], shader.inputs["Alpha"])
