"""Learn the fit's pose prior:  python scripts/learn_pose_prior.py MOTION_FOLDER...

It is a Gaussian mixture over the body's joints and its lean against gravity.
Needs the `bake` extra.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from sklearn.mixture import GaussianMixture

from bodycast.fitting.priors import POSE_PRIOR_FILE
from bodycast.fitting.unknowns import BODY_POSE, POSE
from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT
from bodycast_core.motion import MOTION_SUFFIXES, mirror, read_motion

COMPONENTS, POSES = 24, 20_000
STANDING_BOOST = 4.0  # photos show standing people far more often than capture studios do


def without_heading(poses: Array) -> Array:
    """(N, 55, 3) poses with only the lean left in the root."""
    roots = Rotation.from_rotvec(poses[:, 0])
    headings = Rotation.from_quat(roots.as_quat() * (0, 1, 0, 1))
    return np.concatenate([(headings.inv() * roots).as_rotvec()[:, None], poses[:, 1:]], 1)


def read_poses(folders: list[Path]) -> tuple[Array, Array]:
    """All poses, and a chance for each that keeps long clips from swamping short ones."""
    files = [f for folder in folders for f in sorted(folder.rglob("*"))]
    clips = [read_motion(f).pose_rotvecs for f in files if f.suffix.lower() in MOTION_SUFFIXES]
    poses = without_heading(np.concatenate(clips))
    chances = np.concatenate([np.full(len(clip), len(clip) ** -0.5) for clip in clips])
    bends = poses[:, [JOINT["left_knee"], JOINT["right_knee"]], 0]
    leans = np.linalg.norm(poses[:, 0] + poses[:, JOINT["spine1"]], axis=1)
    standing = (bends.min(1) < 0.3) & (bends.max(1) < 0.9) & (leans < 0.3)
    chances[standing] *= STANDING_BOOST
    return poses, chances / chances.sum()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    poses, chances = read_poses(parser.parse_args().folders)
    drawn = poses[np.random.default_rng(0).choice(len(poses), POSES, p=chances)]
    vectors = np.concatenate([drawn, mirror(drawn)]).reshape(2 * POSES, -1)[
        :, BODY_POSE - POSE.start
    ]
    # The wide floor keeps a component from settling on one performer's habits.
    floor = 0.1**2
    mixture = GaussianMixture(COMPONENTS, reg_covar=floor, max_iter=25, tol=0.02, random_state=0)
    mixture.fit(vectors)
    np.savez_compressed(
        POSE_PRIOR_FILE,
        shares=mixture.weights_.astype(np.float32),
        means=mixture.means_.astype(np.float32),
        covariances=(mixture.covariances_ - floor * np.eye(len(BODY_POSE))).astype(np.float32),
    )
    print(f"{len(poses)} poses; shares {np.sort(mixture.weights_)[::-1].round(3)}")


if __name__ == "__main__":
    main()
