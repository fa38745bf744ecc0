import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

import bodycast
from bodycast.cli import main
from bodycast.perception.keypoints import FACE
from bodycast.photo import decode


@pytest.fixture(scope="module")
def photos(example_photo, tmp_path_factory):
    """The example, its mirror image, its face with a green spot, someone else, and nobody."""
    folder, front = tmp_path_factory.mktemp("photos"), Image.open(example_photo)
    front.save(folder / "front.jpg")
    ImageOps.mirror(front).save(folder / "Mirrored ß.JPG")
    Image.new("RGB", (300, 400), "grey").save(folder / "nobody.png")
    (folder / "broken.jpg").write_bytes(b"no photo")

    result = bodycast.fit(example_photo)
    landmarks = result.found_keypoints[FACE, :2]
    centre, side = landmarks.mean(0), np.ptp(landmarks, axis=0).max()
    box = np.concatenate([centre - 1.3 * side, centre + 1.3 * side])
    face = front.resize((600, 600), Image.Resampling.LANCZOS, tuple(box.clip(0)))
    cheek = (landmarks[[2, 31]].mean(0) - box.clip(0)[:2]) * 600 / (2.6 * side)
    ImageDraw.Draw(face).circle(tuple(cheek + np.array([0, -20])), 7, (0, 200, 0))
    face.save(folder / "face.jpg", quality=95)

    clothes = decode(result.mask_png)[..., 0] > 127
    clothes[: int(landmarks[:, 1].max() + 0.3 * side)] = False
    stranger = np.array(front)
    stranger[clothes] = 0.3 * stranger[clothes] + (170, 10, 120)
    Image.fromarray(stranger).save(folder / "stranger.jpg")
    pair = np.hstack([stranger[:, 160:580], np.array(front)[:, 579:159:-1]])
    Image.fromarray(pair).save(folder / "pair.jpg")
    return folder


def test_bad_photos_are_named_and_the_rest_make_one_result(photos, tmp_path, capsys):
    names = ["front.jpg", "nobody.png", "Mirrored ß.JPG", "broken.jpg", "stranger.jpg"]
    arguments = ["--same-person", "--height", "1.8", "--waist", "0.85", "-o", str(tmp_path)]
    assert main(["fit", *(str(photos / name) for name in names), *arguments]) == 1
    assert [each.name for each in tmp_path.iterdir()] == ["front"]
    said = capsys.readouterr().err
    assert "nobody.png was left out. No person was found" in said
    assert "broken.jpg was left out" in said and "Mirrored" not in said
    assert "stranger.jpg was left out" in said and "someone else" in said
    sizes = bodycast.load(tmp_path / "front" / "result.npz").measurements
    assert (sizes.height, sizes.waist) == pytest.approx((1.8, 0.85), abs=0.001)


def test_a_close_up_gives_the_face_its_detail_even_if_it_comes_first(photos):
    front = io.BytesIO((photos / "front.jpg").read_bytes())
    result = bodycast.one_person([photos / "face.jpg", front], atlas=1024)
    assert result.name == "face" and not result.warnings
    assert result.camera.image_size == Image.open(photos / "front.jpg").size
    red, green, blue = decode(result.avatar.albedo_png).astype(int).transpose(2, 0, 1)
    assert (green > np.maximum(red, blue) + 60).sum() > 5


def test_the_person_is_chosen_in_the_first_photo_with_a_body(photos):
    chosen = bodycast.fit(photos / "pair.jpg", person=2)
    result = bodycast.one_person([photos / "face.jpg", photos / "pair.jpg"], "fit", person=2)
    assert result.person == 2
    np.testing.assert_allclose(result.keypoints, chosen.keypoints, atol=1)


def test_the_command_says_that_there_was_a_choice(photos, tmp_path, capsys):
    assert main(["fit", str(photos / "pair.jpg"), "--same-person", "-o", str(tmp_path)]) == 0
    assert "1 more found" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["front.jpg", "stranger.jpg"])
def test_in_a_further_photo_the_same_person_is_found_among_others(photos, name):
    assert bodycast.one_person([photos / name, photos / "pair.jpg"], "fit").warnings == ()


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["face.jpg", "broken.jpg"], {}, "No photo shows a body.*broken.jpg.*only a face"),
        (["face.jpg", "pair.jpg"], {"person": 9}, "no person 9: 2 were found"),
        (["front.jpg", "pair.jpg"], {"person": 2}, "no person 2: 1 was found"),
        (["broken.jpg", "pair.jpg"], {"person": 2}, "2 cannot be chosen. broken.jpg"),
        ([], {}, "1 to 8 photos, not 0"),
        (["front.jpg"] * 9, {}, "1 to 8 photos, not 9"),
        (["front.jpg"] * 2, {"person": "all"}, "not all"),
        (["front.jpg"] * 2, {"mask": "mask.png"}, "--mask must be a folder"),
    ],
)
def test_what_cannot_make_a_person_is_refused(photos, names, options, message):
    with pytest.raises(bodycast.BodycastError, match=message):
        bodycast.one_person([photos / name for name in names], **options)
