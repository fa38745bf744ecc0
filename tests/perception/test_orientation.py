"""Photos that lie on their side or their head, and people who do."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

import bodycast
from bodycast.export.preview import render_view
from bodycast.photo import decode
from bodycast_core.body.skeleton import JOINT
from made_results import write_keypoints


@pytest.fixture(scope="module")
def rgb(example_photo):
    return np.array(Image.open(example_photo))


@pytest.fixture(scope="module")
def upright(rgb, tmp_path_factory):
    return bodycast.avatar(saved(rgb, tmp_path_factory.mktemp("upright") / "a.png"), detail_mm=10)


def saved(pixels, path):
    Image.fromarray(pixels).save(path, compress_level=1)
    return path


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_photo_gives_the_upright_ones_person(turns, rgb, upright, tmp_path):
    result = bodycast.fit(saved(np.rot90(rgb, turns), tmp_path / "a.png"))
    np.testing.assert_allclose(result.body.vertices, upright.body.vertices, atol=1e-4)
    assert result.photo_jpeg == upright.photo_jpeg and "was turned" in result.warnings[0]


def test_what_the_user_gives_in_the_files_pixels_turns_with_it(rgb, upright, tmp_path):
    x, y = upright.keypoints.T
    (tmp_path / "c.toml").write_text("camera.intrinsics = [1410, 1400, 470, 370]")
    result = bodycast.fit(
        saved(np.rot90(rgb), tmp_path / "a.png"),
        mask=saved(np.rot90(decode(upright.mask_png)), tmp_path / "mask.png"),
        keypoints=write_keypoints(tmp_path / "k.json", np.column_stack([y, 720 - x])),
        config=tmp_path / "c.toml",
    )
    assert result.mask_png == upright.mask_png
    assert np.linalg.norm(result.keypoints - upright.keypoints, axis=1).mean() < 10
    np.testing.assert_allclose(result.camera.intrinsics[:2], [[1400, 0, 350], [0, 1410, 470]])


def test_turning_can_be_switched_off(rgb, tmp_path):
    result = bodycast.fit(saved(np.rot90(rgb), tmp_path / "a.png"), auto_rotate=False)
    assert result.camera.image_size == (960, 720)


def test_someone_who_lies_in_an_upright_room_still_lies(rgb, upright, tmp_path):
    person = decode(upright.mask_png)[..., 0] > 127
    hole = cv2.dilate(person.view(np.uint8), np.ones((15, 15)))
    room = cv2.resize(cv2.inpaint(rgb, hole, 3, cv2.INPAINT_TELEA), (960, 1280))
    room[560:][np.rot90(person)] = np.rot90(rgb)[np.rot90(person)]
    result = bodycast.fit(saved(room, tmp_path / "a.png"))
    across, down = np.ptp(result.keypoints, axis=0)
    assert result.camera.image_size == (960, 1280) and across > 2 * down


def test_someone_who_stands_on_their_hands_still_does(upright, tmp_path):
    avatar, pose = upright.avatar, upright.avatar.params.pose_rotvecs.copy()
    for side, sign in (("left", 1), ("right", -1)):
        for joint, radians in (("collar", 0.4), ("shoulder", 0.9), ("elbow", 0)):
            pose[JOINT[f"{side}_{joint}"]] = 0, 0, sign * radians
    reaching = replace(
        upright, model=avatar.model, params=replace(avatar.params, pose_rotvecs=pose)
    )
    drawn = render_view(reaching, 0, 800, width=600, texture=decode(avatar.albedo_png))
    result = bodycast.fit(saved(np.rot90(drawn, 2), tmp_path / "a.png"))
    assert not any("was turned" in warning for warning in result.warnings)
    assert result.keypoints[0, 1] > result.keypoints[11:13, 1].max()


def test_an_upright_photo_costs_no_further_look(example_photo, monkeypatch):
    monkeypatch.delattr("bodycast.perception.orientation.detect_people")
    assert bodycast.fit(example_photo).warnings == ()
