"""How far what a person wears stands off their body, and so what their outline says of it."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import map_coordinates

from bodycast_core.arrays import Array
from bodycast_core.records.parsing import Label

from .config import SilhouetteConfig

# The setting that gives each class its ease, and a factor on that; then how firmly the class's
# edge draws the body out. On renders, bare skin's edge is within 2 mm of the body's, a sleeve's
# is 7 to 25 mm off, and a skirt's may be anywhere.
_CLASSES = {
    Label.SKIN: ("clothes", 0.0, 1.3),
    Label.HAIR: ("hair", 0.8, 0.4),
    Label.TOP: ("clothes", 1.0, 0.6),
    Label.OUTERWEAR: ("clothes", 1.8, 0.4),
    Label.TROUSERS: ("clothes", 1.0, 0.6),
    Label.SKIRT: ("clothes", 1.3, 0.3),
    Label.DRESS: ("clothes", 1.1, 0.4),
    Label.SHOES: ("shoes", 1.0, 0.7),
    Label.HAT: ("hair", 1.5, 0.2),
    Label.BAG: ("clothes", 0.0, 0.0),
    Label.GLASSES: ("clothes", 0.4, 0.7),
    Label.SCARF: ("clothes", 1.1, 0.1),
    Label.SOCKS: ("clothes", 0.3, 1.0),
    Label.GLOVES: ("clothes", 0.3, 1.0),
}


@dataclass(frozen=True, eq=False)
class Clothing:
    """The parser's coarse map of what covers a person."""

    chances: Array  # (h, w, 14) of each `Label` but the background
    from_image: Array  # (3, 3) takes an image's pixels to the map's

    def ease_and_firmness(self, pixels: Array, config: SilhouetteConfig) -> tuple[Array, Array]:
        """At (M, 2) pixels: the expected metres off the body, and a weight on the inner field."""
        rows = [_CLASSES[label] for label in list(Label)[1:]]
        table = [(getattr(config, name) * factor, firmness) for name, factor, firmness in rows]
        places = (pixels @ self.from_image[:2, :2].T + self.from_image[:2, 2] - 0.5).T[::-1]
        ease, firmness = (
            map_coordinates(each, places, order=1, mode="nearest")
            for each in np.moveaxis(self.chances @ np.array(table, np.float32), 2, 0)
        )
        return ease, firmness


BARE = Clothing(np.eye(len(Label), dtype=np.float32)[Label.SKIN, 1:][None, None], np.eye(3))
