"""The buttons that work in slices give what a script gets, and cope with a user who works on."""

import bpy
import numpy as np
import pytest
from addon import INPUTS, evaluated_vertices, module, wait_until
from outfits import albedo_of, open_layered, parts_of, select
from recorder import drawn
from test_controls import filmed, off_mm, walking_person
from test_lighting import open_person, own_lighting, state
from test_pins import edit, record

runner, edits, texels = module("jobs.runner"), module("jobs.edits"), module("scene.texels")
rig_jobs, rigify = module("animation.rig_jobs"), module("person.rigify")
changes, fingerprints = module("wardrobe.changes"), module("pins.fingerprints")
recolouring = module("person.recolouring").recolouring
cloth_of = module("person.cloth").cloth_of
BLUE, GREEN = (0.2, 0.4, 0.8), (0.1, 0.7, 0.2)
KINDS = ("objects", "collections", "armatures", "meshes", "texts", "actions", "libraries")


def start(work, target="edit"):
    edits.start("person/outfit", target, work, "Edit")
    return runner.jobs[target]


def errors():
    """Let every edit end, and give what went wrong."""
    jobs = {name: job for name, job in runner.jobs.items() if job.topic.startswith("person")}
    wait_until(lambda: not any(map(runner.running, jobs)), runner.poll)
    for name in jobs:
        runner.cancel(name)
    return " ".join(notice.text for job in jobs.values() for notice in job.outcome)


def names():
    return {kind: sorted(getattr(bpy.data, kind).keys()) for kind in KINDS}


def atlas():
    return texels.read_texels(albedo_of(parts_of(record().rig)["top"]))


