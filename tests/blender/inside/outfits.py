"""What the tests of a layered avatar share."""

import bpy
import numpy as np
from addon import INPUTS, evaluated_vertices, module, read_result
from mathutils.kdtree import KDTree

meshes, texels = module("scene.meshes"), module("scene.texels")
SOLE_METRES = 0.04


def open_layered(name="layered.npz"):
    """Gives the avatar, its armature, and its meshes by their parts' names."""
    bpy.ops.ed.undo_push()
    bpy.ops.bodycast.open_result("EXEC_DEFAULT", True, filepath=str(INPUTS / name))
    rig = bpy.context.active_object
    return read_result(INPUTS / name).avatar, rig, parts_of(rig)


def parts_of(rig):
    own = module("person.parts").parts_of(rig)
    return {role.removeprefix("worn "): mesh for role, mesh in own.items() if mesh.type == "MESH"}


def drawn_triangles(*objects):
    graph = bpy.context.evaluated_depsgraph_get()
    return sum(len(each.evaluated_get(graph).data.loop_triangles) for each in objects)


def drawn_vertices(*objects):
    return np.vstack([evaluated_vertices(each) for each in objects])


def distances(points, others):
    tree = KDTree(len(others))
    for index, point in enumerate(others):
        tree.insert(point, index)
    tree.balance()
    return np.array([tree.find(point)[2] for point in points])


def albedo_of(mesh):
    return module("person.parts").textures_of(mesh)["albedo"]


def corner_colours(mesh):
    pixels = texels.read_texels(albedo_of(mesh))
    return pixels[texels.places_at(texels.corner_uvs(mesh.data), pixels.shape)][:, :3].astype(int)


def select(active, *others):
    for each in bpy.context.view_layer.objects:
        each.select_set(each in (active, *others))
    bpy.context.view_layer.objects.active = active
