"""The script that `bodycast export` runs: blender -b -P job.py -- FOLDER

The folder holds result.npz, order.json and perhaps motion.npz, which is placed already. The
script adds outcome.txt, which is empty if all went well.
"""

import json
import runpy
import sys
from pathlib import Path


def run(job: Path) -> None:
    import bpy
    import numpy as np

    from blender_addon.exporting.writers import export_person
    from blender_addon.importer import add_result
    from blender_addon.scene.actions import key_motion
    from bodycast_core.export_options import ExportOptions
    from bodycast_core.motion import Motion
    from bodycast_core.result_file import read_result

    order = json.loads((job / "order.json").read_bytes())
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    rig = add_result(bpy.context, read_result(job / "result.npz"), use_camera=False)
    if (job / "motion.npz").exists():
        with np.load(job / "motion.npz") as stored:
            motion = Motion(stored["pose_rotvecs"], stored["translation"], float(stored["fps"]))
        scene.render.fps = round(motion.fps)
        scene.render.fps_base = scene.render.fps / motion.fps
        scene.frame_start, scene.frame_end, scene.frame_current = 0, len(motion) - 1, 0
        key_motion(rig, motion, order["clip"], 0)
    export_person(bpy.context, rig, Path(order["path"]), ExportOptions(**order["options"]))


if __name__ == "__main__":
    renderer = Path(__file__).resolve().parents[2] / "synth_renderer" / "render.py"
    runpy.run_path(str(renderer))["load_packages"]()
    from bodycast_core.errors import BodycastError

    folder, problem = Path(sys.argv[-1]), ""
    try:
        run(folder)
    except BodycastError as error:
        problem = str(error)
    (folder / "outcome.txt").write_text(problem, "utf-8")
