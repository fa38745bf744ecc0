"""Images and Principled materials."""

import bpy
from bpy.types import Image, Material, Node

from bodycast_core.records.avatar import SHEEN_ROUGHNESS, Part

from .axes import metres_per_unit
from .compat import node_tree

CLAY = (0.55, 0.5, 0.46)
_MOST_CARDS = 32  # that a ray crosses, at the hair's outline
_SKIN_RADII = (1.0, 0.37, 0.19)  # how far red, green and blue light travel in skin
_SKIN_METRES = 0.004  # the red's


def packed_image(name: str, encoded: bytes, suffix: str) -> Image:
    """An image held inside the .blend, from the bytes of a ".png" or ".jpg" file."""
    image = bpy.data.images.new(name, 1, 1)
    image.pack(data=encoded, data_len=len(encoded))
    image.source = "FILE"
    image.filepath_raw = f"//textures/{bpy.path.clean_name(image.name)}{suffix}"  # to unpack to
    return image


def build_material(
    name: str,
    color: tuple[float, float, float] = CLAY,
    texture: Image | None = None,
    roughness: float = 0.7,
    specular: float = 0.25,
) -> Material:
    """A Principled material of one linear colour, or of an sRGB texture."""
    material = bpy.data.materials.new(name)
    material.diffuse_color = (*color, 1)
    material.roughness = roughness
    shader = principled_node(material)
    shader.inputs["Base Color"].default_value = (*color, 1)
    shader.inputs["Roughness"].default_value = roughness
    shader.inputs["Specular IOR Level"].default_value = specular
    if texture is not None:
        tree = node_tree(material)
        node = tree.nodes.new("ShaderNodeTexImage")
        node.image = texture
        node.location = (shader.location.x - 320, shader.location.y)
        tree.links.new(node.outputs["Color"], shader.inputs["Base Color"])
        tree.nodes.active = node  # the one that solid shading shows
    return material


def build_part_material(name: str, part: Part, textures: dict[str, Image]) -> Material:
    """Build an avatar part's material, from textures that are named as in `Avatar.maps`."""
    material = build_material(name, CLAY, textures["albedo"], part.roughness, part.specular)
    textures["albedo"].alpha_mode = "CHANNEL_PACKED"  # colours stay as they are under any alpha
    if "normals" in textures:
        add_normal_map(material, textures["normals"])
    if "roughness" in textures:
        add_roughness_map(material, textures["roughness"])
    if part.sheen:
        add_sheen(material, part.sheen, SHEEN_ROUGHNESS)
    if part.subsurface:
        _add_subsurface(material, part.subsurface)
    if part.cards:
        _add_alpha(material)
    return material


def add_normal_map(material: Material, normals: Image) -> None:
    """Tilt a Principled material's shading by a tangent-space normal map."""
    tree, shader = node_tree(material), principled_node(material)
    shown = tree.nodes.active
    texture = _data_texture(material, normals, (-520, -320))
    tilt = tree.nodes.new("ShaderNodeNormalMap")
    tilt.location = (shader.location.x - 220, shader.location.y - 320)
    tree.links.new(texture.outputs["Color"], tilt.inputs["Color"])
    tree.links.new(tilt.outputs["Normal"], shader.inputs["Normal"])
    tree.nodes.active = shown


def add_roughness_map(material: Material, roughness: Image) -> None:
    tree, shader = node_tree(material), principled_node(material)
    shown = tree.nodes.active
    texture = _data_texture(material, roughness, (-820, -120))
    tree.links.new(texture.outputs["Color"], shader.inputs["Roughness"])
    tree.nodes.active = shown


def add_sheen(material: Material, strength: float, roughness: float) -> None:
    """The strength goes into the tint, since glTF's sheen has a colour but no weight."""
    inputs = principled_node(material).inputs
    inputs["Sheen Weight"].default_value = 1
    inputs["Sheen Tint"].default_value = (strength, strength, strength, 1)
    inputs["Sheen Roughness"].default_value = roughness


def _add_subsurface(material: Material, weight: float) -> None:
    """Random walks need a closed mesh, and the body is open wherever clothes hide it."""
    shader = principled_node(material)
    shader.subsurface_method = "BURLEY"
    shader.inputs["Subsurface Weight"].default_value = weight
    shader.inputs["Subsurface Radius"].default_value = _SKIN_RADII
    scale = _SKIN_METRES / metres_per_unit(bpy.context)
    shader.inputs["Subsurface Scale"].default_value = scale


def _add_alpha(material: Material) -> None:
    """Link the texture's alpha with no node between, which is all that FBX can store."""
    shader = principled_node(material)
    texture = shader.inputs["Base Color"].links[0].from_node
    node_tree(material).links.new(texture.outputs["Alpha"], shader.inputs["Alpha"])
    material.surface_render_method = "DITHERED"  # overlapping cards need no sorting
    # Cycles draws black where a ray has crossed too many cards, and its default is 8.
    if cycles := getattr(bpy.context.scene, "cycles", None):  # its add-on may be off
        cycles.transparent_max_bounces = max(cycles.transparent_max_bounces, _MOST_CARDS)


def _data_texture(material: Material, image: Image, offset: tuple[int, int]) -> Node:
    """Add a node for an image that holds no colours, at an offset from the shader."""
    image.colorspace_settings.is_data = True
    texture, (x, y) = (
        node_tree(material).nodes.new("ShaderNodeTexImage"),
        principled_node(material).location,
    )
    texture.image, texture.location = image, (x + offset[0], y + offset[1])
    return texture


def principled_node(material: Material) -> Node:
    """Found by type, because its name follows the user's language."""
    return next(node for node in node_tree(material).nodes if node.type == "BSDF_PRINCIPLED")
