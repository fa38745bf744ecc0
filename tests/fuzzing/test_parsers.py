"""Every parser makes of a damaged file either sound, finite values or a message.

BODYCAST_FUZZ_CASES sets how many cases each gets. They are seeded, so a failure comes back.
"""

import dataclasses
import io
import json
import os
import pickle
import random

import numpy as np
import pytest

from bodies.test_bvh import mixamo_text, random_poses
from bodycast.perception import openpose
from bodycast_core import smplx_file, wire
from bodycast_core.body import BodyParams, pose_body
from bodycast_core.errors import BodycastError
from bodycast_core.motion import read_motion
from bodycast_core.open_body import open_body
from bodycast_core.result_file import read_result, write_result
from bodycast_core.skeleton import PARENTS
from fuzzing.mutations import damaged_bytes, damaged_npz, damaged_text
from made_results import made_result
from synth_renderer import settings
from synth_renderer.assets import makehuman

CASES = int(os.environ.get("BODYCAST_FUZZ_CASES", 100))
# Later cases that once failed. They stay the same for as long as the sound file does.
FOUND = {
    "pose.json": [239, 477],
    "model.npz": [100, 177, 283],
    "clip.npz": [308, 350, 975],
    "result.npz": [471, 564, 616, 953, 985],
    "messages": [484],
}

MHCLO = """# a comment
name pin
tag Casual
basemesh hm08
obj_file pin.obj
x_scale 5399 11998 1.434
verts 0
material pin.mhmat
0 1 2 0.5 0.25 0.25 1 2 3
7
3 4 5 1.2 -0.1 -0.1 0 0 0.1
delete_verts
4 10 - 12
"""
OBJ = "v 0 0 0\nv 0 1 0\nv 1 0 0\nv 1 1 0\nvt 0 0.5\nvt 1 1\nf 1/1/1 2/2/1 3/1 4\n"
MHMAT = "name pin\ntag young\ndiffuseColor 1 1 1\ndiffuseTexture data/skins/pin.png\n"
TOML = """clothes.styles = "tight"
[camera]
framings = { whole = 3, torso = 1 }
focal_mm = [30, 50]
[photo]
samples = 4
contrast = 1.1
"""


def npz(**arrays):
    stream = io.BytesIO()
    np.savez(stream, **arrays)
    return stream.getvalue()


def openpose_json():
    person = {
        f"{part}_keypoints_2d": [number for k in range(count) for number in (9 * k, 200, 0.8)]
        for part, count in (("pose", 25), ("hand_left", 21))
    }
    return json.dumps({"version": 1.3, "people": [person]}, indent=1)


def model_npz():
    """SMPL-X's layout, on four vertices."""
    return npz(
        v_template=np.array([[0, -1, 0], [0.3, 0, 0], [0, 0.7, 0], [0, 0, 0.2]]),
        f=np.array([[0, 1, 2], [0, 2, 3]], np.uint32),
        shapedirs=np.full((4, 3, 20), 0.01),
        posedirs=np.zeros((4, 3, 486)),
        J_regressor=np.full((55, 4), 0.25),
        weights=np.eye(4, 55),
        kintree_table=np.array([PARENTS, range(55)]),
        vt=np.eye(3, 2),
        ft=np.array([[0, 1, 2], [0, 2, 1]]),
        hands_meanl=np.zeros(45),
        hands_meanr=np.zeros(45),
        lmk_faces_idx=np.ones(51, int),
        lmk_bary_coords=np.full((51, 3), 1 / 3),
    )


def result_npz():
    stream = io.BytesIO()
    write_result(made_result(model=open_body().with_components(1, 1)), stream)
    return stream.getvalue()


def posed_model(path):
    smplx_file._load.cache_clear()  # a file that is rewritten at once may keep its time and size
    model = smplx_file.load_smplx(path)
    return model, pose_body(model, BodyParams.t_pose(np.ones(3)))


def posed_result(path):
    result = read_result(path)
    return result, result.body


def messages(path):
    decoder = wire.Decoder()
    decoder.feed(path.read_bytes())
    return list(iter(decoder.pop, None))


