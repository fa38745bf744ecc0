"""The errors of the build and of the camera, where the truth is a render's."""

import numpy as np

from bodycast_core.body.open_body import open_body
from bodycast_core.records.result import Result

from .benchmarks.metrics import pve_t_sc, t_pose_vertices
from .figures import Figures, Truth


def body_figures(result: Result, truth: Truth) -> Figures:
    if "body_kind" not in truth:
        return {}
    camera = result.camera
    figures = {
        "focal_percent": 100 * abs(camera.intrinsics[0, 0] / truth["intrinsics"][0, 0] - 1),
        "pitch_deg": np.degrees(abs(np.arcsin(camera.camera_from_world[2, 1]) + truth["pitch"])),
    }
    if truth["body_kind"] == result.model.kind == "open":
        true = t_pose_vertices(open_body(truth["body_gender"].item()), truth["shape"])
        found = t_pose_vertices(result.model, result.params.shape)
        figures["pve_t_sc_mm"] = 1000 * pve_t_sc(found, true)
    if not result.scale_is_guess:
        for name in ("chest", "waist", "hips"):
            figures[f"{name}_mm"] = 1000 * abs(getattr(result.measurements, name) - truth[name])
    return {name: float(each) for name, each in figures.items()}
