"""Everything that differs between Blender 4.2 and 5.x."""

import bpy
from bpy.types import Material, NodeTree, World


def node_tree(owner: Material | World) -> NodeTree:
    """The shader nodes of a material or world. Before 5.0 they have to be switched on."""
    if bpy.app.version < (5, 0):
        owner.use_nodes = True
    return owner.node_tree
