"""FACSIMILE's fixed δ layer (§3.2): the normals of a depth map."""

import torch
from torch import Tensor
from torch.nn import functional


def pixel_rays(intrinsics: Tensor, height: int, width: int) -> Tensor:
    """(B, 2, H, W): x / z and y / z through each pixel's centre, from (B, 3, 3) intrinsics."""
    x, y = (
        (torch.arange(count, device=intrinsics.device) + 0.5 - intrinsics[:, axis, 2:])
        / intrinsics[:, axis, axis, None]
        for axis, count in enumerate((width, height))
    )
    return torch.stack(torch.broadcast_tensors(x[:, None, :], y[:, :, None]), 1)


def unit_normals(vectors: Tensor) -> Tensor:
    """(B, 3 N, H, W) with each three channels at length one."""
    grouped = vectors.unflatten(1, (-1, 3))
    return (grouped * ((grouped * grouped).sum(2, keepdim=True) + 1e-8).rsqrt()).flatten(1, 2)


def depth_to_normals(depth: Tensor, mask: Tensor, intrinsics: Tensor) -> Tensor:
    """(B, 6, H, W) outward normals of (B, 2, H, W) front and back depth; x right, y up, z to us.

    Inverse depth is linear in the pixels on any plane, so its differences are exact under
    perspective. They are central inside the (B, 1, H, W) boolean mask and one-sided at its edge.
    Outside it, the normal is constant.
    """
    inverse = 1 / depth.float().clamp(min=0.01)
    along_x = _derivative(inverse, mask, 3) * intrinsics[:, 0, 0, None, None, None]
    along_y = _derivative(inverse, mask, 2) * intrinsics[:, 1, 1, None, None, None]
    ray_x, ray_y = pixel_rays(intrinsics, *depth.shape[2:]).split(1, 1)
    toward = inverse - along_x * ray_x - along_y * ray_y
    sides = depth.new_tensor([1, -1], dtype=torch.float32)[:, None, None, None]
    vectors = torch.stack([-along_x, along_y, toward], 2) * (sides / inverse.detach()[:, :, None])
    return unit_normals(vectors.flatten(1, 2))


def _derivative(values: Tensor, mask: Tensor, axis: int) -> Tensor:
    count = values.shape[axis]
    joined = (mask.narrow(axis, 0, count - 1) & mask.narrow(axis, 1, count - 1)).float()

    def of_both_neighbours(steps: Tensor) -> Tensor:
        padded = functional.pad(steps, (1, 1) if axis == 3 else (0, 0, 1, 1))
        return padded.narrow(axis, 0, count) + padded.narrow(axis, 1, count)

    steps = values.diff(dim=axis) * joined
    return of_both_neighbours(steps) / of_both_neighbours(joined).clamp(min=1)
