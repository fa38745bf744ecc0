"""Who is a person, in real photos with clutter and animals."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import bodycast
from bodycast.perception.selection import Selector
from made_subjects import subjects_in


def everyday(shared, number):
    return shared / "eval" / "everyday" / f"{number:012}.jpg"


@pytest.mark.parametrize("number", [30752, 386912], ids=["beside a dog", "beside a monitor"])
def test_one_person_is_fitted_once(shared, number):
    assert [each.person for each in bodycast.everyone(everyday(shared, number), "fit")] == [1]


def test_a_box_on_clutter_does_not_give_the_first_person_again(shared):
    subjects = subjects_in(everyday(shared, 222564))
    scene, stove = subjects.scene, [225, 225, 365, 415]  # which takes in the cook's arm
    people = replace(scene.people, boxes=np.vstack([scene.people.boxes[0], stove]))
    with pytest.raises(bodycast.BodycastError, match="person 2"):
        Selector(replace(scene, people=people), subjects.job.networks.decoders).select(2)


def test_a_dog_is_nobody(shared, tmp_path):
    Image.open(everyday(shared, 30752)).crop((335, 250, 470, 410)).save(tmp_path / "dog.png")
    with pytest.raises(bodycast.BodycastError, match="No person"):
        bodycast.fit(tmp_path / "dog.png")
