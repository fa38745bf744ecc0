"""What a new user sees: the panels' order, a face without bones, and controls that fit."""

import bpy
import numpy as np
from addon import PACKAGE, import_file, module
from mathutils import Matrix, Vector
from recorder import drawn
from test_pins import edit


def test_the_panels_follow_the_work_and_only_export_starts_open():
    ours = (each for each in bpy.types.Panel.__subclasses__() if PACKAGE in each.__module__)
    steps = [each for each in ours if getattr(each, "bl_parent_id", "") == "BODYCAST_PT_avatar"]
    labels = [each.bl_label for each in sorted(steps, key=lambda each: each.bl_order)]
    wanted = ["Correct the Fit", "Outfit", "Animate", "Match the Photo", "Export"]
    assert [label for label in labels if label in wanted] == wanted
    opened = {each.bl_label for each in steps if not getattr(each, "bl_options", ())}
    assert opened & {*wanted} == {"Export"}
    panels = module("create.panel")
    assert "completion" not in drawn(panels.BODYCAST_PT_main)
    assert "completion" in drawn(panels.BODYCAST_PT_research)


def test_bones_show_while_they_are_posed_or_once_they_are_asked_for():
    _, rig, _ = import_file("avatar.npz")

    def shown_in(mode):
        bpy.ops.object.mode_set(mode=mode)
        module("person.bones").follow_mode()  # as the window's event loop has it called
        assert rig.show_in_front == rig.data.collections["Face"].is_visible
        return rig.show_in_front

    assert [shown_in(mode) for mode in ("OBJECT", "POSE", "OBJECT")] == [False, True, False]
    edit("show_bones")
    assert all(shown_in(mode) for mode in ("OBJECT", "POSE", "OBJECT"))


def test_the_hips_control_lies_just_round_the_hips_at_any_size():
    _, rig, mesh = import_file("avatar.npz")
    edit("add_controls")
    controls = module("person.rigify").controls_of(rig)

    def ease():
        bone = controls.pose.bones["hips"]
        scale = Vector(bone.custom_shape_scale_xyz) * bone.bone.length
        matrix = Matrix.LocRotScale(bone.custom_shape_translation, None, scale)
        matrix = bone.custom_shape_transform.bone.matrix_local @ matrix
        ring = np.array([matrix @ each.co for each in bone.custom_shape.data.vertices])
        skin = module("person.outfit").rest_vertices(mesh)
        level = abs(skin[:, 1] - rig.data.bones["pelvis"].head_local.z) < 0.02
        return np.ptp(ring[:, 0]) / np.ptp(skin[level & (abs(skin[:, 0]) < 0.3), 0])

    assert 1 < ease() < 1.4
    edit("reshape", hips=module("person.shape").PersonShape(rig).measurements.hips + 0.25)
    assert 1 < ease() < 1.4
