"""Following a person through pictures, with the real networks."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from bodycast.networks.loading import load_networks
from bodycast.perception.inference import perceive_person
from bodycast.photo.video import Video
from bodycast.runtime.progress import SILENT
from bodycast.tracking.camera_motion import Background, camera_moves
from bodycast.tracking.following import Follower
from bodycast.tracking.landmarks import landmark_models
from bodycast.tracking.looks import take_look
from bodycast.tracking.observations import observe_video
from bodycast.tracking.optical_flow import Flow
from bodycast.tracking.patches import Patch, Pyramid
from bodycast.tracking.search import Searcher
from bodycast_core.errors import BodycastError

WIDTH, HEIGHT = 640, 400


@pytest.fixture(scope="module")
def network():
    return load_networks(device="cpu").decoders


@pytest.fixture(scope="module")
def person(example_photo, network):
    """(h, w, 4), cut out."""
    with Image.open(example_photo) as image:
        rgb = np.array(image.convert("RGB").resize((400 * image.width // image.height, 400)))
    mask = perceive_person(rgb, (0, 0, *rgb.shape[1::-1]), network).mask
    left, top, width, height = cv2.boundingRect(np.uint8(mask > 127))
    return np.dstack([rgb, mask])[top : top + height, left : left + width]


def wall(width=WIDTH, height=HEIGHT):
    tiles = np.random.default_rng(0).integers(150, 215, (height // 20, width // 20, 1), np.uint8)
    return cv2.GaussianBlur(tiles.repeat(20, 0).repeat(20, 1).repeat(3, 2), None, 1)


def scene(*people):
    """Paste (picture, middle column) pairs on the wall, the nearest last."""
    frame = Image.fromarray(wall())
    for picture, column in people:
        cut_out = Image.fromarray(picture)
        frame.paste(
            cut_out, (int(column) - cut_out.width // 2, HEIGHT - 5 - cut_out.height), cut_out
        )
    return np.array(frame)


def observed(frames, network, number=1, fps=5):
    def read(rows, size):
        return (frames[row].copy for row in rows)

    video = Video(Path("made.mp4"), (WIDTH, HEIGHT), np.arange(len(frames)) / fps, fps, None, read)
    return observe_video(video, number, network, SILENT)


def in_other_clothes(person):
    other, clothes = person.copy(), slice(len(person) // 6, None)
    other[clothes, :, :3] = other[clothes, :, :3] * (0.45, 0.25, 0.25) + (110, 0, 0)
    return other


def test_a_person_is_kept_past_another_and_found_again(person, network):
    other = in_other_clothes(person)
    crossing = [scene((person, 320), (other, column)) for column in np.linspace(570, 70, 16)]
    frames = [scene((person, 320)), *crossing, *[scene((other, 320))] * 12]
    frames += [scene((person, 120), (other, 320))] * 12
    observations, moves = observed(frames, network)
    samples = observations.samples
    columns = samples.boxes[:, ::2].mean(1)
    assert not moves
    assert samples.seen[[0, 3, -1]].all()
    assert samples.seen[13:17].any()
    assert np.abs(columns[:17] - 320)[samples.seen[:17]].max() < 60
    assert not samples.seen[17:29].any()
    assert columns[-1] == pytest.approx(120, abs=20)


@pytest.mark.parametrize("how", ["rises into view", "lies"])
def test_a_poor_first_look_does_not_lose_the_person(person, network, how):
    frames = [scene((np.rot90(person[::2, ::2]).repeat(2, 0).repeat(2, 1), 320))] * 5
    if how == "rises into view":
        frames = [
            scene((person[:rows], 320)) for rows in np.linspace(70, len(person), 8, dtype=int)
        ]
    assert observed(frames, network)[0].samples.seen[-2:].all()


def test_someone_who_enters_just_after_the_start_is_found_at_once(person, network):
    frames = [scene()] * 2 + [scene((person, 320))] * 4
    assert observed(frames, network)[0].samples.seen[2:].all()


def test_a_view_at_the_frames_edge_lets_no_stranger_in_later(person, network):
    small = cv2.resize(person, None, fx=0.8, fy=0.8, interpolation=cv2.INTER_AREA)
    small = np.pad(small, ((0, 30), (0, 0), (0, 0)))  # clear of the edge
    stranger = Pyramid(scene((in_other_clothes(person), 320)))
    look = take_look(stranger.rgb, np.array([200, 0, 440, HEIGHT]), network)
    with landmark_models() as models:
        follower = Follower(Searcher(network), models, 1, 1)
        assert all(follower.step(time, Pyramid(scene((small, 320)))) for time in (0, 0.2))
        follower._remember(replace(look, outline=look.outline + np.array([0, 50])), stranger)
        assert not [follower.step(time, Pyramid(scene())) for time in (0.4, 0.6, 0.8, 1)][-1]
        assert not any(follower.step(time, stranger) for time in range(3, 9))
        assert any(follower.step(time, Pyramid(scene((small, 200)))) for time in range(9, 15))


def test_a_number_that_is_nobodys_is_refused(person, network):
    with pytest.raises(BodycastError, match="no person 2: no frame shows more than 1"):
        observed([scene((person, 320))] * 2, network, 2)
    with pytest.raises(BodycastError, match="No person"):
        observed([scene()] * 2, network)


@pytest.mark.parametrize(("mirrored", "turns"), [(True, 0), (False, 1), (True, -2)])
def test_a_turned_or_mirrored_look_finds_the_same_body(person, network, mirrored, turns):
    frame = scene((person, 250))
    plain = take_look(frame, np.array([150, 0, 350, HEIGHT]), network)
    corners = np.zeros((HEIGHT, WIDTH), np.uint8)
    corners[:, 150:350] = 1
    box = np.reshape(cv2.boundingRect(np.rot90(corners, -turns).copy()), (2, 2)).cumsum(0).ravel()
    look = take_look(np.rot90(frame, -turns), box, network, mirrored, turns)
    middle = np.array(np.rot90(corners, -turns).shape[::-1]) @ (0.5, 0.5j)
    joints = (look.cues.joints @ (1, 1j) - middle) / 1j**turns + complex(WIDTH, HEIGHT) / 2
    assert np.abs(joints - plain.cues.joints @ (1, 1j)).mean() < 5
    across = look.cues.axes[..., :2] @ (1, 1j) / 1j**turns
    assert np.median(np.abs(across - plain.cues.axes[..., :2] @ (1, 1j))) < 0.2


@pytest.mark.parametrize("side", [50, 330])
def test_a_patch_shows_the_pixels_that_it_names(side):
    frame = np.zeros((400, 400, 3), np.uint8)
    frame[190:206, 198:214] = 255
    patch = Patch.square(np.array([200.0, 200]), side, np.array([1.0, -2]), 64, mirrored=True)
    moments = cv2.moments(Pyramid(frame).grey(patch))
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
    assert patch.to_frame(centre) == pytest.approx([206, 198], abs=0.3)


def test_the_flow_follows_a_moving_person(person):
    before, after = (Pyramid(scene((person, column))) for column in (300, 309))
    flow = Flow.between(before, after, np.array([200.0, 0, 400, HEIGHT]))
    moves, confidence = flow.at(np.array([[300.0, 150], [195, 380]]))
    assert moves == pytest.approx(np.array([[9, 0], [0, 0]]), abs=0.7)
    assert confidence.min() > 0.5


@pytest.mark.parametrize(("pan", "zoom", "moves"), [(0, 0, False), (9, 0, True), (0, 0.01, True)])
def test_a_pan_or_a_zoom_is_noticed_and_a_shake_is_measured(pan, zoom, moves):
    background, whole, found = Background((WIDTH, HEIGHT)), wall(1000, 600), []
    shakes = np.random.default_rng(1).normal(0, 1.5, (12, 2)) * (np.arange(12) > 0)[:, None]
    for number, shake in enumerate(shakes):
        centre = np.add((400 + pan * number, 300), shake)
        frame = Pyramid(whole).take(
            Patch(centre, (1 - zoom * number) * np.eye(2), (WIDTH, HEIGHT))
        )
        frame[100:, 40 * number :][:, :120] = whole[:300, :120] // 2  # someone passes
        found.append(background.to_first(Pyramid(frame), np.array([280, 50, 360, 380])))
    assert camera_moves(np.array(found), (WIDTH, HEIGHT)) == moves
    if not moves:
        assert np.array(found) @ (320, 200, 1) - (320, 200) == pytest.approx(shakes, abs=0.5)
