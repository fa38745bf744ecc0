"""Run with GLB files: saves beside each what Blender's importer makes of it."""

import sys

import bpy
import numpy as np

for path in sys.argv[1:]:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=path)
    (rig,) = (item for item in bpy.data.objects if item.type == "ARMATURE")
    (body,) = rig.children
    mesh = body.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    np.savez(
        f"{path}.npz",
        corners=[body.matrix_world @ mesh.vertices[loop.vertex_index].co for loop in mesh.loops],
        bound=[body.matrix_world @ vertex.co for vertex in body.data.vertices],
        uv=[corner.uv for corner in mesh.uv_layers[0].data],
        bones=[bone.name for bone in rig.pose.bones],
        heads=[rig.matrix_world @ bone.head for bone in rig.pose.bones],
        keys=[key.name for key in body.data.shape_keys.key_blocks[1:]],
        images=[image.size[0] for image in bpy.data.images],
    )
