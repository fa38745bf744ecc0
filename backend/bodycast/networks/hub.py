"""Pretrained files from the Hugging Face Hub, each at a pinned revision."""

import errno
from dataclasses import dataclass

from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from bodycast_core.errors import BodycastError

_FILE = "model.safetensors"
_CANNOT_STORE = (errno.ENOSPC, errno.EACCES, errno.EROFS)


@dataclass(frozen=True)
class Pretrained:
    repository: str
    revision: str
    megabytes: int

    @property
    def is_cached(self) -> bool:
        return isinstance(
            try_to_load_from_cache(self.repository, _FILE, revision=self.revision), str
        )

    def tensors(self, download_again: bool = False) -> dict[str, Tensor]:
        """Downloads once, with a progress bar. A cached revision needs no network."""
        try:
            path = hf_hub_download(
                self.repository, _FILE, revision=self.revision, force_download=download_again
            )
        except Exception as error:  # the Hub's client raises its HTTP library's errors too
            if isinstance(error, OSError) and error.errno in _CANNOT_STORE:
                raise BodycastError(
                    f"Cannot store {self.repository} ({self.megabytes} MB) in "
                    f"{constants.HF_HUB_CACHE}: {error.strerror}. Free some room, or set HF_HOME "
                    "to another folder."
                ) from error
            raise BodycastError(
                f"Cannot download {self.repository} ({self.megabytes} MB) from Hugging Face. "
                "It is needed once: connect to the internet, with HF_HUB_OFFLINE unset (in "
                "Blender, allow online access), and try again. Or copy the folder "
                f"~/.cache/huggingface from a machine that has run this. ({type(error).__name__})"
            ) from error
        try:
            return load_file(path)
        except SafetensorError as error:
            raise BodycastError(
                f"The download of {self.repository} is damaged. Run `bodycast doctor --mend`, or "
                "press Repair in Blender."
            ) from error


DINOV2 = Pretrained("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", 88)
RESNET = Pretrained("microsoft/resnet-50", "34c2154c194f829b11125337b98c8f5f9965ff19", 102)
IMAGENET_MEAN, IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
