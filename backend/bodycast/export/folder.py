"""A photo's output folder, written whole or not at all."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from isal import isal_zlib

from bodycast.photo import decode, encode_jpeg
from bodycast.photo.finding import numbered_names
from bodycast.runtime.threads import one_blas_thread
from bodycast_core.errors import BodycastError
from bodycast_core.process.scratch import scratch_folder
from bodycast_core.process.staging import writing
from bodycast_core.records.result import Result
from bodycast_core.records.scan import PICTURES
from bodycast_core.result_file import FILE_NAME, read_result, write_result

from .gltf import scan_glb, skinned_glbs
from .manifest import are_unchanged, write_manifest
from .preview import preview

_SAME_MASK_IOU = 0.5


def write_folder(result: Result, folder: Path) -> Path:
    """Write a result's files and return their folder.

    An earlier result of the same photo and person is replaced, and other files are left alone.
    If anything else would be lost, `folder`-2 is used: a file that the user has changed or made,
    someone else's result, or a scan or an avatar that this result lacks.
    """
    with writing(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with scratch_folder(folder.parent) as scratch:
            new, old = scratch / "new", scratch / "old"
            new.mkdir()
            old.mkdir()
            _write_files(result, new)
            folder, outdated = _destination(result, folder)
            if folder.exists():
                _move_all(
                    [(folder / name, old / name) for name in outdated]
                    + [(new / name, folder / name) for name in reversed(_file_names(result))]
                )
            else:
                new.rename(folder)
    return folder


def _file_names(result: Result) -> list[str]:
    """List the files, the result first: it leaves first and arrives last, marking a whole set."""
    avatar = [] if result.avatar is None else ["avatar.glb"]
    scan = [] if result.scan is None else ["scan.glb", *(f"{name}.png" for name in PICTURES)]
    return [FILE_NAME, "mask.png", "body.glb", "preview.jpg", *avatar, *scan, *_pictures(result)]


def _pictures(result: Result) -> dict[str, bytes]:
    """The pictures that only some results have, by their files' names."""
    pictures = {"completed.png": result.completed_png, "parsing.png": result.parsing_png}
    if result.avatar is not None and result.avatar.parts:
        pictures |= {f"avatar_{name}.png": png for name, png in result.avatar.maps.items()}
    return {name: content for name, content in pictures.items() if content is not None}


@one_blas_thread()
def _write_files(result: Result, folder: Path) -> None:
    with ThreadPoolExecutor(1) as beside:
        written = beside.submit(_write_archive_and_scan, result, folder)
        (folder / "preview.jpg").write_bytes(encode_jpeg(preview(result)))
        for name, content in skinned_glbs(result).items():
            (folder / name).write_bytes(content)
    written.result()
    write_manifest(folder, _file_names(result))
    for name in _file_names(result):
        with (folder / name).open("r+b") as file:  # some disks say only now that they are full
            os.fsync(file.fileno())


def _write_archive_and_scan(result: Result, folder: Path) -> None:
    write_result(result, folder / FILE_NAME, isal_zlib.compressobj)
    (folder / "mask.png").write_bytes(result.mask_png)
    for name, content in _pictures(result).items():
        (folder / name).write_bytes(content)
    if result.scan is not None:
        (folder / "scan.glb").write_bytes(scan_glb(result.scan.mesh, result.scan_vertices))
        for name in PICTURES:
            (folder / f"{name}.png").write_bytes(getattr(result.scan, f"{name}_png"))


def _destination(result: Result, wanted: Path) -> tuple[Path, list[str]]:
    """The first folder where only this photo's own files give way, and those files' names."""
    names = numbered_names(wanted.name)
    while True:
        folder = wanted.with_name(next(names))
        if not os.path.lexists(folder):
            return folder, []
        if folder.is_dir():
            outdated = _earlier_files(result, folder)
            added = set(_file_names(result)) - set(outdated)
            if not any(os.path.lexists(folder / name) for name in added):
                return folder, outdated


def _earlier_files(result: Result, folder: Path) -> list[str]:
    """The files of the folder's result, if all of them may give way to this one's."""
    try:
        earlier = read_result(folder / FILE_NAME)
    except BodycastError:  # it stays, whatever it is
        return []
    names = [name for name in _file_names(earlier) if os.path.lexists(folder / name)]
    holds_more = (earlier.avatar and not result.avatar) or (earlier.scan and not result.scan)
    is_outdated = not holds_more and are_unchanged(folder, names)
    return names if is_outdated and _is_same_person(earlier, result) else []


def _is_same_person(first: Result, second: Result) -> bool:
    """Compare two results' people. A number will not do: whoever is given is person 1."""
    if (first.photo_jpeg, first.person) != (second.photo_jpeg, second.person):
        return False
    one, other = (decode(each.mask_png) > 127 for each in (first, second))
    return one.shape == other.shape and (one & other).sum() > _SAME_MASK_IOU * (one | other).sum()


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move, or take back those made."""
    done = []
    try:
        for source, target in moves:
            source.rename(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.rename(source)
        raise
