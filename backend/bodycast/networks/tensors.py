"""Between numpy's images and torch's batches of one."""

import torch
from torch import Tensor

from bodycast_core.arrays import Array


def as_batch(image: Array, device: torch.device) -> Tensor:
    return torch.tensor(image, device=device).permute(2, 0, 1).contiguous()[None]


def as_image(batch: Tensor) -> Array:
    return batch[0].permute(1, 2, 0).cpu().numpy()
