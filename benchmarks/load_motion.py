"""Time the loading of a 1,000-frame clip in Blender, from its file to a deformed mesh.

    bodycast avatar examples/person.jpg -o out
    python benchmarks/load_motion.py out/person/result.npz CLIP.bvh

The clip's frames are played to and fro until there are 1,000, at the scene's rate. It needs bpy
and numpy only, so with PYTHONPATH=.:backend it runs in .venv-bpy52 too.
"""

import argparse
import itertools
import statistics
import tempfile
import time
from pathlib import Path

import bpy
import numpy as np

from blender_addon.animation.posing import animate
from blender_addon.importer import add_result
from blender_addon.scene.bodies import skinned_meshes
from blender_addon.scene.meshes import evaluated_vertices
from bodycast_core.motion import read_motion
from bodycast_core.result import Result
from bodycast_core.result_file import read_result

FRAMES, FPS = 1000, 30


def long_clips(bvh: Path, folder: Path) -> list[Path]:
    """The same frames as BVH and as an SMPL-X .npz, in which the fingers move too."""
    hierarchy, _, timed = bvh.read_text().partition("MOTION")
    rows = timed.strip().splitlines()[3:]
    frames = "\n".join(itertools.islice(itertools.cycle(rows + rows[::-1]), FRAMES))
    paths = [folder / "long.bvh", folder / "long.npz"]
    paths[0].write_text(f"{hierarchy}MOTION\nFrames: {FRAMES}\nFrame Time: {1 / FPS}\n{frames}")
    motion = read_motion(paths[0])
    poses = motion.pose_rotvecs + np.random.default_rng(0).normal(0, 1e-3, (FRAMES, 55, 3))
    np.savez(paths[1], poses=poses, trans=motion.translation, fps=FPS)
    return paths


def time_loads(result: Result, clip: Path, repeats: int) -> list[tuple[float, float]]:
    """Wall and CPU seconds of each."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene, times = bpy.context.scene, []
    scene.render.fps = FPS
    rig = add_result(bpy.context, result, use_camera=False)
    evaluated_vertices(skinned_meshes(rig)[0])
    bpy.ops.ed.undo_push()
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        animate(scene, rig, read_motion(clip), clip.stem, adapt=True)
        bpy.ops.ed.undo_push()
        evaluated_vertices(skinned_meshes(rig)[0])
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    assert scene.frame_end == FRAMES
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("result", type=Path, help="a result.npz")
    parser.add_argument("bvh", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    result = read_result(arguments.result)
    with tempfile.TemporaryDirectory() as folder:
        for clip in long_clips(arguments.bvh, Path(folder)):
            walls, cpus = zip(*time_loads(result, clip, arguments.repeats), strict=True)
            print(
                f"{clip.suffix}, Blender {bpy.app.version_string}: first {walls[0]:.2f} s, "
                f"median {statistics.median(walls):.2f} s (CPU {statistics.median(cpus):.2f} s)"
            )


if __name__ == "__main__":
    main()
