import os
import shutil
import zipfile
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest

from bodycast_core import smplx_file
from bodycast_core.body.hands import relaxed_hands
from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.errors import BodycastError
from bodycast_core.measurements import measure
from bodycast_core.registration import landmark_vertices_of, on_open_body, open_body_on
from bodycast_core.result_file import read_result, write_result
from bodycast_core.smplx_file import load_smplx
from made_results import made_result
from smplx_stand_in import SMPLX_KEYPOINT_VERTICES, stand_in_arrays, write_stand_in

POSE_PARTS = "global_orient body_pose jaw_pose leye_pose reye_pose left_hand_pose right_hand_pose"


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    return write_stand_in(tmp_path_factory.mktemp("smplx") / "SMPLX_NEUTRAL.npz")


@pytest.fixture(params=["20 columns", "400 columns", "licensed"])
def model_file(request, stand_in, tmp_path):
    if request.param == "licensed":
        if not os.environ.get("SMPLX_MODEL"):
            pytest.skip("set SMPLX_MODEL to your licensed SMPLX_NEUTRAL.npz to run this")
        return Path(os.environ["SMPLX_MODEL"])
    if request.param == "400 columns":
        return write_stand_in(tmp_path / "SMPLX_NEUTRAL.npz", columns=400)
    return stand_in


def test_the_forward_pass_agrees_with_the_smplx_package(model_file):
    smplx, torch = pytest.importorskip("smplx"), pytest.importorskip("torch")
    model, random = load_smplx(model_file), np.random.default_rng(0)
    counts = {"betas": len(model.shape_basis), "expression": len(model.expression_basis)}
    assert tuple(counts.values()) in ((10, 10), (300, 100))
    reference = smplx.SMPLX(
        str(model_file),
        num_betas=counts["betas"],
        num_expression_coeffs=counts["expression"],
        use_pca=False,
        flat_hand_mean=True,
    )
    for _ in range(3):
        pose = random.normal(0, 0.4, 165)
        inputs = {
            name: random.normal(size=count) for name, count in (counts | {"transl": 3}).items()
        }
        ours = pose_body(model, BodyParams(pose.reshape(55, 3), *inputs.values()))
        inputs |= zip(POSE_PARTS.split(), np.split(pose, [3, 66, 69, 72, 75, 120]), strict=True)
        with torch.no_grad():
            theirs = reference(**{k: torch.tensor(v[None]).float() for k, v in inputs.items()})
        assert np.linalg.norm(ours.vertices - theirs.vertices[0].numpy(), axis=1).max() < 1e-5
        assert np.linalg.norm(ours.joints - theirs.joints[0, :55].numpy(), axis=1).max() < 1e-5
    assert np.abs(model.corrective_basis).max() > 1e-3


def test_registration_and_measurements_suit_the_file(model_file):
    model = load_smplx(model_file)
    found = landmark_vertices_of(model)
    for name, vertex in SMPLX_KEYPOINT_VERTICES.items():
        assert np.linalg.norm(model.template[found[name]] - model.template[vertex]) < 0.03, name
    there_and_back = on_open_body(model).interpolate(
        open_body_on(model).interpolate(model.template)
    )
    assert np.percentile(np.linalg.norm(there_and_back - model.template, axis=1), 95) < 0.005
    height, *girths, inseam = astuple(measure(model, np.zeros(0)))
    assert 1.5 < height < 1.9 and 0.4 < inseam / height < 0.5
    assert min(girths) > 0.6 and max(girths) < 1.15


def test_the_stand_in_has_the_real_layout(stand_in):
    with np.load(stand_in) as stored:
        assert (stored["v_template"].shape, stored["f"].shape) == ((10475, 3), (20908, 3))
        assert stored["kintree_table"][0, 0] == 4294967295
        with pytest.raises(ValueError, match="allow_pickle"):
            stored["joint2num"]


def test_a_result_reopens_without_the_model_file(stand_in, tmp_path):
    result = made_result(model=load_smplx(stand_in))
    write_result(result, tmp_path / "result.npz")
    reopened = read_result(tmp_path / "result.npz")
    np.testing.assert_allclose(reopened.body.vertices, result.body.vertices, atol=2e-5)


