"""Score Match the Photo on renders with one main light.

    bodycast render -o DATASET --count 0 --test 32 --seed 77 --size 384x512 --assets ASSETS \\
        --config benchmarks/one_light.toml
    bodycast avatar DATASET/test/photos -o RESULTS --no-auto-rotate
    python benchmarks/relighting.py DATASET/test RESULTS [--pictures FOLDER]

The sun is compared with the direction from the trunk to the brighter lamp. The errors of the unlit
texture and of Cycles' render are in 8-bit levels, where both avatar and person cover the picture.
"""

import argparse
import json
import tempfile
from pathlib import Path

import bpy
import numpy as np
from PIL import Image

from blender_addon.lighting.matching import match_photo
from blender_addon.lighting.setting import added_objects
from blender_addon.person.importer import add_result
from blender_addon.pins.record import FitRecord
from blender_addon.scene.axes import from_blender
from bodycast.evaluation.avatar_views import rendered_albedo
from bodycast.photo import decode
from bodycast.photo.truth_files import read_truth, truth_paths
from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.camera import transform
from bodycast_core.geometry.rotations import unit
from bodycast_core.records.result import Result
from bodycast_core.result_file import read_result

_SAMPLES = 8


def relight(result: Result, picture: Path) -> Array:
    """Render the person as the button sets them up. Gives the sun's direction from the camera."""
    bpy.ops.wm.read_homefile(use_empty=True)
    scene, rig = bpy.context.scene, add_result(bpy.context, result, True)
    FitRecord.attach(rig, result, None, False, ())
    bpy.context.view_layer.update()
    match_photo(bpy.context, FitRecord(rig))
    scene.cycles.samples, scene.render.filepath = _SAMPLES, str(picture)
    scene.cycles.denoising_prefilter, scene.cycles.denoising_quality = "NONE", "FAST"
    bpy.ops.render.render(write_still=True)
    sun = next(each for each in added_objects(scene) if each.type == "LIGHT")
    return result.camera.camera_from_world[:3, :3] @ from_blender(sun.matrix_world.col[2].xyz)


def true_direction(truth: dict[str, Array]) -> Array:
    lights = json.loads(str(truth["lights"]))
    lamp = max(lights["point"], lights["area"], key=lambda each: each["strength"])
    trunk = truth["joints"][[JOINT["pelvis"], JOINT["spine3"]]].mean(0)
    return unit(transform(truth["camera_from_world"], np.array(lamp["position"])) - trunk)


def score(result: Result, truth: dict[str, Array], picture: Path) -> tuple[float, float, float]:
    """The sun's error in degrees, and the unlit and the relit avatar's in levels."""
    assert result.avatar is not None
    degrees = np.degrees(np.arccos(relight(result, picture) @ true_direction(truth)))
    photo, camera = decode(result.photo_jpeg).astype(float), result.camera
    vertices = transform(camera.camera_from_world, result.avatar.body.vertices)
    (unlit, _), covered = rendered_albedo(result.avatar, vertices, camera.intrinsics, photo.shape)
    relit, both = np.asarray(Image.open(picture).convert("RGB")), covered & (truth["mask"] == 1)
    return degrees, abs(unlit - photo)[both].mean(), abs(relit - photo)[both].mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", type=Path, help="a folder with truth/")
    parser.add_argument("results", type=Path, help="the output folder of `bodycast avatar`")
    parser.add_argument("--pictures", type=Path, help="a folder for the renders")
    arguments, rows = parser.parse_args(), []
    paths = truth_paths(arguments.split)
    with tempfile.TemporaryDirectory() as scratch:
        for path in (each for each in paths if (arguments.results / each.stem).is_dir()):
            picture = (arguments.pictures or Path(scratch)).resolve() / f"{path.stem}.png"
            rows.append(
                score(read_result(arguments.results / path.stem), read_truth(path), picture)
            )
    degrees, unlit, relit = np.transpose(rows)
    print(f"{len(rows)} of {len(paths)} photos have a result")
    within = np.mean(degrees <= 20)
    print(
        f"sun: mean {degrees.mean():.1f}°, median {np.median(degrees):.1f}°, {within:.0%} in 20°"
    )
    print(f"error: unlit {unlit.mean():.1f}, relit {relit.mean():.1f}")


if __name__ == "__main__":
    main()
