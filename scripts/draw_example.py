"""Render the manual's pictures of the example:  python scripts/draw_example.py

It needs the `render` extra. All are lit by Match the Photo.
"""

import math
import tempfile
from pathlib import Path

import bpy
from bpy.types import Object
from mathutils import Vector
from PIL import Image, ImageDraw, ImageFont

import bodycast
from blender_addon.animation import posing
from blender_addon.lighting.matching import match_photo
from blender_addon.person.importer import add_result
from blender_addon.pins.record import FitRecord
from bodycast_core.motion.built_in import walk

ROOT = Path(__file__).parents[1]
PHOTO, PICTURES = ROOT / "examples" / "person.jpg", ROOT / "docs" / "pictures"
HEIGHT, SAMPLES, GREY = 440, 12, (225, 225, 228, 255)
STRIDES = ((2, 35), (18, 90), (4, 160))  # frames of the walk, and turns in degrees
SMILE = {"mouthSmileLeft": 0.7, "mouthSmileRight": 0.7, "jawOpen": 0.12}
VISEMES = ("PP", "aa", "E", "O")


def render(width: int, height: int = HEIGHT) -> Image.Image:
    scene = bpy.context.scene
    scene.render.resolution_x, scene.render.resolution_y = width, height
    with tempfile.TemporaryDirectory() as folder:
        scene.render.filepath = str(Path(folder, "render.png"))
        bpy.ops.render.render(write_still=True)
        with Image.open(scene.render.filepath) as picture:
            return Image.alpha_composite(Image.new("RGBA", picture.size, GREY), picture)


def aim(camera: Object, target: Vector, span: float) -> None:
    """Look at a point from the front, so that the picture's longer side spans so many metres."""
    camera.parent, camera.location = None, target + Vector((0, -2.5 * span, 0))
    camera.rotation_euler = (math.pi / 2, 0, 0)
    camera.data.lens = 2.5 * camera.data.sensor_width


def face(rig: Object, values: dict[str, float], width: int, height: int) -> Image.Image:
    posing.express(rig, values)
    picture = render(width, height)
    posing.express(rig, dict.fromkeys(values, 0))
    return picture


def save(name: str, panels: list[tuple[str, Image.Image]]) -> None:
    """Write the pictures in a row, each over its label."""
    height, left = panels[0][1].height, 0
    sheet = Image.new("RGB", (sum(each.width + 4 for _, each in panels) - 4, height + 28), "white")
    for label, panel in panels:
        sheet.paste(panel, (left, 0))
        middle = left + panel.width / 2, height + 14
        ImageDraw.Draw(sheet).text(middle, label, "#444", ImageFont.load_default(16), "mm")
        left += panel.width + 4
    sheet.save(PICTURES / name, quality=85)


def main() -> None:
    result, poses = bodycast.avatar(PHOTO, gender="male", height=1.8), walk().pose_rotvecs
    bpy.ops.wm.read_homefile(use_empty=True)
    scene, rig = bpy.context.scene, add_result(bpy.context, result, True)
    FitRecord.attach(rig, result, None, False, ())
    bpy.context.view_layer.update()
    match_photo(bpy.context, FitRecord(rig))
    scene.cycles.samples = SAMPLES
    photo = Image.open(PHOTO).resize((width := HEIGHT * 3 // 4, HEIGHT), Image.Resampling.LANCZOS)
    in_place = [("the input, itself a render", photo), ("the avatar in its place", render(width))]
    posing.stand(rig, poses[STRIDES[0][0]])
    save("composite.jpg", [*in_place, ("in another pose", render(width))])

    scene.render.film_transparent = True
    aim(scene.camera, Vector((0, 0, 0.92)), 2.05)
    strides = []
    for frame, degrees in STRIDES:
        posing.stand(rig, poses[frame])
        rig.rotation_euler.z = math.radians(degrees)
        strides.append(("animated" if degrees == 90 else "", render(HEIGHT * 9 // 20)))
    rig.rotation_euler.z = math.radians(15)
    bpy.context.view_layer.update()
    aim(scene.camera, rig.matrix_world @ rig.pose.bones["head"].head + Vector((0, 0, 0.01)), 0.42)
    save(
        "example.jpg", [*in_place, *strides, ("with a face rig", face(rig, SMILE, width, HEIGHT))]
    )
    save("speak.jpg", [(name, face(rig, {f"viseme_{name}": 1}, 180, 220)) for name in VISEMES])


if __name__ == "__main__":
    main()
