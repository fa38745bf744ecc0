from pathlib import Path, PureWindowsPath

from hypothesis import example, given
from hypothesis import strategies as st

from bodycast.photo import find_photos


def test_a_folder_gives_its_photos_once_each(tmp_path):
    for name in ("a.JPG", "a.png", "A.heic", "a-2.jpg", "写真 1.webp", "._a.jpg", "notes.txt"):
        (tmp_path / name).touch()
    (tmp_path / "inner.jpg").mkdir()
    found = find_photos([tmp_path, tmp_path / "a.png"])
    assert {path.name: name for path, name in found} == {
        "A.heic": "A",
        "a-2.jpg": "a-2",
        "a.JPG": "a-3",
        "a.png": "a-4",
        "写真 1.webp": "写真 1",
    }
    assert len(found) == 5


def test_missing_files_and_empty_folders_keep_their_turn(tmp_path):
    paths = [tmp_path / "missing.jpg", tmp_path]
    assert [path for path, _ in find_photos(paths)] == paths


@given(st.lists(st.text(".aA -2\\:é\n\udcff", max_size=4), unique=True))
@example([".", "..", "", "NUL", "é" * 200, "é" * 201])
def test_names_are_distinct_single_folders(stems):
    names = [name for _, name in find_photos([Path(f"missing/{stem}.jpg") for stem in stems])]
    assert len({name.casefold() for name in names}) == len(stems)
    for name in names:
        assert PureWindowsPath(name).parts == Path(name).parts == (name,)
        assert name.strip(". ") == name != "NUL"
        assert len(name.encode()) <= 255
