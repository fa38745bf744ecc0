import io
import zipfile
from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from isal import isal_zlib

from bodycast_core import result_file
from bodycast_core.body.open_body import open_body
from bodycast_core.errors import BodycastError
from bodycast_core.result_file import read_result, write_result
from made_outfits import with_outfit
from made_results import made_result, with_correctives
from made_scans import with_scan


def written(result):
    stream = io.BytesIO()
    write_result(result, stream)
    return stream.getvalue()


@pytest.fixture(scope="module")
def small_file():
    return written(made_result(model=open_body().with_components(2, 1)))


def altered(file, **changes):
    arrays = dict(np.load(io.BytesIO(file))) | changes
    stream = io.BytesIO()
    np.savez(stream, **{key: value for key, value in arrays.items() if value is not None})
    stream.seek(0)
    return stream


@pytest.mark.parametrize("prepare", [lambda model: model, with_correctives])
def test_a_result_comes_back_whole(prepare, tmp_path):
    result = with_scan(made_result(model=prepare(open_body()), avatar=True))
    write_result(result, tmp_path / "no suffix")
    again = read_result(tmp_path / "no suffix")
    assert np.abs(again.body.vertices - result.body.vertices).max() < 2e-5
    pairs = [(result, again)]
    for before, after in pairs:
        for field in fields(before):
            old, new = getattr(before, field.name), getattr(after, field.name)
            if hasattr(old, "__dataclass_fields__"):
                pairs.append((old, new))
            elif isinstance(old, np.ndarray):
                assert old.shape == new.shape
                assert np.abs(new - old).max(initial=0) < 1e-5, field.name
            else:
                assert new == old, field.name


def test_public_keys_need_only_numpy():
    result = made_result(avatar=True)
    arrays = dict(np.load(io.BytesIO(written(result)), allow_pickle=False))
    assert arrays["format_version"] == 1
    assert arrays["height"] == 1.7
    assert arrays["keypoints"].shape == (17, 2)
    np.testing.assert_array_equal(arrays["intrinsics"], result.camera.intrinsics)
    np.testing.assert_allclose(arrays["joints"], result.joints_camera, atol=1e-6)
    for mesh in ("body", "avatar"):
        np.testing.assert_allclose(arrays[f"{mesh}_vertices"], result.vertices_camera, atol=1e-6)
        np.testing.assert_array_equal(arrays[f"{mesh}_faces"], result.model.faces)


def test_an_avatar_comes_back_with_a_mesh_of_its_own():
    result = made_result(model=open_body().with_components(2, 1), avatar=True)
    fewer = result.model.with_vertices(np.arange(100))
    avatar = replace(result.avatar, model=fewer, normal_png=result.mask_png)
    again = read_result(io.BytesIO(written(replace(result, avatar=avatar)))).avatar
    np.testing.assert_allclose(again.body.vertices, result.body.vertices[:100], atol=2e-5)
    assert again.normal_png == result.mask_png


def test_a_fit_has_no_avatar(small_file):
    assert "avatar_vertices" not in np.load(io.BytesIO(small_file))
    assert read_result(io.BytesIO(small_file)).avatar is None


def test_a_body_without_components_comes_back():
    result = made_result(model=open_body().with_components(0, 0))
    again = read_result(io.BytesIO(written(result)))
    np.testing.assert_allclose(again.body.vertices, result.body.vertices, atol=1e-6)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 2}, "newer Bodycast"),
        ({"format_version": None}, "lacks format_version"),
        ({"name": np.array({}, object)}, "no Bodycast result"),
        ({"pose_rotvecs": np.zeros((24, 3))}, "pose_rotvecs has the wrong shape"),
        ({"translation": np.full(3, np.nan)}, "not finite"),
        ({"translation": np.array(list("xyz"))}, "wrong type"),
        ({"shape": np.zeros(3)}, "more coefficients"),
        ({"model_uv": np.zeros((5, 2))}, "outside the mesh"),
        ({"image_size": np.array([0, 5])}, "camera"),
    ],
)
def test_a_wrong_file_names_its_flaw(small_file, changes, message):
    with pytest.raises(BodycastError, match=message):
        read_result(altered(small_file, **changes))


