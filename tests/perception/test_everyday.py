"""Who is a person, in real photos with clutter and animals."""

import pytest
from PIL import Image

import bodycast
from made_subjects import subjects_in


def everyday(shared, number):
    return shared / "eval" / "everyday" / f"{number:012}.jpg"


@pytest.mark.parametrize("number", [30752, 386912], ids=["beside a dog", "beside a monitor"])
def test_one_person_is_fitted_once(shared, number):
    assert [each.person for each in bodycast.everyone(everyday(shared, number), "fit")] == [1]


def test_a_box_on_clutter_does_not_give_the_first_person_again(shared):
    subjects = subjects_in(everyday(shared, 222564))
    with pytest.raises(bodycast.BodycastError, match="person 2"):
        subjects.get(2)


def test_a_dog_is_nobody(shared, tmp_path):
    Image.open(everyday(shared, 30752)).crop((335, 250, 470, 410)).save(tmp_path / "dog.png")
    with pytest.raises(bodycast.BodycastError, match="No person"):
        bodycast.fit(tmp_path / "dog.png")
