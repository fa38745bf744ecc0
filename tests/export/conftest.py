import pytest

from made_characters import made_character


@pytest.fixture(scope="session")
def character():
    return made_character()
