"""Everything that decides what a dataset's samples show."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from bodycast_core.errors import BodycastError
from bodycast_core.options import FOLDER_FPS, Playback, check_fps

from .assets.catalogue import Asset, find_assets, find_pictures
from .settings import Settings, overridden

SMALLEST_SIDE, LARGEST_SIDE = 32, 4096
_PICTURE_FOLDERS = ("backgrounds", "textures", "displacements")


@dataclass(frozen=True)
class Plan:
    seed: int = 0
    size: tuple[int, int] = (720, 960)  # width, height
    settings: Settings = field(default_factory=Settings)
    assets: tuple[Path, ...] = ()  # folders
    backgrounds: Path | None = None
    textures: Path | None = None
    displacements: Path | None = None
    body: Path | None = None  # an SMPL-X file or folder; None for the open body
    gender: str = "neutral"  # of that file

    def __post_init__(self) -> None:
        if not all(SMALLEST_SIDE <= side <= LARGEST_SIDE for side in self.size):
            raise BodycastError(f"Each side must be {SMALLEST_SIDE} to {LARGEST_SIDE} pixels.")
        if self.seed < 0:
            raise BodycastError("The seed must not be negative.")
        if self.displacements and not self.textures:
            raise BodycastError("Displacement maps go with textures: give --textures too.")
        if self.gender != "neutral" and not self.body:
            raise BodycastError(
                "--gender picks an SMPL-X file, so it needs --body. "
                "For the open body, set people.male in a --config file."
            )

    @property
    def folders(self) -> list[tuple[str, Path]]:
        """Each folder that was given, after what it is for."""
        pictures = [
            (kind, getattr(self, kind)) for kind in _PICTURE_FOLDERS if getattr(self, kind)
        ]
        return [*(("assets", each) for each in self.assets), *pictures]

    def find_assets(self) -> list[Asset]:
        """Find the assets, each with a name of its own, by which it is credited or skipped."""
        assets: dict[str, Asset] = {}
        for number, (kind, folder) in enumerate(self.folders, 1):
            if not folder.is_dir():
                raise BodycastError(f"The {kind} folder {folder} does not exist.")
            found = find_assets(folder) if kind == "assets" else find_pictures(folder, kind)
            if not found:
                raise BodycastError(f"{folder} holds no {kind} that the renderer can use.")
            for asset in found:
                name = f"{asset.name} (folder {number})" if asset.name in assets else asset.name
                assets[name] = replace(asset, name=name)
        return list(assets.values())

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=lambda path: str(path.absolute()))

    @staticmethod
    def from_json(text: str) -> "Plan":
        values: dict[str, Any] = json.loads(text)
        paths = {key: Path(values[key]) for key in (*_PICTURE_FOLDERS, "body") if values[key]}
        values |= paths | {
            "size": tuple(values["size"]),
            "settings": overridden(Settings(), values["settings"]),
            "assets": tuple(map(Path, values["assets"])),
        }
        return Plan(**values)


@dataclass(frozen=True)
class ClipPlan:
    """What the people in clips do."""

    motion: str  # a file, a built-in clip's name, or "turn"
    start: float = 0.0
    end: float | None = None
    fps: float = FOLDER_FPS

    def __post_init__(self) -> None:
        check_fps(self.fps)
        Playback(self.start, self.end)
