"""A photo's output folder, written whole or not at all."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bodycast.photo import encode_jpeg
from bodycast.photo.finding import numbered_names
from bodycast.threads import one_blas_thread
from bodycast_core.errors import BodycastError
from bodycast_core.result import Result
from bodycast_core.result_file import FILE_NAME, read_result, write_result
from bodycast_core.scan import PICTURES

from .gltf import scan_glb, skinned_glbs
from .preview import preview


def write_folder(result: Result, folder: Path) -> Path:
    """Write a result's files and return their folder.

    An earlier result of the same photo and person is replaced, and other files are left alone.
    If that would overwrite anything else, such as another photo's result, `folder`-2 is used.
    """
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".bodycast-", dir=folder.parent) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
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
    except OSError as error:
        raise BodycastError(f"Cannot write {folder}: {error.strerror or error}.") from error
    return folder


def _file_names(result: Result) -> list[str]:
    """The result file comes first: it leaves first and arrives last, so it marks a whole set."""
    avatar = [] if result.avatar is None else ["avatar.glb"]
    scan = [] if result.scan is None else ["scan.glb", *(f"{name}.png" for name in PICTURES)]
    completed = [] if result.completed_png is None else ["completed.png"]
    return [FILE_NAME, "mask.png", "body.glb", "preview.jpg", *avatar, *scan, *completed]


@one_blas_thread()
def _write_files(result: Result, folder: Path) -> None:
    with ThreadPoolExecutor(1) as beside:
        drawn = beside.submit(preview, result)
        _write_data(result, folder)
    (folder / "preview.jpg").write_bytes(encode_jpeg(drawn.result()))


def _write_data(result: Result, folder: Path) -> None:
    write_result(result, folder / FILE_NAME)
    (folder / "mask.png").write_bytes(result.mask_png)
    if result.completed_png is not None:
        (folder / "completed.png").write_bytes(result.completed_png)
    for name, content in skinned_glbs(result).items():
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
    try:
        earlier = read_result(folder / FILE_NAME)
    except BodycastError:
        return []
    if (earlier.photo_jpeg, earlier.person) != (result.photo_jpeg, result.person):
        return []
    return [name for name in _file_names(earlier) if (folder / name).is_file()]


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
