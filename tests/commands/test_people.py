"""Partial photos, several people, estimated cameras and warnings, with the weights that ship."""

import itertools
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageOps

import bodycast
from bodycast import pipeline
from bodycast.cli import main
from bodycast.fitting.sides import resolve_left_right
from bodycast.perception import checks
from bodycast.photo import decode
from bodycast.subjects import Subjects
from made_subjects import subjects_in


@pytest.fixture(scope="module")
def whole(example_photo):
    return bodycast.fit(example_photo)


@pytest.fixture(scope="module")
def pair(example_photo, tmp_path_factory):
    """The example, and to its right its mirror image, smaller."""
    photo = Image.open(example_photo).crop((160, 0, 580, 960))
    canvas = photo.resize((840, 960))
    canvas.paste(photo, (0, 0))
    canvas.paste(ImageOps.mirror(photo), (420, 0))
    canvas.paste(ImageOps.mirror(photo).resize((378, 864)), (440, 30))
    path = tmp_path_factory.mktemp("pair") / "pair.png"
    canvas.save(path)
    return path


@pytest.mark.parametrize("part", ["headless", "legless", "torso"])
def test_a_part_of_a_person_gives_a_whole_standing_body(part, whole, example_photo, tmp_path):
    shoulders, hips = whole.keypoints[5:7, 1].mean(), whole.keypoints[11:13, 1].mean()
    top = 0 if part == "legless" else int(shoulders - 0.15 * (hips - shoulders))
    bottom = 960 if part == "headless" else int(hips + 0.3 * (hips - shoulders))
    Image.open(example_photo).crop((0, top, 720, bottom)).save(tmp_path / "part.png")
    result = bodycast.fit(tmp_path / "part.png")
    apart = np.linalg.norm(result.keypoints + np.array([0, top]) - whole.keypoints, axis=1)
    assert apart[5:13].mean() < 20 and apart.max() < 130
    assert np.ptp(result.body.vertices[:, 1]) > 0.95 * result.measurements.height
    assert result.guessed_sizes == (("height",) if part == "headless" else ("height", "inseam"))


def test_sizes_of_parts_out_of_frame_are_marked_as_guesses(whole, example_photo, tmp_path, capsys):
    shoulders, hips = whole.keypoints[5:7, 1].mean(), whole.keypoints[11:13, 1].mean()
    bust = tmp_path / "bust.png"
    Image.open(example_photo).crop((0, 0, 720, int((shoulders + hips) / 2))).save(bust)
    assert main(["fit", str(bust), "--height", "1.8", "-o", str(tmp_path)]) == 0
    said = capsys.readouterr().out
    assert re.findall(r"(\w+) [\d.]+ \(guessed\)", said) == ["waist", "hips", "inseam"]
    result = bodycast.load(tmp_path / "bust")
    assert (result.guessed_sizes, whole.guessed_sizes) == (("waist", "hips", "inseam"), ())
    typed = bodycast.reshape(result, waist=result.measurements.waist)
    assert typed.guessed_sizes == ("hips", "inseam")
    assert bodycast.one_person([bust, example_photo], "fit").guessed_sizes == ()


@pytest.fixture(scope="module")
def behind_a_wall(whole, example_photo, tmp_path_factory):
    pixels, path = np.array(Image.open(example_photo)), tmp_path_factory.mktemp("wall") / "a.png"
    pixels[int(whole.keypoints[13:15, 1].mean()) :] = (120, 110, 100)
    Image.fromarray(pixels).save(path)
    return bodycast.fit(path)


def test_sizes_of_hidden_parts_are_marked_as_guesses(behind_a_wall):
    assert behind_a_wall.guessed_sizes == ("height", "inseam")


def test_hidden_legs_do_not_fold_up_into_the_outline(behind_a_wall, whole):
    assert np.abs(behind_a_wall.keypoints - whole.keypoints)[15:, 1].max() < 80


def test_everyone_shares_the_camera_and_the_floor(pair):
    first, second = bodycast.everyone(pair, "fit")
    assert (first.person, second.person, len(first.people_boxes)) == (1, 2, 2)
    assert first.keypoints[:, 0].max() < 420 < second.keypoints[:, 0].min()
    masks = [decode(each.mask_png)[..., 0] > 127 for each in (first, second)]
    assert not masks[0][:, 420:].any() and not masks[1][:, :420].any()
    np.testing.assert_array_equal(first.camera.intrinsics, second.camera.intrinsics)
    between = np.linalg.inv(first.camera.camera_from_world) @ second.camera.camera_from_world
    np.testing.assert_allclose(between[1, :3], (0, 1, 0), atol=1e-6)
    assert abs(between[1, 3]) < 0.02


def test_each_of_eight_in_a_row_is_found(example_photo, tmp_path):
    strip = np.asarray(Image.open(example_photo).crop((180, 0, 560, 960)))
    Image.fromarray(np.hstack([strip, strip[:, ::-1]] * 4)).save(tmp_path / "row.jpg")
    scene = subjects_in(tmp_path / "row.jpg").scene
    places = 8 * scene.people.boxes[:, ::2].mean(1) // scene.photo.rgb.shape[1]
    assert sorted(places) == list(range(8))