def test_a_file_is_loaded_once_until_it_changes(tmp_path):
    path = write_stand_in(tmp_path / "body.npz")
    first = load_smplx(path)
    assert load_smplx(str(path)) is first
    np.testing.assert_allclose(first.uv, stand_in_arrays()["vt"], atol=1e-6)
    np.testing.assert_allclose(first.relaxed_hands, 0.9 * relaxed_hands(), atol=1e-6)

    second = load_smplx(write_stand_in(path, uvs=False, hand_pca=False))
    assert second.digest != first.digest
    assert second.uv_faces.shape == second.faces.shape and second.uv_faces.max() < len(second.uv)
    np.testing.assert_allclose(second.relaxed_hands, relaxed_hands(), atol=1e-6)


@pytest.mark.parametrize(
    ("file", "chosen", "asked", "gender"),
    [
        ("models/smplx/SMPLX_NEUTRAL.npz", ".", "neutral", "neutral"),
        ("модели 1/smplx_male.NPZ", "модели 1", "male", "male"),
        ("body_models/smplx/female/model.npz", ".", "female", "female"),
        ("female/model.npz", "female/model.npz", "neutral", "female"),
        ("SMPLX_NEUTRAL_2020.npz", ".", "neutral", "neutral"),
        ("SMPLX_FEMALE.npz", "SMPLX_FEMALE.npz", "male", "female"),
        ("mine.npz", "mine.npz", "male", "male"),
    ],
)
def test_files_are_found_as_people_keep_them(stand_in, tmp_path, file, chosen, asked, gender):
    for decoy in ("smplh/female/model.npz", "SMPL_NEUTRAL.npz", "SMPLX_MALE.pkl", file):
        (tmp_path / decoy).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / decoy).touch()
    shutil.copy(stand_in, tmp_path / file)
    model = load_smplx(tmp_path / chosen, asked)
    assert (model.kind, model.gender) == ("smplx", gender)


@pytest.mark.parametrize(
    ("names", "chosen", "message"),
    [
        ([], ".", "no SMPLX_NEUTRAL.npz or neutral/model.npz"),
        ([], "absent.npz", "Cannot read"),
        (["SMPLX_MALE.npz", "SMPLX_FEMALE.npz"], ".", "Set the gender to female or male"),
        (["SMPLX_NEUTRAL.pkl"], ".", "only .pkl"),
        (["SMPLX_NEUTRAL.pkl"], "SMPLX_NEUTRAL.pkl", "is a pickle"),
        (["SMPLX_NEUTRAL.npz"], ".", "damaged or not an .npz"),
    ],
)
def test_wrong_paths_name_the_cause(tmp_path, names, chosen, message):
    for name in names:
        (tmp_path / name).touch()
    with pytest.raises(BodycastError, match=message):
        load_smplx(tmp_path / chosen)


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("kintree_table", lambda tree: tree[:, :24], "is SMPL, with 24"),
        ("kintree_table", lambda tree: tree[:, :52], "is SMPL-H, with 52"),
        ("kintree_table", lambda tree: tree[::-1], "skeleton"),
        ("poses", lambda _: np.zeros((3, 165)), "a motion"),
        ("posedirs", lambda _: None, "lacks posedirs"),
        ("J_regressor", lambda _: np.array({}), "pickle"),
        ("weights", lambda weights: weights[1:], "'weights' has the shape"),
        ("weights", lambda weights: 0 * weights, "do not sum to one"),
        ("f", lambda faces: faces + 1, "outside the mesh"),
        ("v_template", lambda vertices: vertices * np.nan, "not finite"),
        ("v_template", lambda vertices: vertices * 100, "in metres"),
        ("shapedirs", lambda basis: basis[..., :16], "16 shape columns"),
    ],
)
def test_wrong_contents_name_the_cause(tmp_path, key, change, message):
    path = write_stand_in(tmp_path / "model.npz", **{key: change(stand_in_arrays().get(key))})
    with pytest.raises(BodycastError, match=message):
        load_smplx(path)
    path.unlink()


def test_downloads_that_are_packed_cut_short_or_too_large(stand_in, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "models.zip", "w") as archive:
        archive.writestr("models/smplx/SMPLX_NEUTRAL.npz", b"")
    with pytest.raises(BodycastError, match="unpack it"):
        load_smplx(tmp_path / "models.zip")
    (tmp_path / "half.npz").write_bytes(stand_in.read_bytes()[: 10**6])
    with pytest.raises(BodycastError, match="cut short"):
        load_smplx(tmp_path / "half.npz")
    monkeypatch.setattr(smplx_file, "MAX_BYTES", 10**6)
    with pytest.raises(BodycastError, match="more than 1 MB"):
        load_smplx(shutil.copy(stand_in, tmp_path / "large.npz"))
