"""Alpha cards have holes and the hair's colour, and an avatar is whole without them."""

import io

import numpy as np
from PIL import Image

from bodycast.avatars.builder import make_avatar
from bodycast.results import decode_view
from bodycast_core.records.avatar import ALPHA_CUTOFF
from made_people import HAIR


def texels_of(avatar, faces):
    """(N, 4) the albedo at random points of some triangles."""
    atlas = np.array(Image.open(io.BytesIO(avatar.albedo_png)).convert("RGBA"))
    corners = avatar.model.uv[avatar.model.uv_faces[faces]]
    shares = np.random.default_rng(0).dirichlet(np.ones(3), len(corners))
    uv = np.einsum("fk,fkd->fd", shares, corners)
    columns, rows = ((uv * (1, -1) + (0, 1)) * len(atlas)).astype(int).T
    return atlas[rows, columns]


def hair_of(avatar):
    return next(part for part in avatar.parts if part.name == "hair")


def test_cards_are_strands_of_the_hairs_colour_over_a_solid(avatar):
    hair = hair_of(avatar)
    cards = texels_of(avatar, range(hair.solid_faces.stop, hair.faces.stop))
    is_drawn = cards[:, 3] > 255 * ALPHA_CUTOFF
    assert 0.25 < is_drawn.mean() < 0.75
    # Filtering mixes in the holes' colours too.
    for each in (cards[is_drawn], cards[~is_drawn]):
        assert np.abs(np.median(each[:, :3], 0) - HAIR).max() < 15
    assert (
        0.7 < (texels_of(avatar, hair.solid_faces)[:, 3] == 255).mean() < 0.99
    )  # soft at its edge


def test_no_other_part_has_holes(avatar):
    for part in avatar.parts:
        assert part.cards or (texels_of(avatar, part.faces)[:, 3] == 255).all()


def test_dropping_the_cards_leaves_every_other_face(avatar):
    solid = avatar.without_cards()
    assert len(solid.model.faces) == len(avatar.model.faces) - sum(p.cards for p in avatar.parts)
    for old, new in zip((p for p in avatar.parts if p.solid_faces), solid.parts, strict=True):
        assert not new.cards
        assert np.array_equal(solid.model.faces[new.faces], avatar.model.faces[old.solid_faces])
        assert np.array_equal(solid.model.faces[new.hides], avatar.model.faces[old.hides])


def test_solid_hair_needs_no_alpha(scanned):
    avatar = make_avatar([decode_view(scanned)], hair_cards=False)
    assert not hair_of(avatar).cards
    assert Image.open(io.BytesIO(avatar.albedo_png)).mode == "RGB"
