"""What the Python functions say to arguments of the wrong kind."""

import io
from pathlib import Path

import numpy as np
import pytest

import bodycast


@pytest.mark.parametrize(
    ("function", "argument", "message"),
    [
        (bodycast.track, io.BytesIO(), "a video as its path"),
        (bodycast.load, io.BytesIO(), "a result as its path"),
        (bodycast.fit, np.zeros((64, 64, 3), np.uint8), "a photo as its path"),
        (bodycast.fit, b"\xff\xd8\xff\0", "a photo as its path"),
        (bodycast.avatar, io.StringIO(), "binary mode"),
        (bodycast.one_person, "photos", "as a list"),
        (bodycast.one_person, Path("photos"), "as a list"),
        (bodycast.one_person, io.BytesIO(b"\n\n"), "as a list"),
    ],
)
def test_an_input_of_the_wrong_kind_is_refused_in_words(function, argument, message):
    with pytest.raises(bodycast.BodycastError, match=message):
        function(argument)


def test_everyone_takes_no_persons_number(example_photo):
    with pytest.raises(bodycast.BodycastError, match="takes no person"):
        bodycast.everyone(example_photo, person=2)
