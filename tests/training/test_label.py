"""`bodycast label`, and training on what it writes."""

import errno
import itertools
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from bodycast.cli import main
from bodycast.labelling import command
from bodycast.labelling.corrections import corrected
from bodycast.labelling.outfits import read_outfits, restricted, row_of
from bodycast.networks.crops import Crop
from bodycast.networks.weights import SHIPPED, read_tensors
from bodycast.photo.parsing_file import read_parsing
from bodycast.training.sources import Sources
from bodycast_core.errors import BodycastError
from bodycast_core.records.parsing import KINDS, UNLABELLED, Label

TABLE = "photo,wears,hair\nperson,top trousers shoes,short\nagain.jpg,skip,\n"


@pytest.fixture(scope="module")
def labelled(example_photo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("label")
    for name in ("person", "again"):
        shutil.copy(example_photo, folder / f"{name}.jpg")
    (folder / "outfits.csv").write_text(TABLE)
    arguments = [folder, "-o", folder / "set", "--outfits", folder / "outfits.csv"]
    assert main(["label", *map(str, arguments)]) == 0
    return folder / "set"


def test_a_photo_gets_its_stated_garments_from_head_to_foot(labelled):
    assert [path.name for path in (labelled / "photos").iterdir()] == ["person.jpg"]
    parsing = read_parsing(labelled / "parsing" / "person.png")
    order = [Label.HAIR, Label.TOP, Label.TROUSERS, Label.SHOES]
    assert set(np.unique(parsing)) == {Label.BACKGROUND, Label.SKIN, UNLABELLED, *order}
    assert (np.diff([np.nonzero(parsing == label)[0].mean() for label in order]) > 0).all()
    assert (parsing == UNLABELLED).sum() < 0.1 * (parsing > 0).sum()
    truth = np.load(labelled / "truth" / "person.npz")
    assert json.loads(str(truth["outfit"]))["hair"] == "short"
    assert (parsing[truth["body_part"] > 0] > 0).mean() > 0.95


def test_labelling_again_keeps_corrections(labelled, tmp_path):
    copy = shutil.copytree(labelled, tmp_path / "set")
    (copy / "parsing" / "person.png").write_bytes(b"corrected")
    assert main(["label", str(labelled.parent / "person.jpg"), "-o", str(copy)]) == 0
    assert (copy / "parsing" / "person.png").read_bytes() == b"corrected"


def test_labelling_replaces_no_original_and_skips_no_namesake(labelled, example_photo, tmp_path):
    copy, other = shutil.copytree(labelled, tmp_path / "set"), tmp_path / "set/photos/me.jpg"
    Image.open(example_photo).save(other, quality=70)
    shutil.copy(other, tmp_path / "person.jpg")
    before = {path: path.read_bytes() for path in copy.glob("*/*")}
    assert main(["label", str(other), str(tmp_path / "person.jpg"), "-o", str(copy)]) == 0
    assert all(path.read_bytes() == content for path, content in before.items())
    assert {path.stem for path in copy.glob("parsing/*")} == {"person", "person-2", "me-2"}


def test_photos_teach_the_parser(dataset, labelled, tmp_path):
    def parser_after(name, *options):
        arguments = [dataset, "-o", tmp_path / name, "--start", SHIPPED, "--steps", 2, *options]
        assert main(["train", *map(str, arguments), "--window", "32", "--photo-share", "0.7"]) == 0
        tensors, _ = read_tensors(tmp_path / name / "checkpoint.safetensors")
        return tensors["network.parser.head.weight"]

    alone, mixed = parser_after("alone"), parser_after("mixed", "--photos", labelled)
    assert torch.isfinite(mixed).all() and not torch.equal(alone, mixed)


def test_photos_get_their_share_and_rare_outfits_more(dataset, labelled, tmp_path):
    copy = shutil.copytree(labelled, tmp_path / "set")
    for number in range(4):
        shutil.copy(copy / "photos/person.jpg", copy / f"photos/dress{number}.jpg")
        shutil.copy(copy / "parsing/person.png", copy / f"parsing/dress{number}.png")
        np.savez(copy / f"truth/dress{number}.npz", outfit=json.dumps({"legwear": "dress"}))
    names = Sources([dataset], [copy], 0.75).names()
    assert len(names) == 16
    assert [sum(stem in name for name in names) for stem in ("person", "dress0")] == [4, 2]
    (copy / "parsing/dress0.png").unlink()
    assert not any("dress0" in name for name in Sources([dataset], [copy], 0.75).names())


def test_a_collections_favourite_kind_is_allowed_for(dataset, labelled, tmp_path):
    copy = shutil.copytree(labelled, tmp_path / "set")
    np.savez(copy / "truth/person.npz", outfit=json.dumps({"shoes": "heel"}))
    odds = dict(zip(KINDS, Sources([dataset], [copy], 0.75).photo_log_odds(), strict=True))
    assert KINDS["shoes"][odds["shoes"].argmax()] == "heel" and odds["shoes"].max() > 1
    assert not np.concatenate(Sources([dataset]).photo_log_odds()).any()


def test_unlabelled_photos_are_refused_with_the_remedy(dataset, labelled, tmp_path, capsys):
    arguments = [dataset, "-o", tmp_path / "run", "--photos", labelled / "photos"]
    assert main(["train", *map(str, arguments)]) == 1
    assert "bodycast label" in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_table_reads_alike_from_any_spreadsheet(tmp_path, encoding, delimiter):
    (tmp_path / "plain.csv").write_text(TABLE)
    saved = TABLE.replace("wears", "Wears").replace("top", "Top").replace("\n", "\r\n")
    (tmp_path / "saved.csv").write_bytes(saved.replace(",", delimiter).encode(encoding))
    assert read_outfits(tmp_path / "saved.csv") == read_outfits(tmp_path / "plain.csv")


@given(
    above=st.sampled_from(["", "sep=;\n", "My photos\n\n"]),
    order=st.permutations(range(3)),
    between=st.sampled_from([" ", ", ", ";"]),
    spelling=st.sampled_from(["Zoë", "ZOE\u0308.JPG", "C:\\photos\\zoë.jpg", "photos/Zoë"]),
    separator=st.sampled_from(",;\t"),
)
def test_a_row_finds_its_photo_however_it_was_typed(
    tmp_path_factory, above, order, between, spelling, separator
):
    rows = [" Photo", "WEARS", "Top Pattern"], [""] * 3, [spelling, f'"top{between}hat"', "Print"]
    path = tmp_path_factory.getbasetemp() / "typed.csv"
    path.write_text(above + "\n".join(separator.join(r[k] for k in order) for r in rows), "utf-8")
    outfits = read_outfits(path)
    wears = outfits.pop(row_of(Path("Zoë.jpg"), outfits))
    assert not outfits and wears.outfit["top_pattern"] == "print"
    assert wears.labels == {Label.BACKGROUND, Label.SKIN, Label.HAIR, Label.TOP, Label.HAT}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace("short", "mullet"), "line 2: 'mullet' is not one of bald"),
        ("", "needs the columns"),
        ("photo,wears\n\na,top, skirt\n", "line 3: it has more cells"),
        ("photo,wears\na,top\nA,dress\n", "line 3: an earlier line gives 'a' another"),
        ("photo,wears,corrections\na,top,scarf 1 2 3 4\n", "line 2: 'scarf 1 2 3 4' is no corr"),
        ("photo,wears,corrections\na,top,tie 0 0 9 0 9 9\n", "is no correction"),
        ("photo,wears,corrections\na,top,hat 0 0 9 0 9 nan\n", "is no correction"),
        ("photo,wears\n,top\n", "line 2: it names no photo"),
        ('photo,wears,notes\na,top,"odd\nb,dress,\n', "Line 2 .* damaged"),
        pytest.param("photo,wears\n" + "a" * 200_000, "Line 2 .* damaged", id="a vast cell"),
    ],
)
def test_a_wrong_table_is_named_with_its_line(tmp_path, text, message):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(BodycastError, match=message):
        read_outfits(tmp_path / "table.csv")


