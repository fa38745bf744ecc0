"""Render people from the front, a side and the back, for benchmarks/same_person.py.

Each takes a new pose for every photo. Half of them wear tight clothes, and half everyday ones.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.camera import Camera, intrinsics_from_focal_mm
from synth_renderer.assets.library import Library
from synth_renderer.common.rng import Rng
from synth_renderer.people.persons import Person, draw_person
from synth_renderer.plan import Plan
from synth_renderer.rendering.jobs import RenderJobs
from synth_renderer.sampling import CameraResponse, Sample, Sampler
from synth_renderer.settings import Settings, overridden
from synth_renderer.stage.backdrop import draw_backdrop
from synth_renderer.stage.lighting import draw_lighting
from synth_renderer.stage.viewpoints import Viewpoint, draw_viewpoint

YAW_DEGREES = {"front": 0, "side": 90, "back": 180, "face": 0}
VIEWS = list(YAW_DEGREES)
SIZE = (384, 512)
SETTINGS = {
    "pose": {"kinds": {"a_pose": 0.7, "standing": 0.3}},
    "camera": {
        "focal_mm": [26, 70],
        "frontal": 0,
        "pitch_degrees": [-5, 15],
        "roll_degrees": [-3, 3],
        "fill": [0.8, 0.95],
        "framings": "whole",
    },
}


class Reposing(Rng):
    """The same person in every view, but for their pose and expression."""

    def __init__(self, view: str, *keys: int | str) -> None:
        super().__init__(*keys)
        self._view = view

    def fork(self, key: int | str) -> Rng:
        return super().fork(key).fork(self._view) if key in ("pose", "face") else super().fork(key)


class Sitting(Sampler):
    """Sample 4n is the front of person n, and the next three are their other views."""

    def __init__(self, plan: Plan, split: str) -> None:
        super().__init__(plan)
        self._library = Library(plan.find_assets(), split, 512)

    def draw(self, split: str, index: int) -> Sample:
        number, view, library = index // len(VIEWS), VIEWS[index % len(VIEWS)], self._library
        rng = Reposing(view, self.plan.seed, split, number)
        own = rng.fork(view)
        yaw = (YAW_DEGREES[view] * own.sign() + own.uniform(-12, 12) + 180) % 360 - 180
        style = "everyday" if number % 2 else "tight"
        changes = {"camera": {"yaw_degrees": yaw}, "clothes": {"styles": style}}
        settings = overridden(self.plan.settings, changes)
        person = draw_person(rng, library, settings, self.base_body)
        viewpoint = draw_viewpoint(rng.fork("view"), settings.camera, person, SIZE)
        if view == "face":
            viewpoint = close_up(person, viewpoint)
        chest = person.joints[JOINT["spine2"]]
        lighting = draw_lighting(rng.fork("light"), library, settings, viewpoint, chest)
        points = np.concatenate([surface.vertices[::7] for surface in person.surfaces])
        backdrop = draw_backdrop(
            rng.fork("backdrop"), library, settings.stage, viewpoint, lighting, points
        )
        look = CameraResponse(own.uniform(-0.4, 0.3), own.uniform(0.7, 1), 1.05)
        return Sample(person, [], [], [], viewpoint, lighting, backdrop, look, index, [])


def close_up(person: Person, viewpoint: Viewpoint) -> Viewpoint:
    """The head alone, from the same side."""
    view = viewpoint.camera.camera_from_world.copy()
    eyes = person.joints[[JOINT["left_eye_smplhf"], JOINT["right_eye_smplhf"]]].mean(0)
    view[:3, 3] = (0, -0.01, 0.62) - view[:3, :3] @ eyes
    return replace(viewpoint, camera=Camera(intrinsics_from_focal_mm(70, *SIZE), SIZE, view))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assets", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--people", type=int, default=12)
    parser.add_argument("--faces", type=int, default=4, help="how many also get a close-up")
    parser.add_argument("--split", default="test", help="whose garments, hair and skins to use")
    arguments = parser.parse_args()
    plan = Plan(7, SIZE, overridden(Settings(), SETTINGS), (arguments.assets,))
    jobs = RenderJobs(plan, "auto", 1)
    jobs.sampler = Sitting(plan, arguments.split)
    for number in range(arguments.people):
        folder = arguments.output / f"{number:02}"
        folder.mkdir(parents=True, exist_ok=True)
        for place, view in enumerate(VIEWS[: 3 + (number < arguments.faces)]):
            if not (folder / f"{view}.npz").exists():
                photo, truth = jobs.sample_files(arguments.split, len(VIEWS) * number + place, "")
                (folder / f"{view}.jpg").write_bytes(photo)
                (folder / f"{view}.npz").write_bytes(truth)


if __name__ == "__main__":
    main()