def conversation():
    sent = wire.Hello("token", 1, "1"), wire.Request("fit", "a", height=1.7), wire.File(2)
    return b"".join(map(wire.encode, (*sent, wire.Chunk(b"ab"), wire.Progress(0.5, "Fitting"))))


TEXTS = {
    "pin.mhclo": (lambda: MHCLO, makehuman.read_proxy),
    "pin.obj": (lambda: OBJ, lambda path: makehuman.read_mesh(path, 4)),
    "pin.mhmat": (lambda: MHMAT, makehuman.read_material),
    "dataset.toml": (lambda: TOML, lambda path: settings.load_settings("wild", path)),
    "keypoints.json": (openpose_json, lambda path: openpose.read_openpose(path, (400, 400))),
    "clip.bvh": (lambda: mixamo_text(random_poses(2)), read_motion),
    "pose.json": (lambda: json.dumps({"pose": [0.1] * 165}, indent=1), read_motion),
}
ARCHIVES = {
    "model.npz": (model_npz, posed_model),
    "clip.npz": (
        lambda: npz(poses=np.full((3, 156), 0.1), trans=np.eye(3), mocap_framerate=60),
        read_motion,
    ),
    "result.npz": (result_npz, posed_result),
}
PARSERS = TEXTS | ARCHIVES | {"messages": (conversation, messages)}


def leaves(value):
    if dataclasses.is_dataclass(value):
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [leaf for each in value for leaf in leaves(each)]
    return [value]


def is_finite(value):
    numbers = [leaf for leaf in leaves(value) if isinstance(leaf, float | np.ndarray | np.number)]
    return all(np.isfinite(each).all() for each in numbers)


@pytest.mark.filterwarnings("ignore")  # of overflows on the way to a refusal
@pytest.mark.parametrize("name", PARSERS)
def test_damage_gives_finite_values_or_a_message(name, tmp_path):
    (make, read), path = PARSERS[name], tmp_path / name
    sound = make().encode() if name in TEXTS else make()
    damage = damaged_text if name in TEXTS else damaged_npz if name in ARCHIVES else damaged_bytes
    path.write_bytes(sound)
    assert is_finite(read(path))
    refused, faults = 0, {}
    for seed in [*range(CASES), *FOUND.get(name, [])]:
        path.write_bytes(damage(random.Random(seed), sound))
        try:
            if not is_finite(read(path)):
                faults.setdefault("a value that is not finite", []).append(seed)
        except BodycastError:
            refused += 1
        except Exception as error:
            faults.setdefault(f"{error!r:.60}", []).append(seed)
    assert not faults, {fault: seeds[:5] for fault, seeds in faults.items()}
    assert refused or name == "pin.mhmat"


@pytest.mark.parametrize("name", TEXTS)
def test_a_text_file_as_people_save_it_reads_the_same(name, tmp_path):
    make, read = TEXTS[name]
    folder = tmp_path / "my 写真 é"
    folder.mkdir()
    clean = folder / name
    messy = clean.with_suffix(clean.suffix.upper())
    clean.write_text(make())
    expected = leaves(read(clean))
    clean.unlink()
    messy.write_text(make().replace(" ", "\t ") + "\n\n", "utf-8-sig", newline="\r\n")
    np.testing.assert_equal(leaves(read(messy)), expected)


@pytest.mark.parametrize("name", TEXTS)
def test_a_vast_text_file_is_refused_unread(name, tmp_path):
    with (tmp_path / name).open("wb") as file:
        file.truncate(2**31)
    with pytest.raises(BodycastError, match="larger than"):
        TEXTS[name][1](tmp_path / name)


@pytest.mark.parametrize("name", ARCHIVES)
def test_a_pickle_in_an_archive_is_never_opened(name, tmp_path, monkeypatch):
    make, read = ARCHIVES[name]
    keys = np.load(io.BytesIO(make())).files
    (tmp_path / name).write_bytes(npz(**dict.fromkeys(keys, np.array({}))))
    monkeypatch.setattr(pickle, "load", lambda *_, **__: pytest.fail("it was unpickled"))
    with pytest.raises(BodycastError):
        read(tmp_path / name)
