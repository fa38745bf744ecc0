"""A layered avatar in the scene: its parts, and what the Outfit panel does with them."""

import bpy
import numpy as np
import pytest
from addon import INPUTS, module, wait_until
from outfits import (
    SOLE_METRES,
    corner_colours,
    distances,
    drawn_triangles,
    drawn_vertices,
    meshes,
    open_layered,
    parts_of,
    select,
)
from recorder import drawn
from standing import assert_stands
from test_exporting import IMPORTERS
from test_pins import edit

from bodycast_core.options import ExportOptions

PANEL = module("wardrobe.panel").BODYCAST_PT_outfit


@pytest.mark.parametrize("name", ["layered.npz", "layered smplx.npz"])
def test_each_part_is_an_object_that_matches_the_backends(name):
    avatar, _, parts = open_layered(name)
    assert list(parts) == ["body", "shoes", "skirt", "top"]
    for part in avatar.parts:
        mesh = parts[part.name]
        for mask in module("person.outfit").covers_of(mesh).values():
            mask.show_viewport = False
        expected = avatar.body.vertices[np.unique(avatar.model.faces[part.faces])]
        assert abs(drawn_vertices(mesh) - expected).max() < 1e-4
    assert len({mesh.active_material for mesh in parts.values()}) == 4
    skirt = parts["skirt"].data
    assert {len(face.vertices) for face in skirt.polygons} == {4}
    assert sum(edge.use_seam for edge in skirt.edges) == 11  # down the one cut of its 12 rings


def test_covered_faces_come_back_however_a_garment_is_taken_off():
    avatar, _, parts = open_layered()
    body, (whole, top, skirt, _) = parts["body"], avatar.parts
    covered = drawn_triangles(body)
    assert len(avatar.shown_faces(whole)) <= covered < 1.02 * len(avatar.shown_faces(whole))
    edit("hide_part", part="top")
    without_top = drawn_triangles(body)
    assert without_top - covered == pytest.approx(len(top.hides), rel=0.1)
    assert not body.modifiers["Under top"].show_render
    edit("hide_part", part="top", hide=False)
    for take_off in (
        parts["top"].hide_set,
        lambda off: setattr(parts["top"], "hide_viewport", off),
    ):
        for is_off in (True, False):
            take_off(is_off)
            bpy.context.view_layer.update()
            assert drawn_triangles(body) == (without_top if is_off else covered)
    parts["top"].hide_render = True
    bpy.context.view_layer.update()
    assert not body.modifiers["Under top"].show_render and drawn_triangles(body) == covered
    select(parts["skirt"])
    bpy.ops.object.delete()
    assert drawn_triangles(body) - covered == pytest.approx(len(skirt.hides), rel=0.2)
    select(body)
    for name in ("top", "shoes"):
        edit("remove_part", part=name)
    assert drawn_triangles(body) == len(whole.faces)
    with pytest.raises(RuntimeError, match="has no part 'hat'"):
        edit("remove_part", part="hat")


@pytest.mark.parametrize("has_controls", [False, True])
def test_the_person_stands_on_their_soles_and_without_them_on_their_feet(has_controls):
    _, _, parts = open_layered()
    if has_controls:
        edit("add_controls")

    def lowest():
        return drawn_vertices(*(m for m in parts.values() if not m.hide_render))[:, 1].min()

    edit("pose", pose="A")
    assert abs(lowest()) < 0.003
    height = drawn_vertices(parts["body"])[:, 1].max()
    for is_off in (True, False, True):
        edit("hide_part", part="shoes", hide=is_off)
        assert abs(lowest()) < 0.005
    assert height - drawn_vertices(parts["body"])[:, 1].max() > SOLE_METRES - 0.005
    edit("pose", pose="T")
    assert abs(lowest()) < 0.003


def test_garments_follow_a_reshape():
    _, _, parts = open_layered()
    parts["body"].modifiers["Under top"].show_viewport = False
    before = drawn_vertices(parts["top"])
    edit("reshape", height=1.9, waist=1.0)
    top = drawn_vertices(parts["top"])
    assert abs(top - before).max() > 0.05
    assert distances(top, drawn_vertices(parts["body"])).max() < 0.015


