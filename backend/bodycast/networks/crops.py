"""The part of a photo that a network sees, and the way there and back."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from bodycast_core.arrays import Array

CELL = 16  # crop pixels for each of the backbone's tokens
STRIDE = 4  # crop pixels for each pixel of the decoders' coarse maps
GREY = 118  # of what lies beyond the photo
# Columns and rows of tokens. All cost about the same, and a few shapes still make batches.
_GRIDS = np.array([(12, 32), (14, 28), (17, 24), (20, 20), (28, 14)])
_MARGIN = 0.045  # of the box's longer side, on each side

Box = tuple[float, float, float, float] | Array  # left, top, right, bottom
Size = tuple[int, int]  # width, height


def resized(image: Array, size: Size, enlarging: int = cv2.INTER_LINEAR) -> Array:
    """Resize an image, averaging when it shrinks by much, and keeping a last axis of one."""
    shrinks = size[0] < 0.8 * image.shape[1]
    result = cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinks else enlarging)
    return result.reshape(size[1], size[0], *image.shape[2:])


def mean_colours(rgb: Array, mask: Array) -> Array:
    """A uint8 crop at the coarse maps' size, without the background at the person's edge."""
    weight = mask[..., None].astype(np.float32) ** 2 + 1
    size = rgb.shape[1] // STRIDE, rgb.shape[0] // STRIDE
    return np.rint(resized(rgb * weight, size) / resized(weight, size)).astype(np.uint8)


@dataclass(frozen=True)
class Crop:
    """A box of whole pixels, which may reach past the photo, seen at `size`."""

    left: int
    top: int
    width: int
    height: int
    size: Size
    photo_size: Size

    @property
    def from_photo(self) -> Array:
        """(3, 3): takes the photo's pixels, or its intrinsics, to the crop's."""
        x, y = self.size[0] / self.width, self.size[1] / self.height
        return np.array([[x, 0, -x * self.left], [0, y, -y * self.top], [0, 0, 1]])

    @property
    def in_photo(self) -> tuple[slice, slice]:
        """The photo's rows and columns that the crop shows."""
        return (
            slice(max(self.top, 0), min(self.top + self.height, self.photo_size[1])),
            slice(max(self.left, 0), min(self.left + self.width, self.photo_size[0])),
        )

    def cell_centres(self, stride: int) -> Array:
        """(h, w, 2) pixels of the photo, for a map `stride` times smaller than the crop."""
        across = [(np.arange(side // stride) + 0.5) * stride / side for side in self.size]
        return np.dstack(np.meshgrid(*across)) * (self.width, self.height) + (self.left, self.top)

    def shows(self, pixels: Array) -> Array:
        """Whether (..., 2) pixels are in the photo."""
        return ((pixels >= 0) & (pixels < self.photo_size)).all(-1)

    def grown(self, factor: float, shares: Array) -> "Crop":
        """A larger crop, with these shares of what it gains to the left and above."""
        gains = np.rint((factor - 1) * np.array([self.width, self.height])).astype(int)
        left, top = ((self.left, self.top) - np.rint(shares * gains).astype(int)).tolist()
        width, height = np.add(gains, (self.width, self.height)).tolist()
        return replace(self, left=left, top=top, width=width, height=height)

    def take(self, image: Array, beyond: float = 0, enlarging: int = cv2.INTER_LINEAR) -> Array:
        """The crop of an image of the photo's size."""
        return resized(self.cut(image, beyond), self.size, enlarging)

    def cut(self, image: Array, beyond: float = 0) -> Array:
        """The crop of an image, in the photo's own pixels."""
        whole = np.full((self.height, self.width, *image.shape[2:]), beyond, image.dtype)
        whole[self._in_box] = image[self.in_photo]
        return whole

    def take_photo(self, rgb: Array) -> Array:
        return self.take(rgb, GREY, cv2.INTER_CUBIC)

    def restore(self, image: Array, enlarging: int = cv2.INTER_LINEAR) -> Array:
        """An image of the crop, of any size, in the photo's pixels `in_photo`."""
        return resized(image, (self.width, self.height), enlarging)[self._in_box]

    @property
    def _in_box(self) -> tuple[slice, slice]:
        rows, columns = self.in_photo
        return (
            slice(rows.start - self.top, rows.stop - self.top),
            slice(columns.start - self.left, columns.stop - self.left),
        )


def best_size(box: Box, photo_size: Size) -> Size:
    """The crop size that shows the box largest."""
    low, high = _with_margin(box, photo_size)
    columns, rows = _GRIDS[(_GRIDS / (high - low)).min(1).argmax()]
    return int(CELL * columns), int(CELL * rows)


def crop_around(box: Box, photo_size: Size, size: Size | None = None) -> Crop:
    """The smallest crop that holds the box and a margin, moved to lie in the photo if it can."""
    size = size or best_size(box, photo_size)
    low, high = _with_margin(box, photo_size)
    extent = np.ceil(np.array(size) * ((high - low) / size).max() - 1e-6)
    spare = photo_size - extent
    corner = np.clip((low + high - extent) / 2, np.minimum(spare, 0), np.maximum(spare, 0))
    left, top, width, height = (int(each) for each in (*corner.round(), *extent))
    return Crop(left, top, width, height, size, photo_size)


def box_of(mask: Array) -> Array:
    """The box around the true pixels of an (H, W) mask; of no area if there are none."""
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return np.array([left, top, left + width, top + height], float)


def box_within(mask: Array, crop: Crop) -> Array:
    """The box around those true pixels of a photo's mask that a crop shows."""
    rows, columns = crop.in_photo
    return box_of(mask[rows, columns]) + (columns.start, rows.start) * 2


def place_of(box: Box, crop: Crop) -> Array:
    """(4,) float32: the box in shares of the crop's sides. It says which person is meant."""
    corners = (np.reshape(box, (2, 2)) - (crop.left, crop.top)) / (crop.width, crop.height)
    return corners.ravel().astype(np.float32)


def _with_margin(box: Box, photo_size: Size) -> tuple[Array, Array]:
    low, high = np.clip(np.reshape(box, (2, 2)), 0, photo_size)
    margin = max(_MARGIN * (high - low).max(), 2)
    return np.maximum(low - margin, 0), np.minimum(high + margin, photo_size)
