"""Draw the README's picture: the example render, its fit, its scan, and its avatar walking.

python scripts/draw_example.py WALK.bvh

The walk must go straight ahead, as CMU's 02_01 does.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

import bodycast
from bodycast.export import render_overlay, render_view
from bodycast.photo import decode, encode_jpeg
from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT
from bodycast_core.motion import read_motion
from bodycast_core.records.result import Result

ROOT = Path(__file__).parents[1]
HEIGHT = 480
SPAN_METRES = (-0.06, 1.95)


def stride(result: Result, pose_rotvecs: Array) -> Result:
    """The avatar as a result's body, on the ground."""
    assert result.avatar is not None
    params = replace(result.avatar.params, pose_rotvecs=pose_rotvecs, translation=np.zeros(3))
    lowest = replace(result.avatar, params=params).body.vertices[:, 1].min()
    params = replace(params, translation=np.array([0, -lowest, 0]))
    return replace(result, model=result.avatar.shown, params=params)


def labelled(picture: Array, label: str) -> Array:
    picture = cv2.copyMakeBorder(picture, 0, 30, 2, 2, cv2.BORDER_CONSTANT, value=(255,) * 3)
    font = cv2.FONT_HERSHEY_DUPLEX
    left = (picture.shape[1] - cv2.getTextSize(label, font, 0.6, 1)[0][0]) // 2
    return cv2.putText(picture, label, (left, HEIGHT + 21), font, 0.6, (60,) * 3, 1, cv2.LINE_AA)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("walk", type=Path)
    poses = read_motion(parser.parse_args().walk).pose_rotvecs
    result = bodycast.avatar(ROOT / "examples" / "person.jpg", gender="male", height=1.8)
    assert result.avatar is not None
    lead = poses[:, JOINT["left_hip"], 0] - poses[:, JOINT["right_hip"], 0]
    frames = lead.argmin(), lead.argmax(), np.abs(lead - lead.max() / 2).argmin()
    albedo = decode(result.avatar.albedo_png)
    walk = [
        render_view(stride(result, poses[frame]), turn, HEIGHT, texture=albedo, span=SPAN_METRES)
        for frame, turn in zip(frames, (25, 70, 155), strict=True)
    ]
    panels = {
        "input (a render)": render_overlay(result, HEIGHT, opacity=0),
        "fit": render_overlay(result, HEIGHT),
        "scan": render_view(result, 25, HEIGHT, span=SPAN_METRES, of_scan=True),
        "avatar, animated": np.hstack(walk),
    }
    picture = np.hstack([labelled(panel, label) for label, panel in panels.items()])
    (ROOT / "docs" / "example.jpg").write_bytes(encode_jpeg(picture, 85))


if __name__ == "__main__":
    main()