def test_missing_and_oversized_files_are_refused(tmp_path, monkeypatch):
    with pytest.raises(BodycastError, match="cannot be read"):
        read_result(tmp_path / "result.npz")
    with zipfile.ZipFile(tmp_path / "result.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("format_version.npy", bytes(2**21))
    monkeypatch.setattr(result_file.archive, "MAX_BYTES", 2**20)
    with pytest.raises(BodycastError, match="over the limit"):
        read_result(tmp_path / "result.npz")


def test_a_garbled_array_header_is_refused(small_file):
    garbled = small_file.replace(b", 3), }", b", 3(, }")
    with pytest.raises(BodycastError, match="damaged"):
        read_result(io.BytesIO(garbled))


@given(st.floats(0, 0.9999))
def test_a_truncated_file_is_refused(small_file, share):
    with pytest.raises(BodycastError):
        read_result(io.BytesIO(small_file[: int(share * len(small_file))]))


@given(st.integers(-3000, 300), st.integers(1, 255))
def test_a_flipped_byte_is_refused_or_harmless(small_file, position, flip):
    damaged = bytearray(small_file)
    damaged[position] ^= flip
    try:
        result = read_result(io.BytesIO(damaged))
    except BodycastError:
        return
    assert result.measurements.height == 1.7


def test_a_scans_depth_is_public_and_a_damaged_scan_is_named():
    result = with_scan(made_result(model=open_body().with_components(2, 1)), 0.02)
    file = written(result)
    arrays = np.load(io.BytesIO(file))
    assert np.array_equal(arrays["depth_back"], result.scan.depth_back)
    for changes, cause in (
        ({"scan_faces": arrays["scan_faces"] + 1}, "scan_faces points outside"),
        ({"scan_uv_faces": -1 - arrays["scan_uv_faces"]}, "scan_uv_faces points outside"),
        ({"scan_uv": arrays["scan_uv"][1:]}, "scan_uv has the wrong shape"),
        ({"depth_back": arrays["depth_back"].T}, "depth_back has the wrong shape"),
        ({"albedo_back_png": None}, "lacks albedo_back_png"),
        ({"camera_from_world": np.zeros((4, 4))}, "not rigid"),
    ):
        with pytest.raises(BodycastError, match=cause):
            read_result(altered(file, **changes))


@pytest.fixture(scope="module")
def layered():
    return with_outfit(made_result(model=open_body().with_components(2, 1)))


def test_an_avatars_parts_come_back_and_each_face_has_its_class(layered):
    file, avatar = written(layered), layered.avatar
    again = read_result(io.BytesIO(file)).avatar
    for old, new in zip(avatar.parts, again.parts, strict=True):
        assert vars(new) | {"hides": new.hides.tolist()} == vars(old) | {"hides": list(old.hides)}
    assert again.roughness_png == avatar.roughness_png and 0.5 < again.is_shown.mean() < 1
    classes = np.load(io.BytesIO(file))["avatar_face_classes"]
    assert classes.dtype == np.uint8
    assert classes.tolist() == [part.label for part in avatar.parts for _ in part.faces]


def test_parts_keep_their_finish_and_have_the_usual_one_if_the_file_lacks_it(layered):
    *parts, last = layered.avatar.parts
    parts = *parts, replace(last, cards=6, specular=0.5, subsurface=0.125)
    file = written(replace(layered, avatar=replace(layered.avatar, parts=parts)))
    lacking = {f"avatar_part_{name}": None for name in ("cards", "specular", "subsurface")}
    for each, finish in (
        (io.BytesIO(file), (6, 0.5, 0.125)),
        (altered(file, **lacking), (0, 0.25, 0)),
    ):
        part = read_result(each).avatar.parts[-1]
        assert (part.cards, part.specular, part.subsurface) == finish


@pytest.mark.parametrize(
    "change",
    [
        {"face_count": np.array([1, 2, 3, 4])},
        {"name": np.array(["body", "top", "top", "shoes"])},
        {"name": np.array(["body", "top\nv 0 0 0", "skirt", "shoes"])},
        {"label": np.array([1, 3, 6, 99], np.uint8)},
        {"hides": np.array([[1, 10**6]])},
        {"hides": np.array([[4, 0]])},
        {"cards": np.array([0, 10**6, 0, 0])},
        {"cards": np.array([0, -1, 0, 0])},
    ],
)
def test_parts_that_do_not_fit_their_mesh_are_refused(layered, change):
    changes = {f"avatar_part_{key}": value for key, value in change.items()}
    with pytest.raises(BodycastError, match="damaged"):
        read_result(altered(written(layered), **changes))


def test_a_deflated_result_is_small_and_keeps_the_person_exact(tmp_path):
    result = with_scan(made_result(avatar=True))
    write_result(result, tmp_path / "result.npz", isal_zlib.compressobj)
    assert (tmp_path / "result.npz").stat().st_size < 0.45 * len(written(result))
    assert zipfile.ZipFile(tmp_path / "result.npz").testzip() is None
    again = read_result(tmp_path)
    for before, after in ((result, again), (result.avatar, again.avatar)):
        assert np.abs(after.body.vertices - before.body.vertices).max() < 2e-5
        assert np.abs(after.model.shape_basis - before.model.shape_basis).max() < 0.51e-4
    write_result(again, tmp_path / "twice.npz", isal_zlib.compressobj)
    twice = read_result(tmp_path / "twice.npz")
    assert np.array_equal(twice.model.shape_basis, again.model.shape_basis)


def test_a_deflated_results_depths_and_vertices_are_within_a_tenth_of_a_millimetre():
    result = with_scan(made_result(model=open_body().with_components(4, 1), avatar=True), 0.02)
    write_result(result, file := io.BytesIO(), isal_zlib.compressobj)
    file.seek(0)
    compact, plain = np.load(file), np.load(io.BytesIO(written(result)))
    assert {key: (each.dtype, each.shape) for key, each in compact.items()} == {
        key: (each.dtype, each.shape) for key, each in plain.items()
    }
    for key in ("depth_front", "depth_back"):
        assert 0 < np.abs(compact[key] - plain[key]).max() < 0.62e-4
        assert np.array_equal(compact[key] > 0, plain[key] > 0)
    for key in ("body_vertices", "avatar_vertices"):
        assert np.linalg.norm(compact[key] - plain[key], axis=1).max() < 0.54e-4
    offsets = compact["model_shape_basis"] * compact["model_shape_basis_steps"][:, None, None]
    expected = result.model.shape_basis[:, compact["model_shape_basis_vertices"]]
    assert np.abs(offsets - expected).max() < 0.51e-4
    file.seek(0)
    assert read_result(file).model.shape_basis.flags.c_contiguous
