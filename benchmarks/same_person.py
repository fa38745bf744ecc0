"""What more photos gain over the front alone, on the output of same_person_render.py."""

import argparse
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import astuple
from pathlib import Path

import cv2
import numpy as np

import bodycast
from bodycast.evaluation.avatar_views import rendered_albedo
from bodycast.evaluation.benchmarks.metrics import pve_t_sc
from bodycast.evaluation.figures import albedo_error
from bodycast.job import warm_up
from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.open_body import open_body
from bodycast_core.geometry.camera import transform
from bodycast_core.measurements import measure
from bodycast_core.records.result import Result

CASES = {"front": ["front"], "three": ["front", "side", "back"]}


def figures(result: Result, truth: Mapping[str, Array]) -> dict[str, float]:
    shape, mask, back = truth["shape"], truth["mask"], truth["albedo_back"]
    bodies = (result.model, result.params.shape), (open_body(), shape)
    found, true = (np.array(astuple(measure(*body))) for body in bodies)
    t_poses = (pose_body(model, BodyParams.t_pose(each)).vertices for model, each in bodies)
    scores = {
        "PVE-T-SC, mm": 1000 * pve_t_sc(*t_poses),
        "girths at the true height, mm": 1000
        * np.abs(found * true[0] / found[0] - true)[1:4].mean(),
    }
    if (avatar := result.avatar) is not None:
        vertices = transform(result.camera.camera_from_world, avatar.body.vertices)
        sides, covered = rendered_albedo(avatar, vertices, result.camera.intrinsics, mask.shape)
        inner = covered & (cv2.erode(mask, np.ones((3, 3))) > 0)
        scores["the back's albedo, levels"] = albedo_error(sides[1][inner], back[inner])
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("renders", type=Path)
    parser.add_argument("--kind", choices=("fit", "avatar"), default="avatar")
    parser.add_argument("--people", type=int, help="only the first so many")
    parser.add_argument("-o", "--output", type=Path, help="a folder to keep the results in")
    parser.add_argument("--weights", type=Path, help="default: those that ship")
    arguments = parser.parse_args()
    warm_up()
    table: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for folder in sorted(arguments.renders.iterdir())[: arguments.people]:
        for case, views in CASES.items():
            photos = [folder / f"{view}.jpg" for view in views]
            start = time.process_time()
            result = bodycast.one_person(photos, arguments.kind, weights=arguments.weights)
            seconds = time.process_time() - start
            scores = figures(result, np.load(folder / "front.npz")) | {"CPU seconds": seconds}
            for name, value in scores.items():
                table[name][case].append(value)
            line = " ".join(f"{value:6.1f}" for value in scores.values())
            print(folder.name, case, line, *result.warnings, flush=True)
            if arguments.output:
                bodycast.save(result, arguments.output / f"{folder.name}_{case}")
    for name, cases in table.items():
        alone, together = (np.mean(cases[case]) for case in CASES)
        print(f"{name}: front {alone:.1f}, three {together:.1f}, {together / alone - 1:+.0%}")


if __name__ == "__main__":
    main()
