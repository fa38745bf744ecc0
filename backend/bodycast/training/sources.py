"""The samples that a run learns from: renders, and real photos from `bodycast label`."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.formats.truth import BAG, PERSON
from bodycast_core.records.parsing import KINDS, UNLABELLED, Label, Outfit

from ..photo.parsing_file import read_parsing
from ..photo.truth_files import parsing_path, read_rendered_photo, read_truth, truth_paths
from . import parsing_labels
from .body_labels import Sample

_MOST_REPEATS = 12  # of a real photo in an epoch
_COUNTED, _RAREST = 500, 0.01  # renders whose kinds are counted; the least share of a kind
_PROBED = 20  # samples of a dataset, of which some may wear a user's texture


class Sources:
    """Folders of samples, which may grow while they are in use.

    A sample's name is "FOLDER/STEM" with the folder's number. A photo's ends in "/REPEAT".
    """

    def __init__(
        self, renders: Sequence[Path], photos: Sequence[Path] = (), photo_share: float = 0
    ) -> None:
        self.folders, self._first_real = [*renders, *photos], len(renders)
        self._photo_share = photo_share

    def names(self) -> list[str]:
        """An epoch's samples, with each real photo as often as its share of them needs.

        Rare outfits are repeated more, or a collection's taste would teach what people wear.
        """
        names = [
            f"{number}/{stem}"
            for number, folder in enumerate(self.folders)
            for stem in _stems(folder, is_real=number >= self._first_real)
        ]
        renders = [name for name in names if not self.is_real(name)]
        photos, share = names[len(renders) :], self._photo_share
        outfits = [self._outfit_group(name) for name in photos]
        counts = Counter(outfits)
        weights = np.array([counts[each] ** -0.5 for each in outfits])
        weights *= share / (1 - share) * len(renders) / (weights.sum() + 1e-9)
        repeats = np.rint(weights).clip(share > 0, _MOST_REPEATS).astype(int)
        repeated = zip(photos, repeats, strict=True)
        return sorted(renders + [f"{name}/{k}" for name, count in repeated for k in range(count)])

    def photo_log_odds(self) -> list[Array]:
        """For each of `KINDS`, (K,) how much commoner each kind is in the photos than in renders.

        Added to the photos' logits (logit adjustment, Menon et al.), it keeps the parser from
        learning that whatever looks real wears the collection's favourite shoes.
        """
        names = self.names() if len(self.folders) > self._first_real else []
        photos = [self._outfit(name) for name in names if self.is_real(name)]
        renders = [self._outfit(name) for name in names[:_COUNTED] if not self.is_real(name)]

        def log_shares(outfits: list[Outfit], attribute: str) -> Array:
            counts = Counter(each.get(attribute) for each in outfits)
            shares = np.array([counts[kind] + 1.0 for kind in KINDS[attribute]])
            return np.log(shares / shares.sum() + _RAREST)

        return [log_shares(photos, name) - log_shares(renders, name) for name in KINDS]

    def _outfit(self, name: str) -> Outfit:
        with _mendable():
            truth = read_truth(self.truth_path(name), (), ["outfit"])
        return json.loads(str(truth.get("outfit", "{}")))

    def _outfit_group(self, name: str) -> tuple[str | float, bool]:
        outfit = self._outfit(name)
        return outfit.get("legwear", ""), outfit.get("outerwear") == "none"

    def has_parsing(self) -> bool:
        """Whether there are photos, or a dataset whose first samples say what people wear."""
        firsts = (path for folder in self.folders for path in truth_paths(folder)[:_PROBED])
        with _mendable():
            outfits = (read_truth(path, (), ["outfit"]).get("outfit", "{}") for path in firsts)
            return len(self.folders) > self._first_real or any(each != "{}" for each in outfits)

    def is_real(self, name: str) -> bool:
        return int(name.partition("/")[0]) >= self._first_real

    def truth_path(self, name: str) -> Path:
        number, stem, *_ = name.split("/")
        return self.folders[int(number)] / "truth" / f"{stem}.npz"

    def changed(self, name: str) -> list[int]:
        """When the sample's labels were last written."""
        truth = self.truth_path(name)
        files = [truth, parsing_path(truth)] if self.is_real(name) else [truth]
        return [each.stat().st_mtime_ns for each in files]

    def truth(self, name: str, keys: Collection[str]) -> Sample:
        """These keys of a render, with its parsing if it has one; or all that a photo has."""
        path = self.truth_path(name)
        with _mendable():
            if not self.is_real(name):
                return read_truth(path, keys, parsing_labels.KEYS if "mask" in keys else ())
            parsing = read_parsing(parsing_path(path))
            is_worn = (parsing > 0) & (parsing != UNLABELLED)
            mask = np.select([parsing == Label.BAG, is_worn], [BAG, PERSON]).astype(np.uint8)
            return read_truth(path) | {"parsing_front": parsing, "mask": mask, "instance": mask}

    def read(self, name: str, keys: Collection[str]) -> tuple[Array, Sample]:
        """The photo, and its `truth`. `instance` must be among the keys."""
        sample = self.truth(name, keys)
        with _mendable():
            return read_rendered_photo(self.truth_path(name), sample["instance"]), sample


def _stems(folder: Path, is_real: bool) -> list[str]:
    photos = {path.stem for path in folder.glob("photos/*.jpg")}
    if is_real:
        photos &= {path.stem for path in folder.glob("parsing/*.png")}
    return sorted(photos & {path.stem for path in truth_paths(folder)})


@contextmanager
def _mendable() -> Iterator[None]:
    try:
        yield
    except BodycastError as error:
        raise BodycastError(f"{error} Delete it and run again, to go on without it.") from error