def test_a_correction_takes_only_the_named_classes_within_its_polygon(tmp_path):
    polygons = "Scarf top 0 0 100 0 100 50 0 50 / socks 0 75 100 75 100 100 0 100"
    (tmp_path / "table.csv").write_text(f"photo,wears,corrections\na,top,{polygons}\n")
    classes = np.tile(np.repeat([Label.BACKGROUND, Label.TOP, Label.SKIN], 20), (80, 1))
    crop = Crop(0, 0, 60, 80, (60, 80), (60, 80))
    corrections = read_outfits(tmp_path / "table.csv")["a"].corrections
    chances = corrected(np.eye(len(Label), dtype=np.float32)[classes], corrections, crop)
    assert np.allclose(chances.sum(2), 1)
    assert chances.argmax(2)[[20, 50, 70], 10::20].tolist() == [
        [Label.BACKGROUND, Label.SCARF, Label.SKIN],
        [Label.BACKGROUND, Label.TOP, Label.SKIN],
        [Label.BACKGROUND, Label.SOCKS, Label.SOCKS],
    ]


def test_rows_that_name_no_photo_are_told(tmp_path, capsys):
    (tmp_path / "a.jpg").touch()
    (table := tmp_path / "table.csv").write_text("photo,wears\nA,skip\n7,top\n")
    assert main(["label", str(tmp_path), "-o", str(tmp_path), "--outfits", str(table)]) == 0
    assert "1 of its rows name none of these photos, such as '7'" in capsys.readouterr().err


@pytest.mark.parametrize("written", range(3))
@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_a_sample_that_was_cut_short_is_never_learnt_and_is_finished_later(
    example_photo, tmp_path, monkeypatch, fault, written
):
    sample = command.LabelledPhoto(
        np.zeros((8, 8, 3), np.uint8), np.ones((8, 8), np.uint8), {"outfit": np.array("{}")}
    )
    calls = itertools.count()

    def fsync(_):
        if next(calls) == written:
            raise fault

    monkeypatch.setattr(command, "label_photo", lambda *_: sample)
    monkeypatch.setattr(os, "fsync", fsync)
    arguments, sources = (
        ["label", str(example_photo), "-o", str(tmp_path)],
        Sources([], [tmp_path], 0.5),
    )
    assert main(arguments) and not sources.names()
    assert len(list(tmp_path.glob("*/*"))) == written
    assert main(arguments) == 0 and sources.names() == ["0/person/0"]


@given(st.integers(0, 2**32), st.sets(st.sampled_from(Label)))
def test_restricted_chances_keep_cloth_as_cloth(seed, others):
    chances = np.random.default_rng(seed).dirichlet(np.full(len(Label), 0.3), 20)
    labels = frozenset({Label.SKIN, Label.DRESS, *others})
    kept, cloth = restricted(chances, labels), slice(Label.TOP, Label.DRESS + 1)
    assert np.allclose(kept.sum(1), 1) and not kept[:, sorted(set(Label) - labels)].any()
    assert (kept[:, cloth].sum(1) > chances[:, cloth].sum(1) - 1e-6).all()
