"""The three sets' readers, on stand-ins in their layouts whose truth is one made result."""

import json
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest
import trimesh
import yaml
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import sparse
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from bodycast import cli
from bodycast.evaluation.benchmarks import ehf, hbw, ssp3d
from bodycast.evaluation.benchmarks.cases import Downloads
from bodycast.evaluation.benchmarks.metrics import pve_t_sc, t_pose_vertices
from bodycast.evaluation.benchmarks.scoring import person_in, score_benchmark
from bodycast.geometry.raster import rasterize_mesh
from bodycast.photo import encode_png
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.camera import Camera
from bodycast_core.options import Options
from bodycast_core.smplx_file import load_smplx
from made_results import made_result
from smplx_stand_in import write_stand_in

HBW_PHOTO = "val/012_80_21/Pictures_in_the_Wild/IMG (1).JPG"
WAIST_METRES = -0.2  # on the template


@pytest.fixture(scope="module")
def body_file(tmp_path_factory):
    return write_stand_in(tmp_path_factory.mktemp("smplx") / "SMPLX_NEUTRAL.npz")


@pytest.fixture(scope="module")
def truth(body_file):
    result = made_result(model=load_smplx(body_file))
    camera = Camera(ehf.INTRINSICS, (1600, 1200), result.camera.camera_from_world)
    result = replace(result, camera=camera)
    body = rasterize_mesh(
        result.vertices_camera, result.model.faces, ehf.INTRINSICS, camera.image_size
    )
    return replace(result, mask_png=encode_png(body.covered[::2, ::2] * np.uint8(255)))


@pytest.fixture(scope="module")
def root(tmp_path_factory, truth, example_photo):
    root, model = tmp_path_factory.mktemp("Données 写真"), truth.model

    def at(name):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        return root / name

    count = len(model.template)
    to_smpl = sparse.eye(count, format="csr")[:6890]
    transfer = {"mtx": sparse.hstack([to_smpl, 7 * to_smpl]).tocoo()}
    at("files/transfer/smplx2smpl_deftrafo_setup.pkl").write_bytes(pickle.dumps(transfer, 2))
    smpl = {"v_template": model.template, "shapedirs": model.shape_basis.transpose(1, 2, 0)}
    smpl = {key: each[:6890] for key, each in smpl.items()}
    at("files/smpl/basicModel_f_lbs_10_207_0_v1.0.0.pkl").write_bytes(pickle.dumps(smpl, 2))
    points = sparse.eye(count, format="csc")[::3]
    at("files/shapy/HD_SMPLX_from_SMPL.pkl").write_bytes(pickle.dumps(points))
    heights = model.template[model.faces[:, 0], 1]
    levels = {"HeadTop": 9, "HeelLeft": -9, "CW_p": -0.1, "BW_p": WAIST_METRES, "IW_p": -0.4}
    landmarks = {
        name: {"face_idx": int(np.abs(heights - level).argmin()), "bc": [1.0, 0.0, 0.0]}
        for name, level in levels.items()
    }
    at("files/shapy/smplx_measurements.yaml").write_text(yaml.dump(landmarks))
    at("files/shapy/measurement_defitions.yaml").write_text(yaml.dump({k: [k] for k in levels}))

    turn = Rotation.from_rotvec([-2.98747896, 0.01172457, -0.05704687])
    world = turn.inv().apply(truth.vertices_camera - (-0.03609917, 0.43416458, 2.37101226))
    trimesh.Trimesh(world, model.faces, process=False).export(at("ehf/01_align.ply"))
    shutil.copy(example_photo, at("ehf/01_img.jpg"))

    Image.open(example_photo).resize((400, 300)).save(at("ssp3d/images/frame_1.png"))
    at("ssp3d/silhouettes/frame_1.png").write_bytes(truth.mask_png)
    labels = {"fnames": ["frame_1.png"], "genders": ["f"], "shapes": [truth.params.shape]}
    np.savez(at("ssp3d/labels.npz"), bbox_centres=[(150, 200)], bbox_whs=[280], **labels)

    for name in (HBW_PHOTO, HBW_PHOTO.replace("IMG (1)", "two people")):
        shutil.copy(example_photo, at(f"hbw/photos/{name}"))
    for name, people in (("IMG_1", [{}]), ("two people", [{}, {}])):
        keypoints = at(f"hbw/keypoints/{HBW_PHOTO}").with_name(f"{name}.json")
        keypoints.write_text(json.dumps({"people": people}))
    np.save(at("hbw/smplx/val/012.npy"), t_pose_vertices(model, truth.params.shape) + 0.3)
    return root


def only_case(reader, root, model):
    (case,) = reader.cases(root / reader.__name__.split(".")[-1], Downloads([root]), model)
    return case


