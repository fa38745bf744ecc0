"""Blender cameras that project exactly as a pinhole `Camera` does."""

import bpy
from bpy.types import Collection, Image, Object, Scene

from bodycast_core.geometry.camera import Camera

from .axes import place_viewer
from .meshes import add_object


def build_camera(name: str, camera: Camera, collection: Collection) -> Object:
    camera_object = add_object(name, bpy.data.cameras.new(name), collection)
    set_camera(camera_object, camera)
    return camera_object


def set_camera(camera_object: Object, camera: Camera) -> None:
    """Set the lens, shift and placement, and note the frame that `look_through` needs."""
    (focal_x, _, centre_x), (_, focal_y, centre_y), _ = camera.intrinsics.tolist()
    width, height = camera.image_size
    pixel_height = focal_x / focal_y  # in pixel widths
    longer_side = max(width, height * pixel_height)
    data = camera_object.data
    data.sensor_fit = "AUTO"
    data.lens = data.sensor_width * focal_x / longer_side
    data.shift_x = (width / 2 - centre_x) / longer_side
    data.shift_y = (centre_y - height / 2) * pixel_height / longer_side
    data["image_size"] = (int(width), int(height))
    data["pixel_height"] = pixel_height
    place_viewer(camera_object, camera.camera_from_world)


def fit_to_units(camera_object: Object, metres_per_unit: float) -> None:
    """Give it a range and a size in the view that suit a person, in the scene's units."""
    data = camera_object.data
    data.clip_start, data.clip_end = 0.05 / metres_per_unit, 1000 / metres_per_unit
    data.display_size = 0.3 / metres_per_unit


def look_through(scene: Scene, camera_object: Object) -> None:
    """Make it the scene's camera, and give the scene its frame, which Blender keeps there."""
    scene.camera = camera_object
    render, pixel_height = scene.render, camera_object.data["pixel_height"]
    render.resolution_x, render.resolution_y = camera_object.data["image_size"]
    render.resolution_percentage = 100
    render.pixel_aspect_x = max(1, 1 / pixel_height)  # neither may be under 1
    render.pixel_aspect_y = max(1, pixel_height)


def set_background(camera_object: Object, photo: Image) -> None:
    """Show a photo behind the scene in this camera's view."""
    camera_object.data.show_background_images = True
    background = camera_object.data.background_images.new()
    background.image = photo
    background.alpha = 1
