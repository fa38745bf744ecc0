"""`bodycast label`: label photos with the networks, for `bodycast train --photos`."""

import argparse
import hashlib
import json
import sys
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.options import DEVICES, Options
from bodycast_core.process.staging import staged
from bodycast_core.records.parsing import UNLABELLED, Label

from .. import pipeline
from ..networks.backbone import load_backbone
from ..networks.crops import Crop, box_of, crop_around, place_of, resized
from ..networks.decoders import Decoders
from ..networks.loading import load_networks
from ..networks.parsing import parse_crop
from ..photo import decode, encode_jpeg, find_photos
from ..photo.finding import numbered_names
from ..photo.parsing_file import encode_parsing
from ..photo.truth_files import parsing_path, photo_path, read_truth
from .corrections import corrected
from .outfits import Wears, read_outfits, restricted, row_of
from .pose_labels import matches_well, pose_labels
from .segments import with_segments

_LONGEST_SIDE = 768
_MASK_DOUBT = 0.2  # the factor on the chances that the mask speaks against
_LEAST_CHANCE = 0.7  # a pixel that is less sure stays unlabelled


@dataclass(frozen=True, eq=False)
class LabelledPhoto:
    rgb: Array  # (H, W, 3) uint8
    parsing: Array  # (H, W) uint8 classes
    truth: dict[str, Array]


def main(argv: list[str]) -> int:
    arguments = _parser().parse_args(argv)
    outfits = read_outfits(arguments.outfits) if arguments.outfits else {}
    options = Options(weights=arguments.weights, device=arguments.device)
    photos, failures = find_photos(arguments.photos), 0
    if unused := sorted(outfits.keys() - {row_of(photo, outfits) for photo, _ in photos}):
        warning = f"{len(unused):,} of its rows name none of these photos, such as {unused[0]!r}."
        tqdm.write(f"{arguments.outfits}: warning: {warning}", sys.stderr)
    for photo, name in tqdm(photos, unit="photo"):
        wears = outfits.get(row_of(photo, outfits) or "")
        if wears and not wears.labels:
            continue
        try:
            digest = _digest(photo)
            truth = _truth_path(arguments.output, name, digest)
            if not parsing_path(truth).exists():
                _write_sample(label_photo(photo, wears, options), digest, truth)
        except BodycastError as error:
            tqdm.write(f"{photo}: {error}", sys.stderr)
            failures += 1
    return int(failures > 0)


def _digest(photo: Path) -> str:
    try:
        with photo.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise BodycastError(f"Cannot read it: {error.strerror}.") from error


def _truth_path(folder: Path, name: str, digest: str) -> Path:
    """The truth file of this photo's own sample, or else under the first name that no file has."""

    def is_available(truth: Path) -> bool:
        if truth.exists():
            return bool(read_truth(truth, (), ["source"]).get("source") == digest)
        return not (photo_path(truth).exists() or parsing_path(truth).exists())

    paths = (folder / "truth" / f"{each}.npz" for each in numbered_names(name))
    return next(filter(is_available, paths))


def label_photo(photo: Path, wears: Wears | None, options: Options) -> LabelledPhoto:
    """Label a photo's most prominent person."""
    result = pipeline.run(photo, "fit", options)
    rgb, mask = decode(result.photo_jpeg), decode(result.mask_png)[..., 0]
    width, height = np.rint(np.multiply(rgb.shape[1::-1], min(1, _LONGEST_SIDE / max(rgb.shape))))
    size = int(width), int(height)
    rgb, box = resized(rgb, size), box_of(resized(mask, size) > 127)
    network, crop = load_networks(options.weights, options.device).decoders, crop_around(box, size)
    chances = _agreed_chances(network, rgb, box, crop)
    chances = restricted(chances, wears.labels) if wears else chances
    outline = crop.take(resized(mask, size)) / np.float32(255)
    chances[..., Label.BACKGROUND] *= np.interp(outline, (0, 1), (1 / _MASK_DOUBT, _MASK_DOUBT))
    chances[..., Label.BAG] *= np.interp(outline, (0, 1), (1 / _MASK_DOUBT, 1))
    chances /= chances.sum(2, keepdims=True)
    chances = corrected(chances, wears.corrections if wears else (), crop)
    chances = with_segments(chances, crop.take_photo(rgb), network.device)
    chances = np.dstack([crop.restore(each) for each in cv2.split(chances.astype(np.float32))])
    parsing = np.zeros(size[::-1], np.uint8)
    parsing[crop.in_photo] = np.where(
        chances.max(2) > _LEAST_CHANCE, chances.argmax(2), UNLABELLED
    )

    labels = pose_labels(result, size) if matches_well(result) else {}
    labels["outfit"] = np.array(json.dumps(wears.outfit if wears else {}))
    return LabelledPhoto(rgb, parsing, labels)


def _write_sample(sample: LabelledPhoto, digest: str, truth: Path) -> None:
    """Write the truth, which claims the name, and last the parsing, which marks a whole sample."""
    with staged(truth) as stand_in:
        np.savez_compressed(stand_in, **sample.truth, source=digest)
    files = {
        photo_path(truth): encode_jpeg(sample.rgb),
        parsing_path(truth): encode_parsing(sample.parsing),
    }
    for path, content in files.items():
        with staged(path) as stand_in:
            stand_in.write_bytes(content)


def _agreed_chances(network: Decoders, rgb: Array, box: Array, crop: Crop) -> Array:
    """The mean of the parser's chances for a crop and for its mirror image."""
    backbone, crop_rgb, place = (
        load_backbone(network.device),
        crop.take_photo(rgb),
        place_of(box, crop),
    )
    mirror, mirrored_place = cv2.flip(crop_rgb, 1), place.copy()
    mirrored_place[::2] = 1 - place[2::-2]
    straight = parse_crop(network, crop_rgb, backbone.features(crop_rgb), place)
    mirrored = parse_crop(network, mirror, backbone.features(mirror), mirrored_place)
    return (straight.front + mirrored.front[:, ::-1]) / 2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bodycast label",
        description="Label photos for `bodycast train --photos`. Labels that exist are kept.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("photos", type=Path, nargs="+", metavar="PHOTO_OR_FOLDER")
    add("-o", "--output", type=Path, required=True, metavar="FOLDER")
    add("--outfits", type=Path, metavar="CSV", help="what each photo's person wears")
    add("--weights", type=Path, metavar="FILE_OR_RUN", help="default: the shipped ones")
    add("--device", choices=DEVICES, default="auto")
    return parser
