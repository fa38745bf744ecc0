import bpy
import pytest
from addon import session


@pytest.fixture(autouse=True)
def empty_file():
    bpy.ops.wm.read_homefile(use_empty=True)
    session.notice = None


def pytest_sessionfinish():
    session.stop_backend()
