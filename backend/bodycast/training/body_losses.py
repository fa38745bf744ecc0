"""The dense-pose head's losses, and its scores."""

import torch
from torch import Tensor
from torch.nn import functional

from bodycast_core.body.keypoints import BUILD_COMPONENTS

from ..networks.dense_pose import CAMERA_UNITS, DensePoseOutput, heatmap_peaks, joint_votes
from .body_labels import CellLabels
from .examples import DecoderExample
from .means import Losses, cross_entropy, l1, mean_over

_SPREAD_WEIGHT = 0.03
_VOTE_REACH = 2.5  # cells; a peak farther off is on something else
_BUILD_WEIGHTS = torch.linspace(1.8, 0.2, BUILD_COMPONENTS)  # the first move the surface most


def body_losses(found: DensePoseOutput, batch: DecoderExample) -> Losses:
    true, present = CellLabels.unpack(batch.cells), batch.presence[:, None]
    is_render, is_posed, is_level = batch.known.split(1, 1)
    rendered, has_camera = is_render[..., None, None], present * is_level
    on_body, x = (true.part > 0).float(), true.coordinates[:, :1]
    folded = torch.cat([x.abs(), true.coordinates[:, 1:]], 1)
    errors = [
        (found.folded - folded).abs().mean(1, keepdim=True),
        # A limb's twist is hard to see, and matters less than where it points.
        ((found.axes - true.axes).abs() * x.new_tensor([4, 4, 4, 1, 1, 1])[:, None, None]).sum(
            1, keepdim=True
        )
        / 15,
        (found.relief - true.relief).abs(),
    ]
    parts = functional.cross_entropy(found.parts, true.part[:, 0].long(), reduction="none")
    places, in_view = batch.keypoints.split((2, 1), 2)
    log_shares = found.heatmaps.flatten(2).log_softmax(2).view_as(found.heatmaps)
    at_truth = functional.grid_sample(
        log_shares.flatten(0, 1)[:, None],
        places.reshape(-1, 1, 1, 2),
        padding_mode="border",
        align_corners=False,
    )
    flags = torch.cat([found.in_view, found.presence[:, None].expand(-1, 5)], 1)
    true_flags = torch.cat([in_view[..., 0], present.expand(-1, 5)], 1)
    build, has_build = (found.build - batch.build[:, :-1]).abs(), batch.build[:, -1:]
    camera = (found.camera - batch.camera).abs() / batch.camera.new_tensor(CAMERA_UNITS)
    beyond = (found.beyond - places).abs().mean(2).view(-1, 1)
    is_beyond = ((1 - in_view) * (present * is_render)[..., None]).view(-1, 1)
    spreads = (
        _surprise(torch.cat(errors, 1), found.log_spreads, on_body)
        + _surprise(build, found.build_log_spread, has_build)
        + _surprise(camera, found.camera_log_spread, has_camera)
        + 0.3 * _surprise(beyond, found.beyond_log_spread.view(-1, 1), is_beyond)
    )
    return {
        "people": 0.5 * cross_entropy(found.people, true.people, rendered * true.in_photo),
        "boxes": 0.4 * l1(found.reaches, true.reaches, rendered * true.people),
        "parts": 0.6 * mean_over(parts[:, None], true.in_photo),
        "coordinates": 12 * mean_over(errors[0], on_body),
        "sides": 0.2 * cross_entropy(found.on_left, (x > 0).float(), on_body),
        "axes": 3 * mean_over(errors[1], on_body),
        "relief": 3 * mean_over(errors[2], on_body),
        "keypoints": 0.15 * mean_over(-at_truth.view(-1, 1), in_view.reshape(-1, 1)),
        "offsets": 0.3 * _vote_error(found, places, in_view),
        "beyond": 0.15 * mean_over(beyond, is_beyond),
        "presence": 0.1 * cross_entropy(flags, true_flags, is_posed),
        "build": 0.3 * mean_over(build * _BUILD_WEIGHTS.to(build), has_build),
        "masculine": 0.2
        * cross_entropy(found.masculine, 0.02 + 0.96 * batch.male, present * is_render),
        "camera": 0.08 * mean_over(camera, has_camera),
        "spreads": _SPREAD_WEIGHT * spreads,
    }


def _vote_error(found: DensePoseOutput, places: Tensor, in_view: Tensor) -> Tensor:
    """The L1 error in cells of the votes near each joint, as its heatmap weighs them."""
    true = (places + 1) * places.new_tensor(found.heatmaps.shape[:1:-1]) / 2 - 0.5
    errors = (joint_votes(found.offsets) - true[:, :, None]).abs().sum(3) / 2
    shares = found.heatmaps.detach().flatten(2).softmax(2) * in_view
    shares = shares * (errors.detach() < _VOTE_REACH)
    return (errors * shares).sum() / (shares.sum() + 1e-6)


def _surprise(error: Tensor, log_spread: Tensor, weight: Tensor) -> Tensor:
    """Laplace's negative log likelihood, which teaches the spread alone."""
    return mean_over(error.detach() * (-log_spread).exp() + log_spread, weight)


def body_figures(found: DensePoseOutput, batch: DecoderExample) -> dict[str, Tensor]:
    true = CellLabels.unpack(batch.cells)
    on_body = (true.part > 0).float()
    places, in_view = batch.keypoints.split((2, 1), 2)
    size = places.new_tensor(batch.rgb.shape[:1:-1])
    apart = ((heatmap_peaks(found.heatmaps, found.offsets)[0] - places) * size / 2).norm(dim=2)
    focal, pitch, roll = (found.camera - batch.camera).abs().mean(0)
    error = (found.coordinates - true.coordinates).norm(dim=1, keepdim=True)
    cosine = functional.cosine_similarity(found.axes[:, :3], true.axes[:, :3])[:, None]
    return {
        "coordinates_mm": 1000 * mean_over(error, on_body),
        "bone_deg": mean_over(cosine.clamp(-1, 1).acos().rad2deg(), on_body),
        "relief_mm": 1000 * l1(found.relief, true.relief, on_body),
        "keypoints_px": mean_over(apart.reshape(-1, 1), in_view.reshape(-1, 1)),
        "presence_right": ((found.presence > 0) == (batch.presence > 0)).float().mean(),
        "build_error": l1(found.build, batch.build[:, :-1], batch.build[:, -1:]),
        "masculine_right": ((found.masculine > 0) == (batch.male > 0)).float().mean(),
        "log_focal_error": focal,
        "pitch_deg": pitch.rad2deg(),
        "roll_deg": roll.rad2deg(),
    }
