"""Records whose arrays share their first axis."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from bodycast_core.arrays import Array


class Rows:
    """A base for dataclasses with one row, in each field, for each frame or look."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: Array | slice) -> Self:
        return type(self)(**{name: each[rows] for name, each in vars(self).items()})

    def __setitem__(self, rows: Array | slice, values: Self) -> None:
        for name, each in vars(self).items():
            each[rows] = getattr(values, name)

    def like(self, arrays: Mapping[str, Array]) -> Self:
        """Make a record of the arrays, with this one's types. Other shapes raise `ValueError`."""
        if any(arrays[name].shape != each.shape for name, each in vars(self).items()):
            raise ValueError
        return type(self)(**{n: arrays[n].astype(each.dtype) for n, each in vars(self).items()})

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        names = vars(parts[0])
        return cls(**{n: np.concatenate([getattr(each, n) for each in parts]) for n in names})
