"""Installs the built zip as a user does. Importing this makes the add-on's modules importable."""

import importlib
import importlib.util
import os
import time
from pathlib import Path

import bpy
import numpy as np

INPUTS = Path(os.environ["BODYCAST_TEST_INPUTS"])
ZIP = next(INPUTS.glob("bodycast-*.zip"))
PHOTO = INPUTS / "person.jpg"
PACKAGE = "bl_ext.user_default.bodycast"

assert not any(map(importlib.util.find_spec, ["msgpack", "bodycast_core", "PIL", "torch"]))
bpy.ops.extensions.package_install_files(
    filepath=str(ZIP), repo="user_default", enable_on_install=True
)
bpy.context.preferences.system.use_online_access = True  # a new machine lacks the backbone


def module(name):
    return importlib.import_module(f"{PACKAGE}.{name}")


session = module("backend.session").session
wire = importlib.import_module("bodycast_core.formats.wire")
read_result = importlib.import_module("bodycast_core.result_file").read_result
BodycastError = importlib.import_module("bodycast_core.errors").BodycastError


def import_file(name):
    """Import one of the prepared results. Gives it, and the armature and mesh made of it."""
    result = read_result(INPUTS / name)
    rig = module("person.importer").add_result(bpy.context, result, True)
    return result, rig, rig.children[0]


def evaluated_vertices(mesh):
    """The (V, 3) world positions that Blender shows, after shape keys and modifiers."""
    evaluated = mesh.evaluated_get(bpy.context.evaluated_depsgraph_get())
    matrix, points = (
        np.array(evaluated.matrix_world),
        module("scene.meshes").positions(evaluated.data),
    )
    return module("scene.axes").from_blender(points @ matrix[:3, :3].T + matrix[:3, 3])


def error_mm(mesh, vertices):
    return 1000 * abs(evaluated_vertices(mesh) - vertices).max()


def wait_until(condition, step=session.poll):
    """Stand in for Blender's timers, which do not fire in a script."""
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        step()
        time.sleep(0.002)


def start(kind="fit", photo=PHOTO):
    session.start(module("create.tasks").creation(wire.Request(kind, photo.stem), [photo], True))


def finish():
    wait_until(lambda: session.job is None and session.thumbnail_job is None)


def rigs():
    return [found for found in bpy.data.objects if found.type == "ARMATURE"]
