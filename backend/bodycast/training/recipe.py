"""Everything that decides what a training run computes. Each field is also a command's option."""

import math
from dataclasses import dataclass, field, fields
from typing import Any

from bodycast_core.errors import BodycastError

from ..networks.weights import Architecture


def _setting(default: Any, meaning: str, least: float = 0, most: float = math.inf) -> Any:
    return field(default=default, metadata={"meaning": meaning, "limits": (least, most)})


def _choice(meaning: str, *choices: str) -> Any:
    return field(default=choices[0], metadata={"meaning": meaning, "choices": choices})


@dataclass(frozen=True)
class Recipe:
    network: str = _choice("generators: the paper's two", "decoders", "generators")
    width: int = _setting(64, "the generators' first channels", 1, 256)
    blocks: int = _setting(9, "the generators' residual blocks", 0, 64)
    scales: int = _setting(4, "the generators' halvings", 1, 6)
    frame_width: int = _setting(720, "the generators' picture", 32, 4096)
    frame_height: int = _setting(960, "the generators' picture", 32, 4096)

    seed: int = _setting(0, "of the first weights, the order and the augmentations", 0, 2**31)
    steps: int = _setting(20000, "raise it to extend a run", 1)
    batch: int = _setting(8, "samples for each step and process", 1, 1024)
    surface_samples: int = _setting(3, "of a batch, for the second and third decoder", 1)
    optimizer: str = _choice("muon leaves heads and biases to Adam", "muon", "adam")
    muon_rate: float = _setting(0.01, "Muon's learning rate", 0, 1)
    adam_rate: float = _setting(0.004, "Adam's learning rate", 0, 1)
    adam_beta: float = _setting(0.9, "Adam's first beta", 0, 0.999)
    weight_decay: float = _setting(0.08, "of Muon's matrices", 0, 1)
    clip: float = _setting(2.0, "the largest norm of a step's gradient", 1e-6)
    warm_up: int = _setting(40, "steps")
    decay: float = _setting(0.4, "the last share of the steps, where the rate falls to 0", 0, 1)
    average: float = _setting(0.995, "the saved weights' moving average; 0 for none", 0, 0.99999)

    reuse: int = _setting(5, "epochs for which an augmented view is kept in the cache", 1)
    photo_share: float = _setting(0.12, "the share of samples from --photos", 0, 0.9)
    close_ups: float = _setting(
        0.3, "the share of views that show the parser a head or feet", 0, 0.9
    )
    blur: float = _setting(0.3, "the share of photos that are blurred", 0, 1)
    window: int = _setting(128, "the side of the window for full-size losses", 32, 4096)
    detail_every: int = _setting(4, "steps between perceptual and adversarial losses", 1)
    detail_samples: int = _setting(2, "of a batch, for those losses", 1)
    critic_width: int = _setting(16, "the discriminators' first channels", 1, 256)
    critic_scales: int = _setting(2, "the discriminators' scales", 1, 4)

    mask_weight: float = _setting(5.0, "cross-entropy on the mask")
    depth_weight: float = _setting(5.0, "L1 on depth, in metres")
    normal_weight: float = _setting(2.5, "L1 and perceptual loss on normals")
    normal_perceptual: float = _setting(0.3, "the perceptual loss, as a multiple of that")
    albedo_weight: float = _setting(4.0, "L1 on albedo")
    albedo_perceptual: float = _setting(0.3, "the perceptual loss on albedo")
    gan_weight: float = _setting(0.01, "the LSGAN loss on albedo")
    matching_weight: float = _setting(0.1, "the discriminators' feature matching")
    heads_weight: float = _setting(1.0, "all of the dense-pose head's losses")
    parsing_weight: float = _setting(1.0, "all of the parser's losses")

    def __post_init__(self) -> None:
        for each in fields(self):
            least, most = each.metadata.get("limits", (None, None))
            value = getattr(self, each.name)
            if least is not None and not (least <= value <= most and math.isfinite(value)):
                limits = f"at least {least}" if most == math.inf else f"from {least} to {most}"
                raise BodycastError(f"{option(each.name)} must be {limits}, not {value}.")
        step = 2**self.scales if self.network == "generators" else 4
        for name in ("frame_width", "frame_height", "window"):
            if getattr(self, name) % step or getattr(self, name) < 2 * step:
                raise BodycastError(f"{option(name)} must be {2 * step}, {3 * step}, and so on.")

    @property
    def architecture(self) -> Architecture:
        return Architecture(
            self.network, self.width, self.blocks, self.scales, self.frame_width, self.frame_height
        )

    @property
    def is_adversarial(self) -> bool:
        return self.gan_weight > 0 or self.matching_weight > 0

    def rate_share(self, step: int) -> float:
        """Warm-up, a level stretch that a run can be extended from, then a linear decay."""
        falling = (self.steps - step) / max(self.decay * self.steps, 1)
        return min((step + 1) / (self.warm_up + 1), 1, falling)


def option(name: str) -> str:
    return "--" + name.replace("_", "-")


PRESETS = {
    "default": Recipe(),
    # §4.1, and pix2pixHD's defaults where the paper refers to them. It gives no weights for eq. 4.
    "facsimile": Recipe(
        network="generators",
        steps=180_000,
        batch=1,
        optimizer="adam",
        adam_rate=2e-4,
        adam_beta=0.5,
        clip=1e9,
        warm_up=0,
        decay=0.5,
        average=0.0,
        reuse=1,
        window=512,
        detail_every=1,
        critic_width=64,
        critic_scales=3,
        mask_weight=1.0,
        depth_weight=1.0,
        normal_weight=1.0,
        normal_perceptual=10.0,
        albedo_weight=0.0,
        albedo_perceptual=10.0,
        gan_weight=1.0,
        matching_weight=10.0,
    ),
}
