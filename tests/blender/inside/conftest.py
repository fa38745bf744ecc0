import os
import sys

import bpy
import pytest
from addon import session


@pytest.fixture(autouse=True)
def empty_file():
    bpy.ops.wm.read_homefile(use_empty=True)
    session.notice = None


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main():
    status = yield
    if backend := session.backend:
        session.stop_backend()
        backend.process.wait()
    if bpy.app.version < (4, 3):  # that module crashes as it exits, after any export of glTF
        sys.stdout.flush()
        os._exit(status)
    return status
