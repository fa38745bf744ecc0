"""Finds the assets in folders, and deals them out to training, validation and test."""

import csv
import hashlib
import io
import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bodycast_core.errors import BodycastError
from bodycast_core.formats.textfile import read_text

from .makehuman import MAX_BYTES, read_material

SPLITS = ("train", "validation", "test")
HELD_OUT_SHARE = 0.08  # of each kind, for validation and again for test
# Kinds that are dealt out. Eyes, brows and the user's own maps serve every split.
HELD_OUT_KINDS = ("clothes", "hair", "skins", "motion", "hdri", "backgrounds", "textures")
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp")

_SUFFIXES = (*PICTURE_SUFFIXES, ".exr", ".hdr", ".mhclo", ".mhmat", ".obj", ".bvh", ".npz")
_FINGERPRINT_BYTES = 1 << 16
_CREDIT_COLUMNS = ("author", "licence", "license")
_PROXY_FOLDERS = ("hair", "eyebrows", "eyelashes", "eyes", "teeth", "tongue", "genitals")
_DATA_MAP = re.compile(  # Poly Haven's and ambientCG's names for maps that are not colour
    r"_(nor|normal(gl|dx)?|rough(ness)?|disp(lacement)?|ao|arm|bump|metal(ness)?|spec|mask"
    r"|opacity|ambientocclusion|anisotropy|sheen)(_|$)"
)
_HEADER_CREDIT = re.compile(r"^(?:#\s*)?(?:author|licen[cs]e):?[ \t]+(.+)$", re.I | re.M)
_NOTICE = re.compile(r"(source|credits?|licen[cs]e|readme)[\w-]*\.(md|txt)", re.I)
_FABRIC = re.compile("fabric|cloth|denim|leather|wool|cotton|linen|knit|fleece|jersey|satin")


@dataclass(frozen=True)
class Asset:
    kind: str
    name: str  # its path inside the folder that was given
    path: Path
    family: str  # assets that are too alike to be in different splits share this
    folder: Path  # that was given
    credit: str = ""  # author and licence, where an index.csv gives them


def find_assets(folder: Path) -> list[Asset]:
    """Everything usable under a folder, laid out as MakeHuman, Poly Haven, CMU or AMASS do."""
    files = list(_files(folder))
    listed = {
        index.parent / (row.get("file") or "").replace("\\", "/"): row
        for index in files
        if index.name.lower() == "index.csv"
        for row in _rows(index)
    }
    own_name = Path(folder.absolute().name)  # "." has one too
    assets = []
    for path in files:
        relative, row = path.relative_to(folder), listed.get(path, {})
        if kind := _kind(own_name / relative):
            family = row.get("subject") or _family(kind, path, relative)
            credit = ", ".join(row[key] for key in _CREDIT_COLUMNS if row.get(key))
            assets.append(Asset(kind, relative.as_posix(), path, family, folder, credit))
    return assets


def credit_of(asset: Asset) -> tuple[str, Path | None]:
    """An asset's author and licence, and the nearest notice above it within its folder.

    They come from an index.csv, or else from the header of a MakeHuman file.
    """
    credit = asset.credit
    if not credit and asset.path.suffix.lower() in (".mhclo", ".mhmat"):
        with suppress(BodycastError):
            header = _HEADER_CREDIT.findall(read_text(asset.path, MAX_BYTES, "replace")[:4000])
            credit = ", ".join(value.strip() for value in header)
    for parent in asset.path.parents:
        notices = [path for path in sorted(parent.iterdir()) if _NOTICE.fullmatch(path.name)]
        if notices or parent == asset.folder:
            return credit, notices[-1] if notices else None
    return credit, None


