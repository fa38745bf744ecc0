"""Every parser makes of a damaged file either sound, finite values or a message.

BODYCAST_FUZZ_SEEDS, as FIRST-END, chooses the cases. They are seeded, so a failure comes back.
"""

import dataclasses
import io
import json
import os
import pickle
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest

import bodycast
from bodies.test_bvh import mixamo_text, random_poses
from bodycast.fitting.config import load_config
from bodycast.labelling.outfits import read_outfits
from bodycast.perception import openpose
from bodycast_core import smplx_file
from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.open_body import open_body
from bodycast_core.body.skeleton import PARENTS
from bodycast_core.errors import BodycastError
from bodycast_core.formats import wire
from bodycast_core.motion import BodyProportions, place, read_motion, resample
from bodycast_core.motion.clip import t_posed_body
from bodycast_core.motion.mapping import read_bone_map
from bodycast_core.records.pins import Correction, Edits
from bodycast_core.result_file import read_result, write_result
from fuzzing.mutations import damaged_bytes, damaged_npz, damaged_text
from made_results import made_result
from synth_renderer import settings
from synth_renderer.assets import catalogue, makehuman

SEEDS = range(*map(int, os.environ.get("BODYCAST_FUZZ_SEEDS", "0-100").split("-")))
SLOWER = {"avatar.npz": 4}  # these get so many times fewer
# Later cases that once failed. They stay the same for as long as the sound file does.
FOUND = {
    "pose.json": [239, 477],
    "fit.toml": [1166],
    "model.npz": [100, 177, 283],
    "clip.npz": [308, 350, 975, 1262],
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
FIT_TOML = """solver = "l-bfgs"
camera.intrinsics = [1480.0, 1480.0, 540.0, 960.0]
weights.field_inner = 120
[stages.shape]
alternate = false
rounds = 3
anneal = { pose = 0.5 }
"""
INDEX = 'file,subject,author,licence\nwalk.bvh,7,"Doe,Jane",CC0\nrun.bvh,8,,CC0\n'
OUTFITS = 'photo,wears,hair\nZoë,"top, trousers",short\nb.jpg,skip,\nc,dress shoes,\n'
BONES = '{"pelvis": "Hips", "left_hip": "LeftUpLeg",\n"jaw": null}'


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


def avatar_npz():
    return (Path(__file__).parents[1] / "fixtures" / "result.npz").read_bytes()


def exported_avatar(path):
    """What reads its pictures and its meshes must cope too."""
    result = read_result(path)
    for part, suffix in (("avatar", ".glb"), ("avatar", ".ply"), ("scan", ".glb")):
        bodycast.save_as(result, path.with_suffix(suffix), part=part)
    return result, result.avatar.body


def placed_motion(path):
    body = t_posed_body()
    figure = BodyProportions.of(body.bind_vertices, body.bind_joints, open_body().bind_rotations)
    motion = read_motion(path)
    return motion, place(resample(motion, 30), figure) if len(motion) / motion.fps < 10 else None


def correction_json():
    result = dataclasses.replace(
        made_result(model=open_body().with_components(2, 1)), found_keypoints=np.ones((135, 3))
    )
    edits = Edits({"nose": (1, 2)}, frozenset({"left_knee"}), frozenset({"arms"}))
    return dataclasses.replace(Correction.of(result), edits=edits).text().encode()


def indexed_assets(path):
    (path.parent / "walk.bvh").touch()
    return [(each.family, each.credit) for each in catalogue.find_assets(path.parent)]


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
    "fit.toml": (lambda: FIT_TOML, lambda path: load_config("default", path)),
    "index.csv": (lambda: INDEX, indexed_assets),
    "outfits.csv": (lambda: OUTFITS, read_outfits),
    "bones.json": (lambda: BONES, read_bone_map),
    "keypoints.json": (openpose_json, lambda path: openpose.read_openpose(path, (400, 400))),
    "clip.bvh": (lambda: mixamo_text(random_poses(2)), placed_motion),
    "pose.json": (lambda: json.dumps({"pose": [0.1] * 165}, indent=1), read_motion),
}
ARCHIVES = {
    "model.npz": (model_npz, posed_model),
    "clip.npz": (
        lambda: npz(poses=np.full((3, 156), 0.1), trans=np.eye(3), mocap_framerate=60),
        placed_motion,
    ),
    "clip.smpl": (
        lambda: npz(bodyPose=np.full((3, 22, 3), 0.1), bodyTranslation=np.eye(3), frameRate=60.0),
        placed_motion,
    ),
    "result.npz": (result_npz, posed_result),
    "avatar.npz": (avatar_npz, exported_avatar),
}
SENT = {
    "messages": (conversation, messages),
    "correction": (
        correction_json,
        lambda path: Correction.read(path.read_text("utf-8", "replace")),
    ),
}
PARSERS = TEXTS | ARCHIVES | SENT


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
    damage = (
        damaged_npz if name in ARCHIVES else damaged_bytes if name == "messages" else damaged_text
    )
    path.write_bytes(sound)
    assert is_finite(read(path))
    refused, faults = 0, {}
    for seed in [*SEEDS[: len(SEEDS) // SLOWER.get(name, 1)], *FOUND.get(name, [])]:
        path.write_bytes(damage(random.Random(seed), sound))
        try:
            if not is_finite(read(path)):
                faults.setdefault("a value that is not finite", []).append(seed)
        except BodycastError:
            refused += 1
        except Exception as error:
            faults.setdefault(f"{error!r:.60}", []).append(seed)
    assert not faults, {fault: seeds[:5] for fault, seeds in faults.items()}
    assert refused or name in ("pin.mhmat", "index.csv")  # any text is one of these


@pytest.mark.parametrize("name", TEXTS)
def test_a_text_file_as_people_save_it_reads_the_same(name, tmp_path):
    make, read = TEXTS[name]
    folder = tmp_path / "my 写真 é"
    folder.mkdir()
    clean = folder / name
    messy = clean.with_suffix(clean.suffix.upper())
    clean.write_text(make(), "utf-8")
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
def test_an_archive_as_people_name_it_reads_the_same(name, tmp_path):
    make, read = ARCHIVES[name]
    (tmp_path / "my 写真 é").mkdir()
    clean, messy = tmp_path / name, tmp_path / "my 写真 é" / name.upper()
    for path in (clean, messy):
        path.write_bytes(make())
    found = leaves(read(messy))
    np.testing.assert_equal(found, leaves(read(clean)))


@pytest.mark.parametrize("name", ARCHIVES)
def test_an_archive_that_unpacks_vastly_is_refused_unread(name, tmp_path):
    make, read = ARCHIVES[name]
    (tmp_path / name).write_bytes(make())
    with zipfile.ZipFile(tmp_path / name, "a") as archive:
        for member in archive.infolist():
            member.file_size = 2**30
        archive.comment = b"so that the directory is written anew"
    with pytest.raises(BodycastError, match=r"more than|over the limit"):
        read(tmp_path / name)


@pytest.mark.parametrize("name", ARCHIVES)
def test_a_pickle_in_an_archive_is_never_opened(name, tmp_path, monkeypatch):
    make, read = ARCHIVES[name]
    keys = np.load(io.BytesIO(make())).files
    (tmp_path / name).write_bytes(npz(**dict.fromkeys(keys, np.array({}))))
    monkeypatch.setattr(pickle, "load", lambda *_, **__: pytest.fail("it was unpickled"))
    with pytest.raises(BodycastError):
        read(tmp_path / name)
