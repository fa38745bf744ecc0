"""The shapes of an average adult's teeth, gums and tongue, as tubes for `tubes_part`.

Points are in millimetres from where the lips meet: x to the left, y up and z forward.
"""

from dataclasses import dataclass

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.rotations import unit

from ..template.lofts import ring, sweep


@dataclass(frozen=True, eq=False)
class Arch:
    """A jaw's teeth, along half an ellipse."""

    rootward: int  # along y
    front: tuple[float, float]  # the y of the incisors' edges, and the z of their middles
    radii: tuple[float, float]  # across, and from front to back
    # From the central incisor to the second molar: a crown's width, height and depth
    crowns: tuple[tuple[float, float, float], ...]

    def along(self, lengths: Array) -> tuple[Array, Array]:
        """(N, 3) points of the biting line at signed arc lengths, and their outward normals."""
        angles = np.linspace(-2, 2, 81)
        steps = np.hypot(self.radii[0] * np.cos(angles), self.radii[1] * np.sin(angles)) * 0.05
        angles = np.interp(lengths, steps.cumsum() - steps / 2 - steps.sum() / 2, angles)
        sine, cosine = np.sin(angles), np.cos(angles)
        back = self.radii[1] * (1 - cosine)
        y, z = self.front[0] + _RISE * back, self.front[1] - back
        normals = unit(np.column_stack([sine / self.radii[0], 0 * y, cosine / self.radii[1]]))
        return np.column_stack([self.radii[0] * sine, y, z]), normals


# fmt: off
UPPER = Arch(1, (-2.5, -7.1), (27.5, 43), (
    (8.5, 11, 6.5), (6.6, 9.6, 6), (7.5, 11, 7.5), (7, 9.5, 8.5), (6.7, 8.8, 8.5),
    (10, 8, 10), (9.2, 7, 10)))
LOWER = Arch(-1, (-1.2, -10.3), (25, 41), (
    (5.4, 8.6, 5.5), (5.9, 8.6, 6), (6.8, 9.4, 7), (7, 8, 7.5), (7, 7.5, 8),
    (10.8, 7, 10), (10.2, 6.5, 10)))
# The tongue's middle line from its root to its tip, as y and z.
TONGUE_PATHS = {
    "rest": ((-14, -82), (-5, -66), (-3, -50), (-4, -34), (-5.5, -23), (-6, -15.5)),
    "out": ((-12, -70), (-3, -48), (-2, -26), (-5, -6), (-8, 10), (-14, 21)),
    "raised": ((-14, -82), (-5, -66), (-4, -50), (-3.5, -33), (0.5, -20), (8, -11.5)),
}
# fmt: on
_RISE = 0.075  # of the biting line toward the back, which curves a smile
_SHORTER = np.array([0, 0.7, 0.1, 0.3, 0.3, 0.3, 0.3])  # each tooth's edge than that line
_BLUNTNESS = np.array([0.2, 0.2, 0.3, 0.7, 0.75, 0.85, 0.85])  # of its edge, beside its depth
_TIP_WIDTHS = np.array([0.95, 0.88, 0.55, 0.55, 0.6, 0.8, 0.8])
_CROWN_ROWS = np.array([1.15, 0.6, 0.16, 0, 0])  # of its height, from the neck to the edge
_TONGUE_ROWS = np.array([0, 1, 2, 3, 3.6, 4.2, 4.6, 4.88, 5])  # along the path's points
_TONGUE_RADII = np.array(
    [(17, 20, 20, 18.5, 16.5, 13.5, 10, 5.5, 0.1), (10, 9, 7.5, 6, 5, 4.2, 3.5, 2.2, 0.05)]
).T


def teeth(arch: Arch) -> Array:
    """(14, 5, 8, 3) crowns, from the right molars to the left."""
    widths, heights, depths = np.transpose(arch.crowns)
    lengths = widths.cumsum() - widths / 2
    centres, normals = arch.along(np.append(-lengths[::-1], lengths))
    ones, tip = np.ones(len(widths)), _TIP_WIDTHS
    across = widths / 2 * np.array([0.85 * ones, 1.04 * ones, 1.06 * ones, tip, 0.02 * ones])
    tapered = np.array([ones, (3 + _BLUNTNESS) / 4, 0.15 + _BLUNTNESS, 0.7 * _BLUNTNESS])
    deep = depths / 2 * np.vstack([tapered, 0.02 * ones])
    # A crown's face stays upright, and its taper is all behind.
    outward = 0.8 * (depths / 2 - deep[[0, 1, 2, 3, 3]]) * (1 - _BLUNTNESS)
    across *= 1 + outward / 17  # the arch is longer there
    rises = arch.rootward * (_SHORTER + heights * _CROWN_ROWS[:, None])
    across, deep, outward, rises = (
        np.hstack([each[:, ::-1], each]).T[..., None, None]
        for each in (across, deep, outward, rises)
    )
    x, _, z = ring(8).T[..., None]
    x, z = (np.sign(each) * np.abs(each) ** 0.65 for each in (x, z))  # a rounded square
    normals, up = normals[:, None, None], np.array([0, 1, 0])
    points = across * x * np.cross(up, normals) + (outward + deep * z) * normals + rises * up
    return (centres[:, None, None] + points)[:, :: arch.rootward]


def gums(arch: Arch) -> Array:
    """(1, 45, 6, 3) a ridge over the teeth's necks, which comes to a point between each two."""
    widths, heights, depths = np.transpose(arch.crowns)
    lengths = np.append(0, np.outer(widths, (0.27, 0.46, 0.27)).cumsum())
    lengths = np.append(lengths, lengths[-1] + 3)
    is_between = np.arange(len(lengths)) % 3 == 0
    middles = widths.cumsum() - widths / 2
    lines = np.interp(lengths, middles, heights + _SHORTER) - np.where(is_between, 3, 0.3)
    halves = np.interp(lengths, middles, depths / 2) + np.where(is_between, -0.9, -0.1)
    halves[-1] = 0.05
    mirrored = np.abs(np.arange(1 - len(lengths), len(lengths)))
    centres, normals = arch.along(np.append(-lengths[:0:-1], lengths))
    line, half = lines[mirrored], halves[mirrored]
    full = np.minimum(np.interp(lengths, middles, depths / 2 + 0.7), 2 * halves)[mirrored]
    neck = np.interp(lengths, middles, heights)[mirrored]
    outward = np.column_stack([half, full, 0.4 * full - 1.5, -full - 2, -full - 1, -half])
    rises = np.column_stack([line, neck + 2, neck + 9, neck + 9, neck + 2, line])
    points = outward[..., None] * normals[:, None] + rises[..., None] * (0, arch.rootward, 0)
    return (centres[:, None] + points)[None, :: arch.rootward]


def tongue(pose: str) -> Array:
    """(1, 9, 12, 3) the tongue in one of `TONGUE_PATHS`, with a groove down its back."""
    y, z = (np.interp(_TONGUE_ROWS, range(6), each) for each in np.transpose(TONGUE_PATHS[pose]))
    points = sweep(np.column_stack([0 * y, y, z]), _TONGUE_RADII, np.array([1, 0, 0]))
    points[:, 6, 1] -= 0.18 * _TONGUE_RADII[:, 1]
    return points[None]