def find_pictures(folder: Path, kind: str) -> list[Asset]:
    suffixes = (*PICTURE_SUFFIXES, ".exr") if kind == "displacements" else PICTURE_SUFFIXES
    paths = [path for path in _files(folder) if path.suffix.lower() in suffixes]
    names = [f"{kind}/{path.relative_to(folder).as_posix()}" for path in paths]
    return [Asset(kind, name, path, name, folder) for name, path in zip(names, paths, strict=True)]


def of_split(assets: Iterable[Asset], split: str) -> dict[str, list[Asset]]:
    """The assets that a split may use, by kind. No seed changes who gets what."""
    by_kind = defaultdict(list)
    for asset in assets:
        by_kind[asset.kind].append(asset)
    for kind in HELD_OUT_KINDS:
        families = dealt({asset.family for asset in by_kind[kind]}, split)
        by_kind[kind] = [asset for asset in by_kind[kind] if asset.family in families]
    return by_kind


def dealt(names: Iterable[str], split: str) -> list[str]:
    """A split's share of the names. Training keeps them all if there are fewer than three."""
    ranked = sorted(names, key=lambda name: hashlib.sha256(os.fsencode(name)).digest())
    held = math.ceil(HELD_OUT_SHARE * len(ranked)) if len(ranked) >= len(SPLITS) else 0
    shares = (ranked[2 * held :], ranked[:held], ranked[held : 2 * held])
    return shares[SPLITS.index(split)]


def fingerprint(folders: Iterable[Path]) -> str:
    """A digest of the name, size and beginning of every file that assets are made of.

    It is the same for a copy of the folders elsewhere, and quick on a large library.
    """
    digest = hashlib.sha256()
    for folder in folders:
        for path in _files(folder):
            if path.suffix.lower() in _SUFFIXES:
                name = path.relative_to(folder).as_posix()
                digest.update(os.fsencode(f"{name} {path.stat().st_size}"))
                with suppress(OSError), path.open("rb") as file:  # it is named when it is drawn
                    digest.update(file.read(_FINGERPRINT_BYTES))
    return digest.hexdigest()


def _rows(index: Path) -> list[dict[str, str]]:
    try:
        return list(csv.DictReader(io.StringIO(read_text(index, MAX_BYTES, "replace"))))
    except csv.Error as error:
        raise BodycastError(f"{index} is not a CSV file: {error}.") from error


def _files(folder: Path) -> Iterator[Path]:
    """List files in a fixed order, through links but never twice, and without hidden ones."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (Path(parent) / name for name in sorted(names) if not name.startswith("."))
        yield from (path for path in paths if path.is_file())


def _kind(path: Path) -> str | None:
    suffix, stem = path.suffix.lower(), path.stem.lower()
    folders = [part.lower() for part in path.parts[:-1]]
    if suffix == ".mhclo":
        return next((name for name in _PROXY_FOLDERS if name in folders), "clothes")
    if suffix == ".mhmat":
        return (
            "skins"
            if "skins" in folders
            else "irises"
            if "materials" in folders[-1:] and "eyes" in folders
            else None
        )
    if suffix == ".bvh" or (suffix == ".npz" and not stem.endswith(("shape", "_stagei"))):
        return "motion"
    if _DATA_MAP.search(stem) or {"clothes", "skins", *_PROXY_FOLDERS} & set(folders):
        return None
    if suffix in (".exr", ".hdr"):
        return None if "_diff" in stem else "hdri"
    if suffix in PICTURE_SUFFIXES and "textures" in folders:
        return "fabrics" if _FABRIC.search(path.as_posix().lower()) else "surfaces"
    return None


def _family(kind: str, path: Path, relative: Path) -> str:
    if kind == "skins":  # several materials may share one picture
        with suppress(BodycastError):
            return (read_material(path).texture_file or path).name
    if kind == "motion" and (subject := re.match(r"(\d+)_\d+", path.stem)):  # as CMU names them
        return subject[1]
    if kind in ("motion", "clothes", "hair") and relative.parent.name:
        return relative.parent.as_posix()  # AMASS keeps a folder for each subject
    return relative.as_posix()
