"""The user's own parsing and kinds, from the command line to the avatar."""

import numpy as np
import pytest
from PIL import Image

import bodycast
from bodycast.cli import main
from bodycast.photo.parsing_file import encode_parsing, read_parsing
from bodycast_core.errors import BodycastError
from bodycast_core.records.parsing import UNLABELLED, Label
from bodycast_core.result_file import read_result

CLOTH = [Label.TOP, Label.OUTERWEAR, Label.TROUSERS, Label.SKIRT, Label.DRESS]


def test_a_painted_parsing_and_a_chosen_hat_dress_the_avatar(example_photo, tmp_path):
    path = tmp_path / "person_parsing.png"
    path.write_bytes(bodycast.scan(example_photo).parsing_png)
    found = read_parsing(path)
    painted = np.where(np.isin(found, CLOTH), Label.DRESS, UNLABELLED).astype(np.uint8)
    Image.fromarray(painted.repeat(2, 0).repeat(2, 1)).save(path)  # grey, and at another size
    options = ["--parsing", tmp_path, "--hat", "cap", "-o", tmp_path / "out"]
    assert main(["avatar", *map(str, [example_photo, *options])]) == 0
    parts = read_result(tmp_path / "out/person/result.npz").avatar.parts
    assert [part.label for part in parts if part.label in CLOTH] == [Label.DRESS]
    assert [part.kind for part in parts if part.name == "hat"] == ["cap"]
    written = read_parsing(tmp_path / "out/person/parsing.png")
    assert np.array_equal(written, np.where(painted == UNLABELLED, found, painted))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"words", "is damaged, or is not a JPEG"),
        (encode_parsing(np.ones((9, 90), np.uint8)), "not the shape"),
    ],
)
def test_a_wrong_parsing_is_refused(example_photo, tmp_path, content, message):
    (path := tmp_path / "parsing.png").write_bytes(content)
    with pytest.raises(BodycastError, match=message):
        bodycast.avatar(example_photo, parsing=path)


def test_an_unknown_kind_is_refused(example_photo):
    with pytest.raises(BodycastError, match="trousers or skirt or dress"):
        bodycast.avatar(example_photo, legwear="kilt")
