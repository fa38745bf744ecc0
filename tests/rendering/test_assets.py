import io
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from bodycast_core.body.open_body import basemesh
from bodycast_core.errors import BodycastError
from made_samples import write_vest
from synth_renderer.assets import catalogue, exif
from synth_renderer.assets.images import encode_jpeg, read_heights, read_photo, read_texture
from synth_renderer.assets.library import Library
from synth_renderer.assets.makehuman import read_mesh, read_proxy
from synth_renderer.body.anatomy import mean_skin
from synth_renderer.clothes.garments import read_garment, read_tag
from synth_renderer.common.rng import Rng
from synth_renderer.plan import Plan


def test_a_binding_blends_three_vertices_and_scales_its_offset(tmp_path):
    path = tmp_path / "pin.mhclo"
    path.write_text(
        "obj_file pin.obj\nx_scale 0 1 10\nverts 0\n0 1 2 0.5 0.25 0.25 1 2 3\n 7\n"
        "material pin.mhmat\ndelete_verts\n4 10 - 12\n20 -\n21"
    )
    proxy, base = read_proxy(path), np.zeros((19158, 3), np.float32)
    base[1], base[2], base[7] = (2, 0, 0), (0, 4, 0), (7, 7, 7)
    assert np.allclose(proxy.binding.fit(base), [(0.5 + 0.2, 1 + 0.2, 0.3), (7, 7, 7)])
    assert proxy.deleted.tolist() == [4, 10, 11, 12, 20, 21]


@pytest.mark.parametrize(
    "saved", [{"newline": "\r\n"}, {"encoding": "utf-8-sig"}, {"name": "my vest 背心"}]
)
def test_files_as_users_save_them_give_the_same_garment(tmp_path, saved):
    clean = read_garment(write_vest(tmp_path / "clean"), "top")
    other = read_garment(write_vest(tmp_path / "other é", **saved), "top")
    assert np.array_equal(clean.rest, other.rest) and np.array_equal(clean.hidden, other.hidden)
    assert other.material.texture_file.is_file()


def test_a_garment_hides_the_skin_well_inside_its_hems_only(tmp_path):
    path = write_vest(tmp_path)
    vest, skin = read_garment(path, "top"), mean_skin()
    x, y = np.abs(skin.vertices[:, 0]), skin.vertices[:, 1]
    assert read_tag(path).slot == "top" and vest.tight and not vest.skirted
    assert vest.hidden[(x < 0.08) & (np.abs(y - 0.25) < 0.15)].all()
    assert not vest.covered[(x > 0.26) | (y < -0.03)].any()
    assert y[skin.faces[vest.hidden[skin.faces].all(1)]].min() > -0.005
    assert 0 < vest.buried.sum() < vest.hidden.sum() < vest.covered.sum()


