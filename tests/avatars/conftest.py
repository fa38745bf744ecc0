import pytest

from bodycast.avatars.builder import make_avatar
from bodycast.results import decode_view
from bodycast_core.body.open_body import open_body
from made_people import Person


@pytest.fixture(scope="session")
def person():
    return Person(open_body().with_components(4, 52))


@pytest.fixture(scope="session")
def scanned(person):
    return person.scanned()


@pytest.fixture(scope="session")
def avatar(scanned):
    return make_avatar([decode_view(scanned)])