@pytest.mark.parametrize(
    ("reader", "names"),
    [
        (ehf, "pa_v2v_x_mm pa_v2v_mm body_iou"),
        (ssp3d, "pve_t_sc_mm body_iou"),
        (hbw, "height_mm chest_mm waist_mm hips_mm p2p20k_mm own_mask_iou"),
    ],
)
def test_the_truth_scores_perfectly_and_another_body_does_not(root, truth, reader, names):
    case = only_case(reader, root, truth.model)
    right = case.score(truth)
    wrong = case.score(replace(truth, params=made_result(1, truth.model).params))
    assert list(right) == names.split()
    for name in right:
        if name.endswith("_iou"):
            assert right[name] > 0.95 > 0.8 > wrong[name]
        else:
            assert right[name] < 0.01 < 1 < wrong[name]


def test_only_hbw_counts_the_scale(root, truth):
    larger = replace(truth, model=truth.model.scaled(1.1))
    assert only_case(ehf, root, truth.model).score(larger)["pa_v2v_mm"] < 0.01
    assert only_case(ssp3d, root, truth.model).score(larger)["pve_t_sc_mm"] < 0.01
    figures = only_case(hbw, root, truth.model).score(larger)
    vertices = t_pose_vertices(truth.model, truth.params.shape)
    assert figures["height_mm"] == pytest.approx(100 * np.ptp(vertices[:, 1]), rel=0.02)
    firsts = truth.model.faces[:, 0]
    level = vertices[firsts[np.abs(truth.model.template[firsts, 1] - WAIST_METRES).argmin()]]
    mesh = trimesh.Trimesh(vertices, truth.model.faces, process=False)
    section = trimesh.intersections.mesh_plane(mesh, (0, 1, 0), level).reshape(-1, 3)
    assert figures["waist_mm"] == pytest.approx(100 * ConvexHull(section[:, ::2]).area, rel=0.002)


@given(st.floats(0.1, 10), st.floats(-5, 5))
def test_pve_t_sc_equals_the_radii_and_does_not_turn(scale, shift):
    square = np.array([(1.0, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 0)])
    assert pve_t_sc(scale * np.roll(square, 1, 0) + shift, square) == pytest.approx(2**0.5)


def test_ssp3d_means_the_person_in_its_box(root, truth):
    box = only_case(ssp3d, root, truth.model).box
    assert box.tolist() == [60, 10, 340, 290]
    assert person_in(box, np.array([(0, 0, 90, 300), (150, 20, 250, 280), (0, 0, 9, 9)])) == 2


def test_the_command_fits_and_scores_a_set(root, body_file, tmp_path, capsys):
    files = [root / "hbw", "--body", body_file, "--files", root, "-o", tmp_path / "hbw.json"]
    assert cli.main(["evaluate", "--dataset", "hbw", *map(str, files)]) == 0
    assert "p2p20k_mm" in capsys.readouterr().out
    photos = json.loads((tmp_path / "hbw.json").read_text())["photos"]
    assert list(photos) == [HBW_PHOTO]
    assert photos[HBW_PHOTO]["own_mask_iou"] > 0.6
    assert 1 < photos[HBW_PHOTO]["p2p20k_mm"] < 150


def test_a_photo_without_a_fit_is_counted(root, body_file, capsys):
    options = Options(body=body_file, keypoints=root / "files")
    (scored,) = score_benchmark("ehf", root / "ehf", [], None, options)
    assert scored.figures == {"found": 0}
    assert "01_2Djnt.json" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "folder", "files", "message"),
    [
        ("ehf", "hbw", "files", "is not EHF"),
        ("ssp3d", "ehf", "files", "is not SSP-3D"),
        ("hbw", "ehf", "files", "is not HBW"),
        ("ehf", "ehf", "nowhere", "does not exist"),
        ("ssp3d", "ssp3d", "files/smpl", "smplx2smpl_deftrafo_setup.pkl.*--files"),
        ("ssp3d", "ssp3d", "files/transfer", "SMPL_FEMALE.pkl"),
        ("hbw", "hbw", "files/smpl", "HD_SMPLX_from_SMPL.pkl"),
    ],
)
def test_what_is_missing_is_named_before_any_fit(root, body_file, name, folder, files, message):
    with pytest.raises(BodycastError, match=message):
        score_benchmark(name, root / folder, [root / files], None, Options(body=body_file))


def test_the_open_body_is_refused(root):
    with pytest.raises(BodycastError, match="--body"):
        score_benchmark("ehf", root / "ehf", [], None, Options())


@pytest.mark.parametrize(
    ("reader", "file"),
    [
        (ehf, "ehf/01_align.ply"),
        (ssp3d, "ssp3d/labels.npz"),
        (hbw, "hbw/smplx/val/012.npy"),
        (hbw, "files/shapy/smplx_measurements.yaml"),
    ],
)
@pytest.mark.parametrize("share", [0, 0.5])
def test_damaged_truth_is_named(root, truth, tmp_path, reader, file, share):
    path = shutil.copytree(root, tmp_path / "copy") / file
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(BodycastError, match=path.name):
        only_case(reader, tmp_path / "copy", truth.model).score(truth)