@pytest.mark.parametrize(
    ("suffixes", "options"),
    [(IMPORTERS, {}), ((".fbx", ".glb"), {"game": True})],
    ids=["plain", "game"],
)
def test_an_export_has_no_covered_face_and_no_hole(suffixes, options, tmp_path):
    _, _, parts = open_layered()
    edit("pose", pose="A")
    edit("hide_part", part="top")
    worn = [parts[name] for name in ("body", "skirt", "shoes")]
    count, height = drawn_triangles(*worn), np.ptp(drawn_vertices(*worn)[:, 1])
    parts["top"].hide_set(False)  # what renders is exported, whatever the view shows
    parts["skirt"].hide_set(True)
    bpy.context.view_layer.update()
    in_view = drawn_triangles(parts["body"])
    for suffix in suffixes:
        bpy.ops.bodycast.export(filepath=str(tmp_path / f"a{suffix}"), **options)
        assert drawn_triangles(parts["body"]) == in_view
    for suffix in suffixes:
        found = imported(tmp_path / f"a{suffix}")
        assert drawn_triangles(*found) == count, suffix
        assert len(found) == (1 if suffix == ".ply" else 3)
        assert_stands(drawn_vertices(*found), height, suffix)


def imported(path):
    bpy.ops.wm.read_homefile(use_empty=True)
    IMPORTERS[path.suffix](filepath=str(path))
    return [each for each in bpy.data.objects if each.type == "MESH" and each.visible_get()]


def test_a_light_export_keeps_its_parts_on_one_baked_normal_map(tmp_path):
    open_layered()
    bpy.ops.bodycast.export(filepath=str(tmp_path / "a.glb"), triangles="5000")
    found = imported(tmp_path / "a.glb")
    assert len(found) == 4 and 4500 < drawn_triangles(*found) <= 5000
    assert sorted(image.size[0] for image in bpy.data.images) == [64, 256, 1024]


def test_recolouring_keeps_the_stripes_and_the_other_parts_and_can_be_undone():
    _, _, parts = open_layered()
    before = {name: corner_colours(mesh) for name, mesh in parts.items()}
    edit("recolour_part", part="top", colour=(0.2, 0.4, 0.8))
    is_stripe = (before["top"] == 255).all(1)
    after = corner_colours(parts["top"])
    assert is_stripe.any() and (after[is_stripe] == 255).all()
    assert (after[~is_stripe] == (51, 102, 204)).all()
    for name in ("body", "skirt", "shoes"):
        assert (corner_colours(parts[name]) == before[name]).all()
    bpy.ops.ed.undo()
    assert (corner_colours(parts_of(bpy.context.active_object)["top"]) == before["top"]).all()


def add_belt(rig):
    """A ring round the waist as it is posed, with a transform of its own."""
    bone = rig.pose.bones["spine1"]
    bpy.ops.mesh.primitive_torus_add(major_radius=0.08, minor_radius=0.005)
    belt = bpy.context.active_object
    belt.location, belt.scale = rig.matrix_world @ bone.head, (2, 1.8, 3)
    belt.rotation_euler.z = 0.3
    select(rig, belt)
    return belt


def test_a_users_mesh_is_skinned_where_it_is_and_follows_poses_and_sizes():
    _, rig, _ = open_layered()
    rig.location.x, rig.rotation_euler.z = 2, 1
    bpy.context.view_layer.update()
    belt = add_belt(rig)
    placed = drawn_vertices(belt)
    edit("dress")
    assert abs(drawn_vertices(belt) - placed).max() < 1e-4 and "Torus" in drawn(PANEL)
    edit("pose", pose="T")
    edit("reshape", height=1.7)
    before, girth = drawn_vertices(belt), rig.bodycast_sizes.waist
    edit("reshape", height=1.95, waist=girth + 0.25)
    points = drawn_vertices(belt)
    radii = [np.linalg.norm(each - each.mean(0), axis=1).mean() for each in (before, points)]
    waist = module("scene.axes").from_blender(rig.matrix_world @ rig.pose.bones["spine1"].head)
    assert np.linalg.norm(points.mean(0) - waist) < 0.07
    assert 2 * np.pi * (radii[1] - radii[0]) == pytest.approx(0.25, abs=0.07)
    assert not bpy.ops.bodycast.dress.poll()


