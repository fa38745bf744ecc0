"""Cleaning a parsing with SAM 2.1's segments: the pixels of one thing vote on its class."""

from functools import cache
from typing import Any

import cv2
import numpy as np
import torch

from bodycast_core.arrays import Array

from ..networks.devices import mixed_precision
from ..networks.hub import IMAGENET_MEAN, IMAGENET_SPREAD, Pretrained
from ..networks.tensors import as_batch
from ..runtime.extras import needing_extra

SAM = Pretrained("facebook/sam2.1-hiera-tiny", "de431c4043854a71d8101e17995dfe596bf101a5", 156)
_SIDE = 512  # half of SAM's own, which takes four times as long; a crop has no more pixels
_PROMPTS_EACH, _PROMPTS_SPREAD = 2, 20  # points in each class, and over the whole person
_LEAST_SCORE = 0.6  # SAM's own guess at a segment's IoU
_DOUBT, _SAY = 0.02, 1.5  # a segment's least share for any class, and its weight


def with_segments(chances: Array, rgb: Array, device: torch.device) -> Array:
    """A crop's (H, W, K) chances, times the mean chances of the segments round each pixel.

    A segment of mixed classes changes little, and a small one counts more than a large one.
    """
    segments = _segments(rgb, _prompts(chances.argmax(2)), device).reshape(-1, rgb[..., 0].size)
    flat, areas = chances.reshape(-1, chances.shape[2]), segments.sum(1, keepdims=True) + 1
    means, weights = segments @ flat / areas, segments / np.sqrt(areas)
    votes = weights.T @ np.log(means + _DOUBT) / (weights.sum(0)[:, None] + 1e-9)
    product = (flat + 1e-4 * (flat > 0)) * np.exp(_SAY * votes)
    return (product / product.sum(1, keepdims=True)).reshape(chances.shape)


def _prompts(classes: Array) -> Array:
    """(N, 2) pixels well inside each class, and spread over all of them."""
    rng, points = np.random.default_rng(0), []
    groups = [(classes == each, _PROMPTS_EACH) for each in np.unique(classes[classes > 0])]
    for region, count in [*groups, (classes > 0, _PROMPTS_SPREAD)]:
        depth = cv2.distanceTransform(np.pad(region, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
        inner = np.argwhere(depth >= min(0.6 * depth.max(), 5))[:, ::-1]
        points.append(rng.choice(inner, count))
    return np.concatenate(points)


@torch.inference_mode()
def _segments(rgb: Array, points: Array, device: torch.device) -> Array:
    """(M, H, W) float32 masks: up to three for each point, from its smallest thing outward."""
    size = rgb.shape[1::-1]
    square = (cv2.resize(rgb, (_SIDE, _SIDE)) / 255 - IMAGENET_MEAN) / IMAGENET_SPREAD
    prompts = torch.from_numpy((points + 0.5) * _SIDE / size).float().to(device)[None, :, None]
    with mixed_precision(device):
        found = _load(device)(as_batch(square.astype(np.float32), device), input_points=prompts)
    logits = found.pred_masks[0][found.iou_scores[0] > _LEAST_SCORE].float()
    masks = [cv2.resize(each, size) > 0 for each in logits.cpu().numpy()]
    return np.array(masks, np.float32).reshape(-1, *size[::-1])


@cache
def _load(device: torch.device) -> Any:
    with needing_extra("label", "Labelling"):
        from transformers import Sam2Config, Sam2Model
    config: Any = Sam2Config()  # the tiny model's
    config.prompt_encoder_config.image_size = _SIDE
    config.vision_config.backbone_feature_sizes = [2 * [_SIDE // each] for each in (4, 8, 16)]
    model, stored = Sam2Model(config), SAM.tensors()  # which hold its video memory too
    model.load_state_dict({name: stored[name] for name in model.state_dict()})
    return model.to(device).eval()
