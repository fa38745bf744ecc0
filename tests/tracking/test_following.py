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
from bodycast.tracking.identity import Identity
from bodycast.tracking.looks import take_look
from bodycast.tracking.observations import observe_video
from bodycast.tracking.optical_flow import Flow
from bodycast.tracking.patches import Patch, Pyramid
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


def test_a_glimpse_at_the_edge_is_no_part_of_the_track(person, network):
    glimpse = scene((in_other_clothes(person)[:200], 320))
    frames = [glimpse, *[scene()] * 4, *[scene((person, 320))] * 10]
    observations = observed(frames, network)[0]
    assert observations.samples.seen[-1]
    assert not observations.samples.seen[:5].any()
    assert observations.look_times[0] >= 1


def test_someone_who_enters_just_after_the_start_is_found_at_once(person, network):
    frames = [scene()] * 2 + [scene((person, 320))] * 4
    assert observed(frames, network)[0].samples.seen[2:].all()


def test_a_twin_is_not_taken_up_when_the_person_leaves(person, network):
    columns = [200, 200, 140, 80, 20, -40, *[-200] * 11, 20, 80, *[140] * 5]
    frames = [scene((person, 520 - 6 * n), (person, column)) for n, column in enumerate(columns)]
    samples = observed(frames, network)[0].samples
    assert samples.seen[[0, -1]].all()
    assert not samples.seen[6:17].any()
    assert samples.boxes[samples.seen, 2].max() < 300


def test_twins_who_cross_are_not_mixed_up(person, network):
    columns = [*np.linspace(170, 560, 14), 560, 560]
    frames = [scene((person, column), (person, WIDTH - column)) for column in columns]
    frames = [scene((person, 170)), *frames, *[scene((person, 80))] * 6]
    samples = observed(frames, network, fps=4)[0].samples
    assert samples.seen[:3].all()
    assert (samples.boxes[11:, 0] > 300)[samples.seen[11:]].all()


@pytest.fixture(scope="module")
def look_at(person, network):
    """Gives a look at the person, or at someone in other clothes, moved to a column."""
    small = cv2.resize(person, None, fx=0.8, fy=0.8, interpolation=cv2.INTER_AREA)
    small = np.pad(small, ((0, 30), (0, 0), (0, 0)))  # clear of the edge
    other_shoes = small.copy()
    other_shoes[-65:, :, :3] = 255 - other_shoes[-65:, :, :3] // 2
    pictures = {"alike": small, "unlike": in_other_clothes(small), "other shoes": other_shoes}
    looks = {
        name: take_look(scene((picture, 320)), np.array([240, 70, 400, 380]), network)
        for name, picture in pictures.items()
    }

    def moved(column, who="alike", down=0):
        return replace(looks[who], outline=looks[who].outline + np.array([column - 320, down]))

    return moved


def gone_left(look_at, *bystanders):
    """Someone who was last seen at the left edge, after one second."""
    identity = Identity(look_at(200), 0, (WIDTH, HEIGHT))
    identity.remember(look_at(200), 0)
    identity.remember_bystanders(bystanders, 0)
    identity.remember(look_at(30), 1)
    return identity


def taken_up(identity, start, *looks):
    """Whether any of the looks, each alone in its frame, is taken for the person."""
    return any(identity.found_among([look], start + 0.4 * n) for n, look in enumerate(looks))


@pytest.mark.parametrize(
    ("time", "column", "is_them"),
    [(1.4, 60, True), (9, 60, True), (1.4, 580, False), (9, 580, True)],
)
def test_nobody_returns_by_another_edge_before_they_could_walk_round(
    look_at, time, column, is_them
):
    assert taken_up(gone_left(look_at), time, *[look_at(column)] * 20) == is_them


def test_where_strangers_come_and_go_the_person_must_return_the_way_they_left(look_at):
    identity = gone_left(look_at)
    assert not taken_up(identity, 5, *[look_at(580, "unlike")] * 3)
    assert not taken_up(identity, 15, *map(look_at, range(580, 50, -50)))
    assert taken_up(identity, 25, look_at(60))


def test_a_return_is_in_doubt_while_a_twin_is_out_of_sight_too(look_at):
    assert not taken_up(gone_left(look_at, look_at(500)), 9, *[look_at(60)] * 3)
    assert taken_up(gone_left(look_at, look_at(500, "unlike")), 9, look_at(60))


def test_of_two_who_suit_alike_neither_is_taken_when_the_other_has_gone(look_at):
    identity = gone_left(look_at)
    assert identity.found_among([look_at(60), look_at(220)], 9) is None
    assert not taken_up(identity, 9.4, *[look_at(60)] * 20)


def test_one_unlike_limb_makes_a_stranger_even_once_it_is_hidden(look_at):
    shod = look_at(60, "other shoes")
    weights = shod.appearance.weights * (np.arange(8) < 7)
    footless = replace(shod, appearance=replace(shod.appearance, weights=weights))
    assert taken_up(gone_left(look_at), 9, footless)
    assert not taken_up(gone_left(look_at), 9, shod, shod, *[footless] * 5)


def test_a_view_at_the_frames_edge_lets_no_stranger_in_later(look_at):
    identity = gone_left(look_at)
    identity.remember(look_at(30, "unlike", down=50), 1.2)
    assert not taken_up(identity, 3, *[look_at(60, "unlike")] * 3)
    assert taken_up(identity, 9, look_at(60))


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
