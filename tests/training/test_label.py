"""`bodycast label`, and training on what it writes."""

import io
import json
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from bodycast.cli import main
from bodycast.labelling.outfits import read_outfits, restricted
from bodycast.networks.weights import SHIPPED, read_tensors
from bodycast.photo.parsing_file import encode_parsing, read_parsing
from bodycast.training.sources import Sources
from bodycast_core.errors import BodycastError
from bodycast_core.records.parsing import UNLABELLED, Label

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


def test_unlabelled_photos_are_refused_with_the_remedy(dataset, labelled, tmp_path, capsys):
    arguments = [dataset, "-o", tmp_path / "run", "--photos", labelled / "photos"]
    assert main(["train", *map(str, arguments)]) == 1
    assert "bodycast label" in capsys.readouterr().err


@pytest.mark.parametrize("mode", ["P", "RGB", "RGBA"])
def test_a_parsing_survives_an_image_editor(tmp_path, mode):
    classes = np.array([[*Label, UNLABELLED]], np.uint8).repeat(3, 0)
    edited = Image.open(io.BytesIO(encode_parsing(classes))).convert("RGB")
    (edited.quantize() if mode == "P" else edited.convert(mode)).save(tmp_path / "parsing.png")
    assert np.array_equal(read_parsing(tmp_path / "parsing.png"), classes)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_table_reads_alike_from_any_spreadsheet(tmp_path, encoding, delimiter):
    (tmp_path / "plain.csv").write_text(TABLE)
    saved = TABLE.replace("wears", "Wears").replace("top", "Top").replace("\n", "\r\n")
    (tmp_path / "saved.csv").write_bytes(saved.replace(",", delimiter).encode(encoding))
    assert read_outfits(tmp_path / "saved.csv") == read_outfits(tmp_path / "plain.csv")


def test_a_wrong_word_is_named_with_its_line(tmp_path):
    (tmp_path / "table.csv").write_text(TABLE.replace("short", "mullet"))
    with pytest.raises(BodycastError, match="line 2: 'mullet' is not one of bald"):
        read_outfits(tmp_path / "table.csv")


@given(st.integers(0, 2**32), st.sets(st.sampled_from(Label)))
def test_restricted_chances_keep_cloth_as_cloth(seed, others):
    chances = np.random.default_rng(seed).dirichlet(np.full(len(Label), 0.3), 20)
    labels = frozenset({Label.SKIN, Label.DRESS, *others})
    kept, cloth = restricted(chances, labels), slice(Label.TOP, Label.DRESS + 1)
    assert np.allclose(kept.sum(1), 1) and not kept[:, sorted(set(Label) - labels)].any()
    assert (kept[:, cloth].sum(1) > chances[:, cloth].sum(1) - 1e-6).all()
