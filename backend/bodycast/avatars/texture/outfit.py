"""What the alignment found of a person's clothes, as texturing needs to know it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bodycast_core.arrays import Array


@dataclass(frozen=True, eq=False)
class GarmentRegions:
    """Over the V vertices. Regions are from 0 to 1."""

    by_hem: Array  # the legs, where the photo may show a skirt instead
    under_skirt: Array
    crown: Array  # the scalp that is a hat
    bare_ears: Array  # the side of the head on which no hair hides the ear
    heights: Array  # metres above the soles, in the bind pose
    has_bare_neck: bool  # by its outline, no hair hangs round it

    def padded(self, count: int) -> "GarmentRegions":
        """Extend the regions to a mesh with pieces after the body, of so many vertices in all."""
        arrays = {name: each for name, each in vars(self).items() if np.ndim(each)}
        padded: dict[str, Any] = {key: np.pad(a, (0, count - len(a))) for key, a in arrays.items()}
        return replace(self, **padded)
