"""What the user takes out of a .blend is gone from it."""

import bpy
import pytest
from addon import INPUTS, module
from recorder import drawn
from test_pins import PANEL, body, create, edit, record


def delete(unwanted):
    """As X in the 3D view does, which leaves in the file whatever still has a user."""
    active = bpy.context.active_object
    bpy.ops.object.select_all(action="DESELECT")
    unwanted.select_set(True)
    bpy.ops.object.delete()
    bpy.context.view_layer.objects.active = active
    bpy.data.orphans_purge(do_recursive=True)


def saved_bytes(folder):
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "shared.blend"), compress=False)
    return (folder / "shared.blend").read_bytes()


def open_person():
    edit("open_result", filepath=str(INPUTS / "undetectable.npz"))
    return record().photo.packed_file.data[-2000:]


def test_the_photo_goes_with_the_camera_and_a_mesh_goes_too(tmp_path):
    photo = open_person()
    assert photo in saved_bytes(tmp_path)
    delete(record().camera)
    assert photo not in saved_bytes(tmp_path)
    assert "camera, which was deleted" in drawn(PANEL) and not bpy.ops.bodycast.move_pin.poll()
    delete(body())
    assert not bpy.data.meshes


def test_a_button_removes_every_copy_of_the_photo_and_can_be_undone(tmp_path):
    bpy.ops.ed.undo_push()
    open_person()
    photo = open_person()
    assert "bodycast.forget_photo" in drawn(module("person.panel").BODYCAST_PT_avatar)
    edit("forget_photo")
    assert photo not in saved_bytes(tmp_path) and len(bpy.data.cameras) == 2
    assert "removed from this file" in drawn(PANEL) and not bpy.ops.bodycast.move_pin.poll()
    bpy.ops.ed.undo()
    assert bpy.ops.bodycast.move_pin.poll()


def test_what_was_painted_out_goes_with_the_photo(tmp_path):
    create("AVATAR", atlas="1024")
    texture = bpy.data.images["person texture"]
    unpainted = texture.packed_file.data[-2000:]
    texture.pixels[:4] = 1, 0, 1, 1
    texture.pack()
    edit("forget_photo")
    assert unpainted not in saved_bytes(tmp_path)


def test_a_camera_that_was_taken_off_the_armature_is_still_the_persons():
    open_person()
    camera = record().camera
    camera.parent = None
    assert record().camera == camera and bpy.ops.bodycast.forget_photo.poll()
    with pytest.raises(RuntimeError, match="own camera"):
        edit("reset_pins")
