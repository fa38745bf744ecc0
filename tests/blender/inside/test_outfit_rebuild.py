"""A rebuild keeps what the user did to an outfit, and takes their kinds and their parsing."""

import bpy
import numpy as np
from addon import INPUTS, module, read_result
from outfits import (
    albedo_of,
    corner_colours,
    drawn_triangles,
    drawn_vertices,
    meshes,
    open_layered,
    parts_of,
    select,
    texels,
)
from test_pins import create, edit, record

from bodycast_core.records.parsing import PALETTE, Label

MAGENTA = (255, 0, 255)
CALF = 0.23  # of the height


def rebuild(rig, name="layered finer.npz"):
    """Gives the names of the meshes that were kept."""
    result = read_result(INPUTS / name)
    return module("pins.replacing").replace_person(bpy.context, rig, result)


def test_hiding_removing_colours_cloth_and_paint_outlast_rebuilds():
    _, rig, parts = open_layered()
    edit("hide_part", part="shoes")
    edit("recolour_part", part="skirt", colour=(0, 0.6, 0.6))
    edit("make_cloth", part="skirt")
    edit("remove_part", part="top")
    pixels = texels.read_texels(albedo_of(parts["skirt"]))
    pixels[:128, 128:192, :3] = MAGENTA  # the skirt's lower half
    albedo_of(parts["skirt"]).pixels.foreach_set(pixels.ravel() / np.float32(255))
    count, level = drawn_triangles(parts["body"]), drawn_vertices(parts["body"])[:, 1].min()
    for name in ("layered finer.npz", "layered.npz"):  # whose skirts have other vertices
        assert rebuild(rig, name) == []
        parts = parts_of(rig)
        assert list(parts) == ["body", "shoes", "skirt"] and parts["shoes"].hide_render
        assert drawn_triangles(parts["body"]) == count and len(bpy.data.images) == 4
        assert abs(drawn_vertices(parts["body"])[:, 1].min() - level) < 1e-3
        assert module("person.cloth").cloth_of(parts["skirt"])
        colours, v = corner_colours(parts["skirt"]), texels.corner_uvs(parts["skirt"].data)[:, 1]
        assert (colours[v < 0.48] == MAGENTA).all(1).mean() > 0.95
        assert np.unique(colours[v > 0.56], axis=0).tolist() == [[0, 153, 153]]


def test_only_the_edited_garment_is_kept_and_one_from_another_person_stays_on():
    _, _, others = open_layered("layered other.npz")
    _, rig, parts = open_layered()
    select(rig, others["top"])
    edit("dress")
    count = drawn_triangles(parts["body"])
    parts["skirt"].data.shape_keys.reference_key.points[0].co.x += 0.01
    assert rebuild(rig) == [parts["skirt"].name] and parts["skirt"].name.endswith("(kept)")
    new = parts_of(rig)
    assert others["top"].parent == rig and new["top"].hide_render
    assert drawn_triangles(new["body"]) == count
    assert len(module("person.outfit").worn_by(rig)) == 4


def hem_share(rig):
    skirt, body = (meshes.mixed_vertices(parts_of(rig)[name].data) for name in ("skirt", "body"))
    return skirt[:, 1].min() / body[:, 1].max()


def test_a_soft_brush_gives_its_class_to_what_it_half_covers_and_never_a_third():
    colours = np.column_stack([PALETTE, np.full(len(PALETTE), 255)])
    old, new = (each.ravel() for each in np.indices((len(colours),) * 2))
    before = colours[old][None].astype(np.uint8)
    for share, expected in ((0.2, old), (0.8, new), (1, new)):
        painted = np.rint(before + share * (colours[new] - before)).astype(np.uint8)
        found = module("wardrobe.parsing").unblended(painted, before)[0]
        is_grey = np.ptp(colours[old, :3], axis=1) + np.ptp(colours[new, :3], axis=1) == 0
        assert (found == colours[expected]).all(1)[~is_grey | (share == 1)].all()


def test_a_chosen_kind_and_a_painted_parsing_reach_the_backend_and_last(tmp_path):
    create("AVATAR", atlas="1024", legwear="TROUSERS", hat="NONE", outerwear="NONE")
    rig = record().rig
    edit("change_kind", part="LEGWEAR", kind="SKIRT")
    edit("change_kind", part="HAT", kind="CAP")
    edit("change_kind", part="COLLAR", kind="HOOD")
    assert module("wardrobe.operators").kinds_of(rig)["collar"] == "hood"
    assert {"skirt", "hat"} <= set(parts_of(rig))
    assert abs(hem_share(rig) - CALF) > 0.08

    edit("paint_parsing")
    canvas = record().fields["parsing_canvas"]
    pixels = texels.read_texels(canvas)
    is_person = pixels[..., :3].any(2)
    rows = np.flatnonzero(is_person.any(1))
    shares = (np.arange(len(pixels))[:, None] - rows[0]) / np.ptp(rows)
    for label, low, high in ((Label.SKIN, 0.1, CALF), (Label.SKIRT, CALF, 0.52)):
        pixels[is_person & (shares > low) & (shares <= high), :3] = PALETTE[label]
    canvas.pixels.foreach_set(pixels.ravel() / np.float32(255))
    edit("pick_class", label="SKIRT")
    edit("apply_parsing")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "scene.blend"))
    edit("rebuild", kind="AVATAR")
    assert "hat" in parts_of(record().rig) and abs(hem_share(record().rig) - CALF) < 0.06
    assert not [each for each in bpy.data.objects if "kept" in each.name]
