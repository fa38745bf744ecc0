"""Reading a face's animation from any kind of file."""

from os import PathLike
from pathlib import Path

from ..formats.table import find_table
from ..formats.textfile import read_text
from ..names import as_text
from .face import FaceClip
from .live_link_face import TIMECODE_TITLE, parse_live_link_face
from .rhubarb import parse_rhubarb

FACE_SUFFIXES = (".csv", ".tsv", ".txt", ".xml", ".json")
MAX_FACE_BYTES = 64 * 10**6  # about 20 minutes of Live Link Face at 60 frames a second


def read_face(path: str | PathLike[str]) -> FaceClip:
    """Read a Live Link Face take or Rhubarb Lip Sync's cues. The content says which it is."""
    file = Path(path)
    text, name = _text(file), as_text(file.name)
    if table := find_table(text, name, TIMECODE_TITLE):
        return parse_live_link_face(table)
    return parse_rhubarb(text, name)


def is_face_file(path: str | PathLike[str]) -> bool:
    """Whether a file that is given as a motion holds a face's instead."""
    suffix = Path(path).suffix.lower()
    return '"mouthCues"' in _text(Path(path)) if suffix == ".json" else suffix in FACE_SUFFIXES


def _text(path: Path) -> str:
    # Rhubarb also writes the sound file's path, which a shell may have put in any encoding.
    return read_text(path, MAX_FACE_BYTES, errors="replace").rstrip()
