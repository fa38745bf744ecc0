"""Time the import of result files into Blender, from their bytes to a deformed mesh.

    bodycast avatar examples/person.jpg -o out
    python benchmarks/blender_import.py out/person/result.npz

It needs bpy and numpy only, so with PYTHONPATH=.:backend it runs in .venv-bpy52 too.
"""

import argparse
import io
import statistics
import time
from pathlib import Path

import bpy

from blender_addon.importer import import_result
from blender_addon.scene.meshes import evaluated_vertices
from bodycast_core.result_file import read_result


def time_import(path: Path) -> tuple[float, float, float]:
    """Wall and CPU seconds, and the largest distance from the backend's mesh in millimetres."""
    file = io.BytesIO(path.read_bytes())
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.ed.undo_push()
    wall, cpu = time.perf_counter(), time.process_time()
    rig = import_result(bpy.context, file, use_camera=True)
    bpy.ops.ed.undo_push()
    vertices = evaluated_vertices(rig.children[0])
    for image in bpy.data.images:
        image.size[:]  # decodes it, as the first redraw would
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    squares = ((vertices - read_result(path).body.vertices) ** 2).sum(1)
    return wall, cpu, 1000 * squares.max() ** 0.5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("results", type=Path, nargs="+", help="result.npz files")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    for path in arguments.results:
        runs = [time_import(path) for _ in range(arguments.repeats)]
        walls, cpus, errors = zip(*runs, strict=True)
        print(
            f"{path}, Blender {bpy.app.version_string}: first {walls[0]:.2f} s, "
            f"median {statistics.median(walls):.2f} s (CPU {statistics.median(cpus):.2f} s), "
            f"largest error {max(errors):.4f} mm"
        )


if __name__ == "__main__":
    main()
