"""Render close-ups of people from the head to the waist, for benchmarks/faces.py.

Their skin tones are spread evenly from the lightest to the darkest.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.camera import Camera, intrinsics_from_focal_mm
from synth_renderer.plan import Plan
from synth_renderer.rendering.jobs import RenderJobs
from synth_renderer.sampling import Sample, Sampler
from synth_renderer.settings import Settings, overridden

SIZE, FOCAL_MM = (448, 576), 70
EYES_CAMERA = (0, -0.19, 1.6)
SETTINGS = {
    "people": {"bystanders": 0},
    "pose": {"kinds": {"a_pose": 0.3, "standing": 0.7}},
    "camera": {
        "frontal": 0,
        "yaw_degrees": [-25, 25],
        "pitch_degrees": [-5, 10],
        "unusual": 0,
        "framings": "whole",
    },
    "stage": {"occluder": 0, "clutter": 0},
    "photo": {"samples": 8},
}


class CloseUps(Sampler):
    def draw(self, split: str, index: int) -> Sample:
        tones = {"people": {"skin_tone": [index % 6 / 6, (index % 6 + 1) / 6]}}
        self.plan = replace(self.plan, settings=overridden(self.plan.settings, tones))
        sample = super().draw(split, index)
        view = sample.view.camera.camera_from_world.copy()
        eyes = sample.person.joints[[JOINT["left_eye_smplhf"], JOINT["right_eye_smplhf"]]].mean(0)
        view[:3, 3] = EYES_CAMERA - view[:3, :3] @ eyes
        camera = Camera(intrinsics_from_focal_mm(FOCAL_MM, *SIZE), SIZE, view)
        return replace(sample, view=replace(sample.view, camera=camera))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assets", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--people", type=int, default=24)
    parser.add_argument("--split", default="test", help="whose garments, hair and skins to use")
    arguments = parser.parse_args()
    plan = Plan(11, SIZE, overridden(Settings(), SETTINGS), (arguments.assets,))
    jobs = RenderJobs(plan, "auto", 1)
    jobs.sampler = CloseUps(plan)
    for number in range(arguments.people):
        files = jobs.sample_files(arguments.split, number, "")
        for name, content in zip(("photos/{:02}.jpg", "truth/{:02}.npz"), files, strict=True):
            path = arguments.output / name.format(number)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


if __name__ == "__main__":
    main()
