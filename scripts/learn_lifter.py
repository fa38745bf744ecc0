"""Train the network that lifts keypoints to 3D:  python scripts/learn_lifter.py MOTION_FOLDER...

No pictures are needed. Captured poses, mixed and disturbed, are put on random bodies before random
cameras, and their keypoints are spoiled about as much as MediaPipe's are on renders.
"""

import argparse
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from learn_pose_prior import read_poses
from safetensors.numpy import save_file
from tqdm import trange

from bodycast.fitting.config import load_config
from bodycast.fitting.lifting import LIFTED, LIFTER_FILE, aimed, features, forward
from bodycast.fitting.markers import keypoint_anchors, with_markers
from bodycast.fitting.terms import Anchors
from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.open_body import open_body, population
from bodycast_core.body.skeleton import BODY_JOINT_COUNT, JOINT, JOINT_COUNT, MOVES
from bodycast_core.geometry.rotations import rotvecs_to_matrices
from bodycast_core.motion import mirror

BODIES, STEPS, BATCH, WIDTH, BLOCKS = 60_000, 10_000, 256, 256, 3
X, Y, Z = np.eye(3)
# For each lifted point, the nose first: the one that it hangs from, and its 2D noise in metres.
_SIDE_PARENTS, _SIDE_NOISE = (2, 5, 2, 3, 5, 5, 6, 7, 8), (12, 15, 17, 13, 19, 18, 14, 18, 14)
PARENTS = [1, *_SIDE_PARENTS, *(parent + 9 for parent in _SIDE_PARENTS)]
NOISE_METRES = np.array([8, *_SIDE_NOISE, *_SIDE_NOISE]) / 1000


def make_bodies(poses: Array, chances: Array, random: np.random.Generator) -> Array:
    """(N, 19, 3) lifted points of varied people, level with the ground."""
    drawn, donors = (poses[random.choice(len(poses), BODIES, p=chances)] for _ in range(2))
    for collar in ("left_collar", "right_collar"):  # people do more with their arms than the clips
        swapped = (random.random(BODIES) < 0.2)[:, None] & MOVES[JOINT[collar]]
        drawn[swapped] = donors[swapped]
    drawn[::2] = mirror(drawn[::2])
    spread = random.uniform(0, 0.1, (BODIES, 1, 1))
    drawn[:, :BODY_JOINT_COUNT] += spread * random.normal(size=(BODIES, BODY_JOINT_COUNT, 3))

    marked = with_markers(open_body(), "mediapipe", 24, 0)
    anchors = keypoint_anchors(marked, load_config().virtual_joints["mediapipe"])[LIFTED]
    used = np.union1d(np.arange(JOINT_COUNT), anchors.points)
    model = marked.with_vertices(used[JOINT_COUNT:] - JOINT_COUNT)
    anchors = Anchors(np.searchsorted(used, anchors.points), anchors.shares)
    shapes = random.choice(population().shapes[:, :24], BODIES)
    shapes[:, 3:] *= 1.3
    bodies = (
        pose_body(model, BodyParams(pose, shape, np.zeros(0), np.zeros(3)))
        for pose, shape in zip(drawn, shapes, strict=True)
    )
    return np.array([anchors.locate(np.vstack([each.joints, each.vertices])) for each in bodies])


def make_batch(bodies: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """The network's inputs and the true points."""
    shape = BATCH, len(LIFTED)

    def turn(axis: Array, angles: Array) -> Array:
        return rotvecs_to_matrices(angles[:, None] * axis).swapaxes(1, 2)

    def each(low: float, high: float) -> Array:
        return random.uniform(low, high, (BATCH, 1))

    yaw = np.where(random.random(BATCH) < 0.6, random.normal(0, 0.8, BATCH), each(0, 7)[:, 0])
    view = turn(Y, yaw) @ turn(X, random.normal(0.08, 0.2, BATCH))
    points = random.choice(bodies, BATCH) @ view @ turn(Z, random.normal(0, 0.06, BATCH))
    points = (points - points.mean(1, keepdims=True)) * (1, -1, -1)

    distance = np.exp(each(np.log(1.7), np.log(8)))
    noise = random.standard_t(3.5, (*shape, 2)) * (NOISE_METRES * each(0.4, 1.3))[..., None]
    noise += random.normal(0, 0.15, noise.shape) * (random.random((*shape, 1)) < 0.012)
    flat = (points[..., :2] + noise) / (points[..., 2:] + distance[..., None])
    wrong_focal = np.exp(random.normal(0, 0.35, (BATCH, 1, 1)) * (each(0, 1) < 0.5)[..., None])
    rays = np.concatenate([flat * wrong_focal, np.ones((*shape, 1))], 2)

    seen = random.random(shape) > each(-0.15, 0.12)
    seen &= points[..., 1] < np.where(each(0, 1) < 0.2, each(-0.25, 0.6), 9)  # the legs cut off
    seen[:, [2, 11]] = True
    to_aimed = aimed(rays, seen).swapaxes(1, 2)
    return features(rays @ to_aimed, 1.0 * seen), points @ to_aimed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    random = np.random.default_rng(0)
    torch.manual_seed(0)
    poses, chances = read_poses(parser.parse_args().folders)
    bodies = make_bodies(poses, chances, random)
    sizes = {
        "in": (make_batch(bodies, random)[0].shape[1], WIDTH),
        "out": (WIDTH, 3 * len(LIFTED)),
    }
    sizes |= {f"{block}.{half}": (WIDTH, WIDTH) for block in range(BLOCKS) for half in "ab"}
    weights: dict[str, Any] = {}
    for name, (inputs, outputs) in sizes.items():
        gain = 1 if name.endswith(("in", "a")) else 0.1
        weights[f"{name}.weight"] = gain * torch.randn(inputs, outputs) / inputs**0.5
        weights[f"{name}.bias"] = torch.zeros(outputs)
    optimizer = torch.optim.AdamW([each.requires_grad_() for each in weights.values()], fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 2e-3, STEPS, pct_start=0.05)
    for _ in trange(STEPS, disable=None):
        batch, truth = (torch.tensor(each).float() for each in make_batch(bodies, random))
        error: Any = forward(weights, cast(Array, batch)) - cast(Array, truth)
        loss = error.norm(dim=2).mean() + (error - error[:, PARENTS]).norm(dim=2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    save_file({name: each.detach().half().numpy() for name, each in weights.items()}, LIFTER_FILE)
    print(f"The last batch's mean error: {1000 * error.norm(dim=2).mean():.0f} mm")


if __name__ == "__main__":
    main()
