"""Time a pin's refit from Blender's operator to the deformed mesh, and watch the backend's memory.

    python benchmarks/refit.py examples/person.jpg --edits 500

It runs the add-on from this checkout, with the backend of this environment.
"""

import argparse
import os
import sysconfig
import tempfile
import time
from pathlib import Path

import bpy
import numpy as np
import psutil

from blender_addon import preferences
from blender_addon.pins.overlay import places
from blender_addon.pins.record import Record
from blender_addon.session import session

_PINS = ("left_wrist", "right_elbow", "right_ankle", "left_knee", "nose")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("photo", type=Path)
    parser.add_argument("--edits", type=int, default=30)
    parser.add_argument("--kind", default="FIT", choices=("FIT", "AVATAR"))
    arguments = parser.parse_args()
    os.environ["BODYCAST_BACKEND"] = sysconfig.get_path("scripts")
    bpy.ops.preferences.addon_enable(module="blender_addon")
    preferences.get().backend_folder = tempfile.gettempdir()  # a checkout has no user folder
    bpy.ops.bodycast.create(filepath=str(arguments.photo), kind=arguments.kind)
    record = Record(bpy.context.active_object)
    (backend,) = psutil.Process().children()
    starts = {name: place.pixel for name, place in places(record).items() if name in _PINS}
    reach = 0.03 * max(record.correction.camera.image_size)

    def clocks() -> tuple[float, float, float]:
        return time.perf_counter(), sum(backend.cpu_times()[:2]), time.process_time()

    rng, times, megabytes = np.random.default_rng(0), [], []
    for _ in range(arguments.edits):
        name, before = rng.choice(list(starts)), clocks()
        bpy.ops.bodycast.move_pin(pin=name, pixel=starts[name] + rng.uniform(-reach, reach, 2))
        bpy.context.evaluated_depsgraph_get()
        times.append(1000 * np.subtract(clocks(), before))
        megabytes.append(backend.memory_info().rss / 1e6)
    session.stop_backend()
    wall, backend_cpu, blender_cpu = np.median(times, 0)
    tenth = max(len(megabytes) // 10, 1)
    print(
        f"{len(times)} refits: median {wall:.0f} ms, 95% within "
        f"{np.percentile(times, 95, 0)[0]:.0f} ms; CPU {backend_cpu:.0f} ms in the backend and "
        f"{blender_cpu:.0f} ms in Blender. The backend's memory: {max(megabytes[:tenth]):.0f} MB "
        f"in the first tenth, {max(megabytes[-tenth:]):.0f} MB in the last."
    )


if __name__ == "__main__":
    main()