def test_each_of_eight_whose_hands_touch_is_found(shared, tmp_path):
    photo = shared / "eval" / "street" / "photos" / "0301.jpg"
    left, _, right, _ = subjects_in(photo).scene.people.boxes[0].astype(int)
    strip = np.asarray(Image.open(photo))[:, left:right]
    Image.fromarray(np.hstack([strip, strip[:, ::-1]] * 4)).save(tmp_path / "row.jpg")
    scene = subjects_in(tmp_path / "row.jpg").scene
    places = 8 * scene.people.boxes[:, ::2].mean(1) // scene.photo.rgb.shape[1]
    assert sorted(places) == list(range(8))


def test_someone_found_twice_has_only_their_first_number(pair):
    found = subjects_in(pair, person="all")
    people = replace(found.scene.people, boxes=found.scene.people.boxes[[0, 1, 1]])
    subjects = Subjects(replace(found.scene, people=people), found.job)
    with pytest.raises(bodycast.BodycastError, match="earlier number"):
        subjects.get(3)
    first, second = pipeline.results_of(subjects, "fit", found.job)
    assert (first.person, second.person) == (1, 2)
    assert re.match("Person 3 was left out.*earlier number, person 2", first.warnings[0])


@pytest.mark.parametrize("number", [1, 2])
def test_whoever_is_left_out_is_named_with_the_cause(number, pair, tmp_path, capsys, monkeypatch):
    looks = itertools.count(1)

    def one_is_too_small(keypoints, shrink):
        if next(looks) == number:
            raise bodycast.BodycastError("The person is too small.")

    monkeypatch.setattr(checks, "large_enough", one_is_too_small)
    assert main(["fit", str(pair), "--person", "all", "-o", str(tmp_path)]) == 0
    message, (folder,) = (
        f"Person {number} was left out. The person is too small.",
        tmp_path.iterdir(),
    )
    assert message in capsys.readouterr().err
    assert (result := bodycast.load(folder)).person == 3 - number and message in result.warnings


def test_the_command_chooses_among_people(pair, tmp_path, capsys):
    def fit(*options):
        return main(["fit", str(pair), "-o", str(tmp_path), *options])

    assert fit() == 0 and "1 more found" in capsys.readouterr().out
    assert fit("--person", "3") == 1 and "no person 3: 2 were found" in capsys.readouterr().err
    assert fit("--person", "all") == 0
    people = [bodycast.load(each / "result.npz").person for each in sorted(tmp_path.iterdir())]
    assert people == [1, 2]
    for wrong in (("--person", "0"), ("--person", "x"), ("--person", "all", "--height", "1.7")):
        with pytest.raises(SystemExit, match="2"):
            fit(*wrong)


def test_people_who_got_no_number_are_mentioned(pair, monkeypatch):
    assert not any("left out" in each for each in bodycast.everyone(pair, "fit")[0].warnings)
    monkeypatch.setattr("bodycast.perception.person_detection.MOST_PEOPLE", 1)
    (only,) = bodycast.everyone(pair, "fit")
    assert "More people seem to be there" in only.warnings[0]


def test_a_given_mask_is_said_to_leave_out_everyone_else(pair, tmp_path):
    (tmp_path / "mask.png").write_bytes(bodycast.fit(pair).mask_png)
    (only,) = bodycast.everyone(pair, "fit", mask=tmp_path / "mask.png")
    assert only.warnings[0].startswith("Anyone else was left out")


def test_a_flipped_reading_is_put_right(example_photo):
    subjects = subjects_in(example_photo)
    evidence = subjects.get().evidence
    wrong = replace(evidence.dense.flipped(), side_certainty=0.3)
    settled = resolve_left_right(replace(evidence, dense=wrong), None, subjects.job.config)
    np.testing.assert_array_equal(settled.joints, evidence.dense.joints)


def test_without_exif_the_camera_is_estimated(whole, example_photo, tmp_path):
    Image.fromarray(np.asarray(Image.open(example_photo))).save(tmp_path / "bare.png")
    result = bodycast.fit(tmp_path / "bare.png")
    assert (whole.focal_source, result.focal_source) == ("exif", "estimated")
    assert result.camera.intrinsics[0, 0] == pytest.approx(whole.camera.intrinsics[0, 0], rel=0.4)


def test_a_fit_that_misses_its_mask_says_so(whole, example_photo, tmp_path):
    mask = decode(whole.mask_png)[..., 0].copy()
    mask[300:, 100:620] = 255
    Image.fromarray(mask).save(tmp_path / "mask.png")
    assert whole.warnings == ()
    assert "fills only" in "".join(
        bodycast.fit(example_photo, mask=tmp_path / "mask.png").warnings
    )


def test_real_crops_are_found(shared):
    for name in ("headless", "torso"):
        for photo in sorted((shared / "eval" / name / "photos").iterdir())[::12]:
            truth = np.load(photo.parents[1] / "truth" / f"{photo.stem}.npz")
            labels = truth["mask"][slice(*truth["rows"])]
            found = subjects_in(photo).scene.first_look.mask > 127
            assert (found == (labels == 1))[labels != 2].mean() > 0.97
