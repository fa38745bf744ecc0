"""Pretrained files from the Hugging Face Hub, each at a pinned revision."""

import errno
from dataclasses import dataclass

from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from huggingface_hub.file_download import repo_folder_name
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
        return self._cached_path() is not None

    def tensors(self, download_again: bool = False) -> dict[str, Tensor]:
        """Load the file, after downloading it if the cache lacks it."""
        cached = None if download_again else self._cached_path()
        try:
            return load_file(cached or self._download(download_again))
        except SafetensorError as error:
            raise BodycastError(
                f"The download of {self.repository} is damaged. Run `bodycast doctor --mend`, or "
                "press Repair in Blender."
            ) from error

    def _cached_path(self) -> str | None:
        """Look on disk alone. `hf_hub_download` calls the Hub even for a cached file."""
        path = try_to_load_from_cache(self.repository, _FILE, revision=self.revision)
        return path if isinstance(path, str) else None

    def _download(self, again: bool) -> str:
        try:
            return hf_hub_download(
                self.repository, _FILE, revision=self.revision, force_download=again
            )
        except Exception as error:  # the Hub's client raises its HTTP library's errors too
            if isinstance(error, OSError) and error.errno in _CANNOT_STORE:
                raise BodycastError(
                    f"Cannot store {self.repository} ({self.megabytes} MB) in "
                    f"{constants.HF_HUB_CACHE}: {error.strerror}. Free some room, or set HF_HOME "
                    "to another folder (in Blender, choose another for the backend)."
                ) from error
            folder = repo_folder_name(repo_id=self.repository, repo_type="model")
            raise BodycastError(
                f"Cannot download {self.repository} ({self.megabytes} MB) from Hugging Face. "
                "It is needed once: connect to the internet, with HF_HUB_OFFLINE unset (in "
                f"Blender, allow online access), and try again. Or copy the folder {folder}, from "
                f"a machine that has run this, into {constants.HF_HUB_CACHE} "
                f"({type(error).__name__})"
            ) from error


DINOV2 = Pretrained("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", 88)
RESNET = Pretrained("microsoft/resnet-50", "34c2154c194f829b11125337b98c8f5f9965ff19", 102)
IMAGENET_MEAN, IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
