"""The rest pose stands on the floor, so that an artist can edit the mesh and add clothes."""

import bpy
import numpy as np
import pytest
from addon import evaluated_vertices, import_file, module
from mathutils import Matrix


def lowest_at_rest(rig, mesh):
    rig.data.pose_position = "REST"
    lowest = evaluated_vertices(mesh)[:, 1].min()
    rig.data.pose_position = "POSE"
    return lowest


def add_boot(rig, floor=0.0):
    """A box round the left foot of a rest pose whose soles are at this level."""
    x, y, _ = rig.data.bones["left_ankle"].head_local
    corners = np.indices((2, 2, 2)).reshape(3, -1).T * 0.1 + (x - 0.05, y - 0.05, floor)
    boot = bpy.data.objects.new("boot", bpy.data.meshes.new("boot"))
    boot.data.from_pydata(corners.tolist(), [], [(0, 1, 3, 2), (4, 6, 7, 5)])
    bpy.context.scene.collection.objects.link(boot)
    boot.vertex_groups.new(name="left_ankle").add(range(8), 1, "REPLACE")
    boot.parent = boot.modifiers.new("Armature", "ARMATURE").object = rig
    return boot


def is_worn(boot, rig):
    middle = module("scene.axes").to_blender(evaluated_vertices(boot).mean(0))
    ankle = rig.matrix_world @ rig.pose.bones["left_ankle"].head
    return np.linalg.norm(middle - ankle) < 0.06


@pytest.mark.parametrize(("name", "unit"), [("avatar.npz", 0.01), ("correctives.npz", 1)])
def test_the_rest_pose_stands_on_the_floor_in_any_shape(name, unit):
    bpy.context.scene.unit_settings.scale_length = unit
    _, rig, mesh = import_file(name)
    bpy.ops.bodycast.use_correctives(enable=False)  # these are noise
    assert abs(lowest_at_rest(rig, mesh)) * unit < 0.001
    in_edit_mode = [point.co.z for point in mesh.data.shape_keys.reference_key.points]
    assert abs(min(in_edit_mode)) * unit < 0.003
    rng = np.random.default_rng(0)
    for height in rng.uniform(1.5, 2, 4):
        sizes = {"height": height, "inseam": height * rng.uniform(0.44, 0.48)}
        bpy.ops.bodycast.reshape(**{name: metres / unit for name, metres in sizes.items()})
        assert abs(lowest_at_rest(rig, mesh)) * unit < 0.003
    mesh.data.shape_keys.key_blocks["Shape000"].value += 1.5
    assert abs(lowest_at_rest(rig, mesh)) * unit < 0.003
    module("reshape.panel").follow_sliders()
    for bone in rig.pose.bones:
        bone.matrix_basis = Matrix()
    assert abs(evaluated_vertices(mesh)[:, 1].min()) * unit < 0.005


def test_a_boot_that_is_made_on_the_floor_stays_on_the_foot():
    _, rig, _ = import_file("avatar.npz")
    boot = add_boot(rig)
    assert is_worn(boot, rig)
    bpy.ops.bodycast.reshape(height=1.95, inseam=0.95)
    assert is_worn(boot, rig)
