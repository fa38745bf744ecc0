from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).resolve().parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of evaluation photos and training assets beside the checkout."""
    folder = ROOT.parent / "shared"
    if not (folder / "eval").is_dir():
        pytest.skip("needs the photos and assets of ../shared, which the project may not ship")
    return folder


@pytest.fixture(scope="session")
def fixtures():
    """Files of format version 1, which every later version must open."""
    return ROOT / "tests" / "fixtures"


@pytest.fixture(scope="session")
def example_photo():
    return ROOT / "examples" / "person.jpg"
