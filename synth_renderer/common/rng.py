"""Random draws in the terms that the settings use."""

import zlib
from collections.abc import Sequence
from typing import TypeAlias, TypeVar

import numpy as np

Range: TypeAlias = tuple[float, float]
Mix: TypeAlias = dict[str, float]  # names with relative weights
T = TypeVar("T")


class Rng:
    """A stream of random numbers that depends on its keys alone."""

    def __init__(self, *keys: int | str) -> None:
        self._keys = keys
        words = [zlib.crc32(key.encode()) if isinstance(key, str) else key for key in keys]
        self.numpy = np.random.default_rng([len(words), *words])

    def fork(self, key: int | str) -> "Rng":
        """An independent stream, so that one part's draws never shift another's."""
        return Rng(*self._keys, key)

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        return low + (high - low) * self.numpy.random()

    def log_uniform(self, low: float, high: float) -> float:
        return low * (high / low) ** self.numpy.random()

    def peaked(self, low: float, high: float, peak: float = 0.0) -> float:
        """Anywhere in the range, but most often near the peak."""
        peak = min(max(peak, low), high)
        end = low if self.uniform(low, high) < peak else high
        return peak + (end - peak) * self.numpy.beta(1, 3)

    def integer(self, low: float, high: float) -> int:
        """Draw an integer, both ends included."""
        return int(self.numpy.integers(round(low), round(high) + 1))

    def chance(self, probability: float) -> bool:
        return self.numpy.random() < probability

    def sign(self) -> int:
        return 1 if self.chance(0.5) else -1

    def choice(self, options: Sequence[T], weights: Sequence[float] | None = None) -> T:
        ends = np.cumsum(np.ones(len(options)) if weights is None else weights)
        return options[int(np.searchsorted(ends, self.uniform(0, ends[-1]), side="right"))]

    def pick(self, mix: Mix) -> str:
        return self.choice(list(mix), list(mix.values()))

    def shuffled(self, options: Sequence[T], weights: Sequence[float] | None = None) -> list[T]:
        """All options in random order, the heavier ones earlier."""
        waits = self.numpy.exponential(size=len(options)) / np.asarray(weights or 1.0)
        return [options[index] for index in np.argsort(waits)]
