"""Which files are photos, by their names."""

from pathlib import Path

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff"}
    | {".heic", ".heif", ".hif", ".avif"}
)


def photos_in(folder: Path) -> list[Path]:
    """List the photos directly in a folder, sorted; none if it is no folder, or unreadable."""
    return files_in(folder, SUFFIXES)


def files_in(folder: Path, suffixes: frozenset[str]) -> list[Path]:
    try:
        entries = sorted(folder.iterdir())
    except OSError:
        return []
    return [
        entry
        for entry in entries
        if entry.suffix.lower() in suffixes
        and not entry.name.startswith("._")  # macOS leaves these beside files on foreign disks
        and not entry.is_dir()
    ]