def test_a_garment_moves_to_another_person():
    _, first, worn = open_layered()
    _, second, others = open_layered("layered other.npz")
    edit("reshape", height=1.95, waist=1.1)
    whole = drawn_triangles(worn["body"])
    select(second, worn["top"])
    edit("dress")
    assert worn["top"].find_armature() == second and others["top"].hide_render
    assert drawn_triangles(worn["body"]) > whole == drawn_triangles(others["body"])
    for waist in (1.1, 0.9):
        edit("reshape", waist=waist)
        others["top"].hide_set(False)
        assert abs(drawn_vertices(worn["top"]) - drawn_vertices(others["top"])).max() < 0.01
    _, third, _ = open_layered("layered smplx.npz")
    select(third, worn["skirt"])
    with pytest.raises(RuntimeError, match="different body meshes"):
        edit("dress")
    assert worn["skirt"].parent == first


def test_a_moved_jacket_hides_the_top_under_it():
    _, _, worn = open_layered()
    _, rig, others = open_layered("layered other.npz")
    worn["top"][module("person.outfit").WORN]["label"] = "outerwear"
    whole = drawn_triangles(others["top"])
    select(rig, worn["top"])
    edit("dress")
    assert not others["top"].hide_render and 0 < drawn_triangles(others["top"]) < whole / 2
    edit("remove_part", part=worn["top"].name)
    assert drawn_triangles(others["top"]) == whole


def test_a_cloth_skirt_swings_keeps_its_length_and_stays_on_the_waist():
    _, _, parts = open_layered()
    skirt, body, scene = parts["skirt"], parts["body"], bpy.context.scene
    edit("load_motion", filepath=str(INPUTS / "walk.npz"))
    scene.frame_set(12)
    skinned, covered = drawn_vertices(skirt), drawn_triangles(body)
    scene.frame_set(scene.frame_start)
    edges = meshes.edge_vertices(skirt.data)

    def length(points):
        return np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1).sum()

    first = length(drawn_vertices(skirt))
    edit("make_cloth", part="skirt")
    assert [each.type for each in body.modifiers][:2] == ["ARMATURE", "COLLISION"]
    assert drawn_triangles(body) > covered
    for frame in range(scene.frame_start, 13):
        scene.frame_set(frame)
    swung = drawn_vertices(skirt)
    moves = np.linalg.norm(swung - skinned, axis=1)
    assert moves[:32].max() < 1e-3 and 0.03 < moves[-32:].mean() < 0.25
    assert length(swung) == pytest.approx(first, rel=0.03)
    edit("make_cloth", part="skirt", enable=False)
    assert drawn_triangles(body) == covered and abs(drawn_vertices(skirt) - skinned).max() < 1e-5
    with pytest.raises(RuntimeError, match="for a skirt"):
        edit("make_cloth", part="shoes")


def test_background_exports_of_a_walk_stand_on_the_soles_and_alembic_has_the_cloth(tmp_path):
    _, rig, parts = open_layered()
    scene, runner = bpy.context.scene, module("jobs.runner")
    scene.frame_start = 0
    edit("pose", pose="A")
    height = np.ptp(drawn_vertices(*parts.values())[:, 1])
    edit("load_motion", filepath=str(INPUTS / "walk.npz"))
    scene.frame_end = 8
    edit("hide_part", part="top")
    edit("make_cloth", part="skirt")
    for frame in range(9):
        scene.frame_set(frame)
    swung, count = drawn_vertices(parts["skirt"]), drawn_triangles(parts["body"])
    for name, game in (("a.abc", False), ("a.fbx", True)):
        options = ExportOptions(game=game)
        module("exporting.background").start_export(rig, tmp_path / name, options)
    exports = [target for target, job in runner.jobs.items() if job.topic == "person/export"]
    wait_until(lambda: not any(map(runner.running, exports)), runner.poll)
    for target in exports:
        runner.cancel(target)
    for name in ("a.fbx", "a.abc"):
        found = sorted(imported(tmp_path / name), key=lambda each: each.name)
        bpy.context.scene.frame_set(8)
        assert_stands(drawn_vertices(*found), height, name, walks=True)
        assert (drawn_triangles(found[0]) == count) == (name == "a.abc")  # which bares the legs
    assert abs(drawn_vertices(found[2]) - swung).max() < 0.005


def test_the_panel_lists_the_parts_with_their_buttons():
    open_layered()
    shown = drawn(PANEL)
    assert all(word in shown for word in ("Top", "Skirt", "Shoes: heel", "bodycast.dress"))
    assert shown.count("recolour_part") == 3 and shown.count("make_cloth") == 1
    assert "Beanie" in drawn(module("wardrobe.panel").BODYCAST_MT_add_part)
