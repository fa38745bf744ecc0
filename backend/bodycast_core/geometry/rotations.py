"""Conversions between rotation vectors, quaternions and matrices, over any leading axes."""

from types import ModuleType

import numpy as np

from ..arrays import Array


def cross_matrices(vectors: Array, xp: ModuleType = np) -> Array:
    """(..., 3) to the (..., 3, 3) matrices that take the cross product with them."""
    x, y, z = vectors[..., 0], vectors[..., 1], vectors[..., 2]
    zero = 0 * x
    return xp.stack([zero, -z, y, z, zero, -x, -y, x, zero], -1).reshape(*x.shape, 3, 3)


def rotvecs_to_matrices(rotvecs: Array, xp: ModuleType = np) -> Array:
    """Rodrigues' formula, (..., 3) to (..., 3, 3). `xp` is numpy, or torch for autograd."""
    angle = xp.sqrt((rotvecs * rotvecs).sum(-1) + 1e-16)[..., None, None]
    cross = cross_matrices(rotvecs, xp) / angle
    identity = xp.eye(3, dtype=cross.dtype)
    return identity + xp.sin(angle) * cross + 2 * xp.sin(angle / 2) ** 2 * (cross @ cross)


def matrices_to_quaternions(matrices: Array) -> Array:
    """(..., 3, 3) to (..., 4) unit quaternions, w first and never negative."""
    trace = np.trace(matrices, axis1=-2, axis2=-1)[..., None, None]
    transposed = np.swapaxes(matrices, -1, -2)
    outer = np.empty((*matrices.shape[:-2], 4, 4))  # four times q qᵀ
    outer[..., :1, :1] = 1 + trace
    outer[..., 0, 1:] = outer[..., 1:, 0] = (matrices - transposed)[..., [2, 0, 1], [1, 2, 0]]
    outer[..., 1:, 1:] = matrices + transposed + (1 - trace) * np.eye(3)
    steadiest = np.diagonal(outer, axis1=-2, axis2=-1).argmax(-1)[..., None, None]
    quaternions = unit(np.take_along_axis(outer, steadiest, -2)[..., 0, :])
    return np.where(quaternions[..., :1] < 0, -quaternions, quaternions)


def matrices_to_rotvecs(matrices: Array) -> Array:
    """(..., 3, 3) to (..., 3), with angles up to π."""
    return quaternions_to_rotvecs(matrices_to_quaternions(matrices))


def quaternions_to_rotvecs(quaternions: Array) -> Array:
    """(..., 4) of any length and sign to (..., 3), with angles up to π."""
    cosine, axes = quaternions[..., :1], quaternions[..., 1:]
    sine = np.linalg.norm(axes, axis=-1, keepdims=True)
    return unit(axes) * np.copysign(2 * np.arctan2(sine, np.abs(cosine)), cosine)


def rotvecs_to_quaternions(rotvecs: Array) -> Array:
    half = np.linalg.norm(rotvecs, axis=-1, keepdims=True) / 2
    return np.concatenate([np.cos(half), np.sin(half) * unit(rotvecs)], -1)


def quaternion_product(first: Array, second: Array) -> Array:
    """(..., 4): the turn of the product of their matrices."""
    w, v, other_w, other_v = first[..., :1], first[..., 1:], second[..., :1], second[..., 1:]
    scalar = w * other_w - (v * other_v).sum(-1, keepdims=True)
    return np.concatenate([scalar, w * other_v + other_w * v + np.cross(v, other_v)], -1)


def without_flips(quaternions: Array) -> Array:
    """(N, ..., 4) frames, signed so that blending each into the next takes the short way."""
    flips = (quaternions[1:] * quaternions[:-1]).sum(-1, keepdims=True) < 0
    return np.concatenate([quaternions[:1], quaternions[1:] * (1 - 2 * (flips.cumsum(0) % 2))])


def unit(vectors: Array) -> Array:
    """The vectors at length one; zero vectors stay zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-20)


def rotation_between(source: Array, target: Array) -> Array:
    """The (..., 3, 3) shortest turns from source to target directions, if not opposite."""
    axis = np.cross(source, target)
    angle = np.arctan2(np.linalg.norm(axis, axis=-1), (source * target).sum(-1))
    return rotvecs_to_matrices(unit(axis) * angle[..., None])


def best_rotation(source: Array, target: Array) -> Array:
    """The (3, 3) rotation that best takes (N, 3) source vectors to target vectors (Kabsch)."""
    left, _, right = np.linalg.svd(target.T @ source)
    return left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right


def mirror_rotvecs(rotvecs: Array) -> Array:
    """The same turns as seen in a mirror that exchanges left and right."""
    return rotvecs * np.array([1, -1, -1])