@pytest.mark.parametrize("shape", [(1, 1, 3), (700, 501, 3), (700, 501, 4)])
def test_blender_reads_our_png_back_exactly(shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    read = texels.decode_texels(b"".join(module("scene.png").png_pieces(noise)))
    assert (read[..., : shape[2]] == noise).all()


def test_two_recolourings_and_a_stroke_of_paint_at_once_all_hold_and_can_be_undone():
    _, _, parts = open_layered()
    before, images = atlas(), bpy.data.images.keys()
    edit("recolour_part", part="top", colour=BLUE)
    edit("recolour_part", part="skirt", colour=GREEN)
    expected = atlas()
    assert bpy.data.images.keys() == images
    bpy.ops.ed.undo()
    bpy.ops.ed.undo()

    parts = parts_of(record().rig)
    start(recolouring(parts["top"], BLUE))
    start(recolouring(parts["skirt"], GREEN), "other")
    assert "Edit" in drawn(module("wardrobe.panel").BODYCAST_PT_outfit)
    assert not errors() and (atlas() == expected).all()
    bpy.ops.ed.undo()
    bpy.ops.ed.undo()
    assert (atlas() == before).all()

    top = parts_of(record().rig)["top"]
    job = start(recolouring(top, BLUE))
    for _ in range(4):
        job.advance()
    albedo_of(top).pixels[:4] = 1, 0, 1, 1
    assert not errors() and tuple(atlas()[0, 0]) == (255, 0, 255, 255)


def test_a_part_that_is_deleted_meanwhile_is_an_error():
    _, _, parts = open_layered()
    before = atlas()
    start(recolouring(parts["skirt"], BLUE))
    bpy.data.objects.remove(parts["skirt"])
    assert "no longer in the scene" in errors() and (atlas() == before).all()


def test_cloth_and_removal_leave_meshes_as_built_and_edited_ones_edited():
    _, _, parts = open_layered()
    parts["skirt"].data.vertices[0].co.x += 0.1
    start(changes.switching_cloth(parts["skirt"], True))
    assert not errors() and cloth_of(parts["skirt"])
    start(changes.removing(parts["top"]))
    assert not errors() and "Under top" not in parts["body"].modifiers
    assert fingerprints.is_as_built(parts["body"]) and not fingerprints.is_as_built(parts["skirt"])
    bpy.ops.ed.undo()
    bpy.ops.ed.undo()
    parts = parts_of(record().rig)
    assert "top" in parts and not cloth_of(parts["skirt"])


def test_cloth_gives_way_to_edit_mode():
    _, _, parts = open_layered()
    start(changes.switching_cloth(parts["skirt"], True)).advance()
    select(parts["skirt"])
    bpy.ops.object.mode_set(mode="EDIT")
    assert "Nothing was changed" in errors() and not cloth_of(parts["skirt"])
    bpy.ops.object.mode_set(mode="OBJECT")


def test_a_child_matches_the_photo_as_a_script_does():
    def matched():
        scene, setting = bpy.context.scene, module("lighting.setting")
        sun = next(each for each in setting.added_objects(scene) if each.type == "LIGHT")
        plate = setting.backdrop_node(scene.world).image
        assert plate[setting.MATCHED] == module("pins.photo").digest(plate)
        return state(), sun.rotation_euler[:], sun.data.energy, plate.packed_file.data

    own_lighting()
    open_person()
    edit("match_photo")
    expected = matched()
    edit("restore_lighting")
    start(module("lighting.matching").matching_in_child(record().rig))
    assert not errors() and matched() == expected
    edit("restore_lighting")
    before = state()
    job = start(module("lighting.matching").matching_in_child(record().rig))
    wait_until(lambda: job.status.can_cancel, job.advance)
    edit("forget_photo")
    assert "with the photo in it" in errors() and state()[2:] == before[2:]


def described(rig):
    controls = rigify.controls_of(rig)
    bones = controls.pose.bones
    shapes = [(bone.name, bone.custom_shape and bone.custom_shape.name) for bone in bones]
    shown = [(each.name, each.visible_get()) for each in bpy.data.objects]
    numbers = [[*np.ravel(bone.matrix), *bone.custom_shape_scale_xyz] for bone in bones]
    return (names(), shapes, shown, bpy.context.active_object.name), np.array(numbers)


def test_a_child_makes_and_refits_the_control_rig_that_a_script_gets():
    def widen(rig):
        rig.bodycast_sizes.height += 0.2
        assert module("person.shape").PersonShape(rig).controls_lag

    _, rig, _ = open_layered()
    edit("add_controls")
    expected = [described(rig)]
    widen(rig)
    edit("reshape")
    expected.append(described(rig))

    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.preferences.addon_disable(module="rigify")
    _, rig, parts = open_layered()
    before = names()
    rig_jobs.start_adding(rig)
    assert not errors()
    found = [described(rig)]
    assert hasattr(bpy.types, f"VIEW3D_PT_rig_ui_{rigify.controls_of(rig).data['rig_id']}")
    widen(rig)
    rig_jobs.start_refitting(rig)
    assert not errors()
    for (facts, numbers), (wanted, exact) in zip([*found, described(rig)], expected, strict=True):
        assert facts == wanted
        np.testing.assert_allclose(numbers, exact, atol=2e-4)
    shown = evaluated_vertices(parts["body"])
    rig_jobs.start_removing(rig)
    assert not errors() and names() == before and "rigify" not in bpy.context.preferences.addons
    np.testing.assert_allclose(evaluated_vertices(parts["body"]), shown, atol=1e-4)


def test_a_refit_in_a_child_keeps_keys_switches_and_props():
    rig, mesh, walk = walking_person()
    rig_jobs.start_adding(rig)
    assert not errors() and rigify.is_driven(rig) and off_mm(mesh, walk) < 10
    controls, cane = rigify.controls_of(rig), bpy.data.objects.new("cane", None)
    bpy.context.scene.collection.objects.link(cane)
    cane.parent, cane.parent_type, cane.parent_bone = controls, "BONE", "forearm_fk.L"
    controls.pose.bones["upper_arm_parent.L"]["IK_FK"] = 1.0
    rig.bodycast_sizes.waist += 0.03
    action, wider, before = controls.animation_data.action, filmed(mesh), names()
    rig_jobs.start_refitting(rig)
    assert "Refit Control Rig" in drawn(module("reshape.panel").BODYCAST_PT_reshape)
    assert not errors() and names() == before and rigify.is_driven(rig)
    controls = rigify.controls_of(rig)
    assert controls.animation_data.action == action and off_mm(mesh, wider) < 20
    assert controls.pose.bones["upper_arm_parent.L"]["IK_FK"] == 1
    assert (cane.parent, cane.parent_bone) == (controls, "forearm_fk.L")

    controls.constraints.new("COPY_LOCATION").target = bpy.data.objects.new("Cart", None)
    assert not module("person.rigify.generating").can_generate_elsewhere(rig)


def test_a_control_rig_is_dropped_if_the_joints_move_meanwhile():
    edit("open_result", filepath=str(INPUTS / "undetectable.npz"))
    before = names()
    rig_jobs.start_adding(rig := record().rig)
    rig.bodycast_sizes.height += 0.2
    assert "changed meanwhile" in errors() and names() == before


def test_a_refit_prints_no_broken_relations(capfd):
    _, rig, _ = open_layered()
    edit("add_controls")
    edit("reshape", waist=rig.bodycast_sizes.waist + 0.05)
    assert "Failed to add relation" not in capfd.readouterr().err


def test_an_edit_that_ends_at_once_is_an_undo_step_too():
    _, rig, _ = open_layered()
    edit("add_controls")
    rig_jobs.start_using(rig, False)
    assert not errors() and not rigify.is_driven(rig)
    bpy.ops.ed.undo()
    assert rigify.is_driven(record().rig)
