"""Match the Photo gives the photo back, and takes nothing from the user."""

import bpy
import numpy as np
import pytest
from addon import INPUTS, module
from recorder import drawn
from test_pins import edit, record
from test_privacy import saved_bytes

PANEL = module("lighting.panel").BODYCAST_PT_lighting
read_texels = module("scene.texels").read_texels
decode_texels = module("scene.texels").decode_texels
clean_plate = module("lighting.clean_plate").clean_plate
KINDS = ("objects", "collections", "worlds", "images", "lights", "meshes")


def open_person():
    edit("open_result", filepath=str(INPUTS / "lit.npz"))


def own_lighting():
    scene = bpy.context.scene
    scene.world = bpy.data.worlds.new("Mine")
    for name in ("On", "Off"):
        scene.collection.objects.link(bpy.data.objects.new(name, bpy.data.lights.new(name, "SUN")))
    scene.objects["Off"].hide_render = True
    scene.view_settings.look, scene.view_settings.exposure = "AgX - Punchy", 1.5


def state():
    scene = bpy.context.scene
    view, hidden = scene.view_settings, [(o.hide_render, o.hide_viewport) for o in scene.objects]
    names = [getattr(bpy.data, kind).keys() for kind in KINDS]
    return names, hidden, scene.world.name, scene.render.engine, view.look, view.exposure


def rendered(folder):
    scene = bpy.context.scene
    scene.cycles.samples, scene.cycles.use_denoising = 4, False
    scene.render.filepath = str(folder / "render.png")
    bpy.ops.render.render(write_still=True)
    return decode_texels((folder / "render.png").read_bytes())[..., :3].astype(float)


def test_a_render_gives_the_photo_with_a_shadow_wherever_the_person_stands(tmp_path):
    own_lighting()
    open_person()
    record().rig.location, record().rig.rotation_euler = (3, 1, 2), (0, 0, 2)
    bpy.context.view_layer.update()
    photo = read_texels(record().photo)[..., :3].astype(float)
    person = decode_texels(record().fields["mask_png"])[..., 0] > 127
    edit("match_photo")
    picture = rendered(tmp_path)
    unlit = decode_texels(record().shading_maps[0])[..., :3]
    assert abs(picture - photo)[person, 0].mean() < 0.5 * abs(unlit - photo)[person, 0].mean()
    assert abs(picture[-10:] - 150).max() <= 2
    shadow = ~person & (picture[..., 0] < 110)
    assert np.nonzero(shadow)[1].mean() < np.nonzero(person)[1].mean() - 20


def test_the_users_lighting_comes_back_whole_from_a_saved_file(tmp_path):
    own_lighting()
    open_person()
    before = state()
    assert "restore_lighting" not in drawn(PANEL)
    edit("match_photo")
    edit("match_photo")
    lamps = [each for each in bpy.data.objects if each.type == "LIGHT" and not each.hide_render]
    assert len(lamps) == 1 and "Softness" in drawn(PANEL) and "restore_lighting" in drawn(PANEL)
    saved_bytes(tmp_path)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shared.blend"))
    edit("restore_lighting")
    assert state() == before


@pytest.mark.parametrize("changes", [False, True])
def test_the_users_camera_and_frame_come_back_unless_they_chose_others(changes):
    open_person()
    scene, render = bpy.context.scene, bpy.context.scene.render

    def film(name, width):
        scene.camera = bpy.data.objects.new(name, bpy.data.cameras.new(name))
        scene.collection.objects.link(scene.camera)
        render.resolution_x, render.resolution_y, render.resolution_percentage = width, 858, 50

    film("Shot", 2048)
    edit("match_photo")
    edit("match_photo")
    assert scene.camera == record().camera and render.resolution_x == record().photo.size[0]
    if changes:
        film("Later", 1000)
    edit("restore_lighting")
    expected = ("Later", 1000) if changes else ("Shot", 2048)
    assert (scene.camera.name, render.resolution_x) == expected
    assert (render.resolution_y, render.resolution_percentage) == (858, 50)


def test_what_the_user_changed_meanwhile_stays():
    own_lighting()
    open_person()
    edit("match_photo")
    scene, prop = bpy.context.scene, bpy.data.objects.new("Prop", None)
    bpy.data.collections[f"{record().rig.name} light"].objects.link(prop)
    scene.world, scene.view_settings.view_transform = bpy.data.worlds.new("Later"), "Raw"
    edit("restore_lighting")
    assert "Prop" in scene.objects and scene.world.name == "Later"
    assert scene.view_settings.view_transform == "Raw" and bpy.data.worlds["Mine"].users


def test_a_retouched_plate_and_a_second_sun_are_the_users():
    open_person()
    edit("match_photo")
    scene, name = bpy.context.scene, record().rig.name
    plate = bpy.data.images[f"{name} clean plate"]
    plate.pixels[:4] = 1, 0, 1, 1
    scene.collection.objects.link(second := scene.objects[f"{name} sun"].copy())
    edit("match_photo")
    assert module("lighting.setting").backdrop_node(scene.world).image == plate
    bpy.context.view_layer.objects.active = second
    alone = module("lighting.panel").BODYCAST_PT_lighting_alone
    assert alone.poll(bpy.context) and "restore_lighting" in drawn(alone)
    edit("restore_lighting")
    assert plate.users and second.visible_get()


def test_removing_the_photo_removes_all_that_was_made_of_it(tmp_path):
    open_person()
    edit("match_photo")
    plate = next(each for each in bpy.data.images if "plate" in each.name)
    pictures = [each[-300:] for each in (plate.packed_file.data, record().shading_maps[1])]
    assert all(each in saved_bytes(tmp_path) for each in pictures)
    edit("forget_photo")
    assert not any(each in saved_bytes(tmp_path) for each in pictures)
    assert "with the photo in it" in drawn(PANEL)
    edit("restore_lighting")


def test_a_bare_fit_is_refused_and_nothing_changes():
    own_lighting()
    edit("open_result", filepath=str(INPUTS / "undetectable.npz"))
    before = state()
    with pytest.raises(RuntimeError, match="avatar or a scan"):
        edit("match_photo")
    assert state() == before and "Rebuild" in drawn(PANEL)


@pytest.mark.parametrize("columns", [np.s_[20:30], np.s_[:12], np.s_[45:], np.s_[5:55]])
def test_a_clean_plate_keeps_the_horizon_and_nothing_of_the_person(columns):
    place = np.repeat(np.arange(40, dtype=np.uint8), 60 * 4).reshape(40, 60, 4)
    mask = np.zeros((40, 60), bool)
    mask[5:35, columns] = True
    photo = np.where(mask[..., None], np.uint8(255), place)
    assert (clean_plate(photo, mask) == place).all()
    assert clean_plate(photo, mask | True).max() < 255