@pytest.mark.parametrize(
    ("suffix", "damage", "cause"),
    [
        ("mhclo", lambda text: text.replace("verts 0", "verts 0\n99999"), "does not have"),
        ("mhclo", lambda text: text.replace("hm08", "alpha7"), "hm08"),
        ("mhclo", lambda text: text.replace("verts 0", "verts 0\n1 2"), "1 nor 9"),
        ("mhclo", lambda text: "", "no verts"),
        ("obj", lambda text: text[: len(text) // 9], "vertices"),
        ("mhmat", lambda text: text.replace(".png", "_gone.png"), "missing"),
        ("png", lambda text: "not a picture", "not an image"),
    ],
)
def test_a_broken_asset_is_named_and_the_next_is_drawn(tmp_path, suffix, damage, cause):
    write_vest(tmp_path / "clothes" / "good", "good")
    file = write_vest(tmp_path / "clothes" / "bad", "bad").with_suffix(f".{suffix}")
    file.write_text(damage(file.read_text("latin-1")))
    library = Library(catalogue.find_assets(tmp_path), "train", 512)
    for seed in range(6):
        assert library.draw(Rng(seed), "clothes", lambda path: read_garment(path, "top"))
    assert library.used == {"clothes/good/good.mhclo"}
    assert list(library.broken) == ["clothes/bad/bad.mhclo"]
    assert cause in library.broken["clothes/bad/bad.mhclo"]


def test_folders_are_understood_as_their_makers_ship_them(tmp_path):
    expected = {
        "data/clothes/a/a.mhclo": "clothes",
        "data/clothes/a/a.mhmat": None,
        "data/clothes/a/textures/a.png": None,
        "data/hair/b/b.MHCLO": "hair",
        "data/skins/c/c.mhmat": "skins",
        "data/eyes/materials/brown.mhmat": "irises",
        "venice_4k.HDR": "hdri",
        "denim_fabric_1k/textures/denim_fabric_diff_1k.jpg": "fabrics",
        "brick_wall_1k/textures/brick_wall_diff_1k.jpg": "surfaces",
        "brick_wall_1k/textures/brick_wall_nor_gl_1k.exr": None,
        "brick_wall_1k/textures/brick_wall_rough_1k.jpg": None,
        "ACCAD/s007/walk_poses.npz": "motion",
        "ACCAD/s007/shape.npz": None,
        "cmu/02_01.bvh": "motion",
        "cmu/._02_01.bvh": None,
    }
    for name in expected:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("# author: Someone\n# license CC-BY\n")
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "cmu" / "SOURCE.md").write_text("terms")
    found = {asset.name: asset for asset in catalogue.find_assets(tmp_path)}
    assert {name: asset.kind for name, asset in found.items()} == {
        k: v for k, v in expected.items() if v
    }
    assert [found[name].family for name in ("ACCAD/s007/walk_poses.npz", "cmu/02_01.bvh")] == [
        "ACCAD/s007",
        "02",
    ]
    assert catalogue.credit_of(found["data/hair/b/b.MHCLO"]) == ("Someone, CC-BY", None)
    assert catalogue.credit_of(found["cmu/02_01.bvh"]) == ("", tmp_path / "cmu" / "SOURCE.md")


@given(st.sets(st.text(min_size=1), max_size=60))
def test_every_name_is_dealt_to_exactly_one_split(names):
    shares = [catalogue.dealt(names, split) for split in catalogue.SPLITS]
    assert sorted(name for share in shares for name in share) == sorted(names)
    assert all(shares) or len(names) < 3


def test_held_out_assets_share_no_file_or_subject_with_training(assets):
    found = catalogue.find_assets(assets)
    splits = [catalogue.of_split(found, split) for split in catalogue.SPLITS]
    for kind in ("clothes", "hair", "skins", "motion", "hdri"):
        families = [{asset.family for asset in split[kind]} for split in splits]
        assert all(families) and sum(map(len, families)) == len(set.union(*families))
    walks = {asset.family for asset in found if "02_01" in asset.name}
    assert walks == {"02"}


def test_every_shipped_garment_is_read_and_lies_on_the_body(assets):
    proxies = [each for each in catalogue.find_assets(assets) if each.kind == "clothes"]
    slots = {each.path.stem: read_tag(each.path).slot for each in proxies}
    expected = {"shoes01": "shoes", "tightjeans": "bottom", "tank_top_01": "top", "coat": "coat"}
    expected |= {"f_dress_01": "whole", "fedora": "hat", "full_beard": "beard"}
    assert expected.items() <= slots.items()
    for each in proxies:
        assert np.abs(read_proxy(each.path).binding.fit(basemesh().template)).max() < 1.2


def test_images_are_read_without_colour_management(tmp_path, write_png):
    levels = np.random.default_rng(0).integers(0, 256, (16, 16, 4), np.uint8)
    assert np.array_equal(read_texture(write_png(tmp_path / "a.png", levels), 16), levels)
    heights = np.linspace(0, 65535, 256).astype(np.uint16).reshape(16, 16)
    read = read_heights(write_png(tmp_path / "b.png", heights), 16)
    assert np.abs(read[..., 0] - (heights / 32767.5 - 1)).max() < 1e-4


@pytest.mark.parametrize("orientation", range(1, 9))
def test_background_photos_are_turned_upright(tmp_path, orientation):
    corners = np.array([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (0, 0, 0)]], np.uint8)
    tags, path = Image.Exif(), tmp_path / "photo.JPG"
    tags[0x0112] = orientation
    Image.fromarray(corners.repeat(16, 0).repeat(32, 1)).save(path, exif=tags)
    expected = np.array(ImageOps.exif_transpose(Image.open(path)), float)
    assert np.abs(read_photo(path, 64) - expected).mean() < 3


def test_a_photo_keeps_its_levels_and_carries_its_focal_length(tmp_path):
    levels = np.tile(np.arange(0, 256, 4, np.uint8)[:, None, None], (1, 32, 3))
    photo = Image.open(io.BytesIO(exif.with_focal_length(encode_jpeg(levels, 95, tmp_path), 85)))
    assert photo.getexif().get_ifd(0x8769) == {0xA405: 85}
    assert np.abs(np.array(photo, float) - levels).max() <= 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("delete_verts\n0 - 99999999999", "does not have"),
        ("delete_verts\n3 -", "cut short"),
        ("x_scale 1 2", "cut short"),
        ("x_scale 1 2 inf", "not finite"),
        ("1 2 3 0 0 0 1 1 1", "bound to nothing"),
        ("1 2 3 1 0 0 1e300 0 0", "vast"),
    ],
)
def test_a_binding_that_cannot_be_worn_is_refused(tmp_path, line, cause):
    (tmp_path / "pin.mhclo").write_text(f"obj_file pin.obj\nverts 0\n7\n{line}")
    with pytest.raises(BodycastError, match=cause):
        read_proxy(tmp_path / "pin.mhclo")


def test_files_are_found_in_another_case_and_a_pipe_is_not_read(tmp_path):
    path = write_vest(tmp_path)
    (tmp_path / "vest.obj").rename(tmp_path / "Vest.OBJ")
    assert read_proxy(path).mesh_file.is_file()
    os.mkfifo(tmp_path / "pipe.obj")
    with pytest.raises(BodycastError, match="not a file"):
        read_mesh(tmp_path / "pipe.obj", 1)


def test_an_index_as_windows_saves_it_gives_credit(tmp_path, monkeypatch):
    write_vest(tmp_path / "hair" / "a")
    index = 'file,author,license\r\na\\vest.mhclo,"A, B",CC0\r\n'
    (tmp_path / "hair" / "Index.CSV").write_bytes(index.encode("utf-8-sig"))
    monkeypatch.chdir(tmp_path / "hair")
    (asset,) = catalogue.find_assets(Path())
    assert (asset.kind, asset.credit) == ("hair", "A, B, CC0")


def test_two_folders_may_hold_the_same_name(tmp_path):
    for pack in "ab":
        write_vest(tmp_path / pack)
    found = Plan(assets=(tmp_path / "a", tmp_path / "b")).find_assets()
    assert [each.name for each in found] == ["vest.mhclo", "vest.mhclo (folder 2)"]
