"""A rebuild keeps the user's work."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from addon import INPUTS, error_mm, import_file, module, read_result, session
from outfits import open_layered
from recorder import drawn
from test_pins import PANEL, RAISED, body, create, edit, evaluated_vertices, is_at, record
from test_rest_pose import add_boot, is_worn

principled_node = module("scene.materials").principled_node
MAGENTA = (1, 0, 1, 1)


def texels(part):
    image = principled_node(part.active_material).inputs["Base Color"].links[0].from_node.image
    pixels = np.empty((image.size[1], image.size[0], 4), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    return image, pixels


def corner_texels(part):
    image, pixels = texels(part)
    uv = np.array([corner.vector for corner in part.data.uv_layers[0].uv])
    columns, rows = (uv * image.size).astype(int).T
    return image, pixels, rows, columns


def painted_points(part):
    _, pixels, rows, columns = corner_texels(part)
    corners = np.array([loop.vertex_index for loop in part.data.loops])
    return np.unique(corners[(pixels[rows, columns] == MAGENTA).all(1)])


def paint_belly(part):
    """Gives the vertices under the paint, whose edge keeps a texel clear of each.

    A rebuild packs the atlas anew, and paint lands on the nearest texel of the new layout.
    """
    image, pixels, rows, columns = corner_texels(part)
    for mask in module("person.outfit").covers_of(part).values():
        mask.show_viewport = False
    corners = evaluated_vertices(part)[[loop.vertex_index for loop in part.data.loops]]
    at = np.linalg.norm(corners - (0.06, 1.1, 0.3), axis=1).argmin()
    is_painted = np.zeros(pixels.shape[:2], bool)
    is_painted[rows[at] - 15 : rows[at] + 15, columns[at] - 15 : columns[at] + 15] = True
    for row, column, is_inside in zip(rows, columns, is_painted[rows, columns], strict=True):
        is_painted[row - 1 : row + 2, column - 1 : column + 2] = is_inside
    pixels[is_painted] = MAGENTA
    image.pixels.foreach_set(pixels.ravel())
    return painted_points(part)


def meshes():
    return sorted(each.name for each in bpy.data.objects if each.type == "MESH")


def test_paint_and_a_changed_material_are_carried_over_again_and_again(tmp_path):
    create("AVATAR", atlas="1024")
    painted, built = paint_belly(body()), meshes()
    principled_node(body().active_material).inputs["Roughness"].default_value = 0.125
    edit("move_pin", pin="left_wrist", pixel=RAISED)
    for _ in range(2):
        edit("rebuild", kind="AVATAR")
        assert len(painted) > 3 and np.array_equal(painted_points(body()), painted)
        assert principled_node(body().active_material).inputs["Roughness"].default_value == 0.125
        assert meshes() == built and len(bpy.data.images) == 4
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "painted.blend"))
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "painted.blend"))
    edit("rebuild", kind="FIT")  # which has no texture
    assert np.array_equal(painted_points(bpy.data.objects["person body (kept)"]), painted)


def test_paint_follows_the_surface_into_another_layout():
    found = read_result(INPUTS / "undetectable.npz").found_keypoints
    result = replace(read_result(INPUTS / "avatar.npz"), found_keypoints=found)
    rig = module("person.importer").add_result(bpy.context, result, True)
    module("pins.record").FitRecord.attach(rig, result, None, False, ())
    image, pixels = texels(body())
    pixels[:32] = MAGENTA
    image.pixels.foreach_set(pixels.ravel())
    heights = result.model.uv[result.model.uv_faces][..., 1].ravel()
    squeezed = replace(result.model, uv=result.model.uv * (1, 0.75) + (0, 0.25))  # for a skirt
    skirted = replace(result, avatar=replace(result.avatar, model=squeezed))
    assert not module("pins.replacing").replace_person(bpy.context, rig, skirted)
    _, pixels, rows, columns = corner_texels(body())
    is_painted = (pixels[rows, columns] == MAGENTA).all(1)
    assert is_painted[heights < 0.48].all() and not is_painted[heights > 0.52].any()


def test_correctives_follow_the_armature_that_stays():
    _, rig, _ = import_file("odd.npz")
    result = read_result(INPUTS / "correctives.npz")
    module("pins.replacing").replace_person(bpy.context, rig, result)
    mesh = module("person.parts").parts_of(rig)["body"]
    assert error_mm(mesh, result.body.vertices) < 0.1 and len(bpy.data.armatures) == 1


def test_a_scans_paint_stays_where_it_was_in_the_photo():
    create("SCAN", detail_mm=12)
    scan = bpy.data.objects["person scan"]
    place = evaluated_vertices(scan)[paint_belly(scan)].mean(0)
    bpy.context.window_manager.bodycast.detail_mm = 17
    edit("rebuild", kind="SCAN")
    scan = bpy.data.objects["person scan"]
    assert np.linalg.norm(evaluated_vertices(scan)[painted_points(scan)].mean(0) - place) < 0.015
    assert meshes() == ["person body", "person scan"]


def nudge_a_point(mesh):
    mesh.data.shape_keys.reference_key.points[4000].co.x += 0.002


def paint_a_weight(mesh):
    mesh.vertex_groups["head"].add([9000], 0.1, "ADD")


def move_a_uv(mesh):
    mesh.data.uv_layers[0].uv[7].vector.x += 0.01


def add_a_modifier(mesh):
    mesh.modifiers.new("Smooth", "SMOOTH").factor = 0


def put_the_face_in_a_strip(mesh):
    keys = mesh.data.shape_keys
    keys.key_blocks["jawOpen"].keyframe_insert("value")
    keys.animation_data.nla_tracks.new().strips.new("talk", 1, keys.animation_data.action)
    keys.animation_data.action = None


def drive_a_key(mesh):
    mesh.data.shape_keys.key_blocks["jawOpen"].driver_add("value").driver.expression = "0"


EDITS = nudge_a_point, paint_a_weight, move_a_uv, add_a_modifier


@pytest.mark.parametrize("change", [*EDITS, put_the_face_in_a_strip, drive_a_key])
def test_an_edited_mesh_is_kept_beside_the_new_one(change):
    create()
    change(old := body())
    shown = evaluated_vertices(old)
    edit("rebuild", kind="FIT")
    assert meshes() == ["person body", "person body (kept)"] and old != body()
    assert old.hide_render and old.hide_get() and error_mm(old, shown) < 1
    assert "'person body (kept)' may hold work" in drawn(PANEL)
    edit("rebuild", kind="FIT")
    assert meshes() == ["person body", "person body (kept)"]


def test_reshaping_sliders_and_a_look_in_edit_mode_are_no_edits():
    create()
    for height in np.linspace(1.5, 2, 10):
        record().rig.bodycast_sizes.height = height
    body().data.shape_keys.key_blocks["jawOpen"].value = 0.5
    bpy.context.view_layer.objects.active = body()
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="INVERT")
    bpy.ops.object.mode_set(mode="OBJECT")
    edit("rebuild", kind="FIT")
    assert meshes() == ["person body"]


def test_clothes_bones_properties_and_a_keyed_face_outlast_a_rebuild():
    create()
    rig = record().rig
    boot, rig["mood"], record().camera.data.dof.use_dof = add_boot(rig), "fine", True
    badge = bpy.data.objects.new("badge", None)
    badge.parent = body()
    body().data.shape_keys.key_blocks["jawOpen"].keyframe_insert("value")
    with module("scene.rigs").editing(rig) as bones:
        tail = bones.new("tail")
        tail.parent, tail.head, tail.tail = bones["pelvis"], (0, 0.1, 0.9), (0, 0.4, 0.8)
    edit("rebuild", kind="AVATAR")
    rig = record().rig
    assert "tail" in rig.pose.bones and rig["mood"] == "fine" and record().camera.data.dof.use_dof
    assert is_worn(boot, rig) and badge.parent == body()
    assert module("scene.compat").action_curves(body().data.shape_keys)


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (lambda material: material, "use_backface_culling", True),
        (principled_node, "subsurface_method", "RANDOM_WALK_SKIN"),
        (lambda material: material.node_tree.nodes.active, "interpolation", "Closest"),
    ],
)
def test_settings_sliders_constraints_and_properties_are_carried_over(owner, name, value):
    _, rig, parts = open_layered()
    old = parts["body"]
    setattr(owner(old.active_material), name, value)
    old["mood"], old.data["tags"] = 0.5, {"hero": 1}
    old.id_properties_ui("mood").update(max=2.0)
    old.constraints.new("LIMIT_SCALE").min_x = 0.25
    old.data.shape_keys.key_blocks[1].value = 0.75  # the first expression
    for _ in range(2):
        result = read_result(INPUTS / "layered.npz")
        assert not module("pins.replacing").replace_person(bpy.context, rig, result)
        new = body()
        assert getattr(owner(new.active_material), name) == value
        assert (new["mood"], new.data["tags"]["hero"], new.constraints[0].min_x) == (0.5, 1, 0.25)
        assert new.id_properties_ui("mood").as_dict()["max"] == 2
        assert new.data.shape_keys.key_blocks[1].value == 0.75


def test_a_person_who_is_hidden_meanwhile_is_rebuilt_whole():
    create()
    rig, task = record().rig, module("pins.rebuilding").rebuilding(record(), "avatar")
    bpy.context.view_layer.layer_collection.children["person"].hide_viewport = True
    session.run(task)
    assert {"person body", "person camera", "person hair"} < {each.name for each in rig.children}
    assert (
        len(bpy.data.objects) == len(rig.children) + 1
        and rig.children[0].active_material.name == "person"
    )


def test_a_saved_result_refits_on_a_new_backend_though_nobody_can_be_detected():
    session.stop_backend()
    edit("open_result", filepath=str(INPUTS / "undetectable.npz"))
    found = record().correction.found
    wrist = found[module("pins.overlay").BODY_NAMES.index("left_wrist"), :2] + (-15, 25)
    edit("move_pin", pin="left_wrist", pixel=wrist)
    edit("rebuild", kind="FIT")
    assert is_at("left_wrist", wrist * 2.4)  # which counts the pixels of a larger photo
