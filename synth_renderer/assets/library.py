"""Hands assets to the samplers, and remembers which were used and which are broken."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import bpy

from bodycast_core.errors import BodycastError

from ..common.rng import Rng
from .catalogue import Asset, of_split

T = TypeVar("T")
_DAMAGE = (OSError, ValueError, IndexError, KeyError, RuntimeError, BodycastError)


class Library:
    """One split's assets."""

    def __init__(self, assets: Iterable[Asset], split: str, texture_size: int) -> None:
        self.split = split
        self.texture_size = texture_size
        self.used: set[str] = set()
        self.broken: dict[str, str] = {}  # names, with what is wrong
        self._by_kind = of_split(assets, split)
        self._by_kind["bundled"] = of_split(_bundled_hdris(), split)["hdri"]

    def draw(self, rng: Rng, kind: str, load: Callable[[Path], T | None]) -> T | None:
        """What `load` makes of a random asset; it passes over one by returning None.

        The order does not depend on which assets are known to be broken, so every process draws
        the same one. A large family gets more than a small one, but not in proportion.
        """
        assets = self._by_kind.get(kind, [])
        sizes = Counter(asset.family for asset in assets)
        for asset in rng.shuffled(assets, [sizes[asset.family] ** -0.5 for asset in assets]):
            if asset.name in self.broken:
                continue
            try:
                loaded = load(asset.path)
            except _DAMAGE as error:
                self.broken[asset.name] = str(error).strip() or type(error).__name__
                continue
            if loaded is not None:
                self.used.add(asset.name)
                return loaded
        return None


def _bundled_hdris() -> list[Asset]:
    lights = bpy.context.preferences.studio_lights
    paths = [
        Path(light.path) for light in lights if light.type == "WORLD" and not light.is_user_defined
    ]
    return [
        Asset("hdri", f"blender/{path.name}", path, path.name, path.parent)
        for path in sorted(paths)
    ]
