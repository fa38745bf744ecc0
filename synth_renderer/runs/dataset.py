"""A dataset's folder: whole samples, and a manifest that says what they were drawn from."""

import hashlib
import json
import os
import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from bodycast_core.body.open_body import basemesh
from bodycast_core.errors import BodycastError
from bodycast_core.formats.numeric_file import NPZ_DAMAGE
from bodycast_core.formats.textfile import read_text
from bodycast_core.smplx_file import load_smplx

from ..assets.catalogue import SPLITS, credit_of, fingerprint
from ..plan import Plan

FORMAT_VERSION = 2  # raised whenever the same plan would give other samples or other keys
_OWN_CREDITS = {"procedural": "Bodycast, CC0", "blender": "Poly Haven, CC0 (bundled with Blender)"}
_MANIFEST_BYTES = 100 * 10**6

Key = tuple[str, int]  # split and index


class Dataset:
    """A dataset's folder, which several processes or machines may fill at once."""

    def __init__(self, folder: Path, plan: Plan, counts: dict[str, int]) -> None:
        """Start a dataset, or take up one that has the same plan and no more samples."""
        self.folder, self.counts = folder, counts
        self._assets = {asset.name: asset for asset in plan.find_assets()}
        body = load_smplx(plan.body, plan.gender) if plan.body else basemesh()
        self._identity = {
            "format_version": FORMAT_VERSION,
            "seed": plan.seed,
            "size": "{}x{}".format(*plan.size),
            "body": f"{body.kind} {body.digest}",
            "assets": fingerprint(folder for _, folder in plan.folders),
            **{
                f"{section}.{key}": list(value) if isinstance(value, tuple) else value
                for section, values in asdict(plan.settings).items()
                for key, value in values.items()
            },
        }
        self.digest = hashlib.sha256(json.dumps(self._identity).encode()).hexdigest()[:16]
        # An index.csv or a folder's name can move assets between kinds and splits.
        dealing = [(each.kind, each.family) for each in self._assets.values()]
        self._dealing = hashlib.sha256(json.dumps(dealing).encode()).hexdigest()[:16]
        self._manifest = self._read_manifest()
        self._manifest["dealing"] = self._dealing
        self.skipped: dict[str, str] = self._manifest.setdefault("skipped_assets", {})

    def paths(self, key: Key) -> tuple[Path, Path]:
        """The photo and the truth. Validation and test are scored sets of their own."""
        split, index = key
        base = self.folder if split == "train" else self.folder / split
        return base / "photos" / f"{index:06}.jpg", base / "truth" / f"{index:06}.npz"

    def wanted(self) -> list[Key]:
        """All that the dataset is to hold, in an order that keeps the splits in proportion."""
        keys = [(split, index) for split in SPLITS for index in range(self.counts[split])]
        return sorted(keys, key=lambda key: key[1] / self.counts[key[0]])

    def present(self) -> list[Key]:
        """The samples that have both their files, the training ones first."""
        keys = []
        for split in SPLITS:
            photos, truths = (
                {each.stem for each in first.parent.glob(f"{'[0-9]' * 6}{first.suffix}")}
                for first in self.paths((split, 0))
            )
            keys += [(split, int(name)) for name in sorted(photos & truths)]
        return [key for key in keys if key[1] < self.counts[key[0]]]

    def write(self, key: Key, photo: bytes, truth: bytes) -> None:
        self._write_whole(dict(zip(self.paths(key), (photo, truth), strict=True)))

    def write_contact_sheet(self, jpeg: bytes) -> None:
        self._write_whole({self.folder / "contact_sheet.jpg": jpeg})

    def write_manifest(self) -> None:
        self._manifest |= {"digest": self.digest, "counts": self.counts, "plan": self._identity}
        text = json.dumps(self._manifest, indent=1) + "\n"
        self._write_whole({self.folder / "manifest.json": text.encode()})

    def take_stock(self) -> None:
        """Count the samples that are there, and credit the assets that they show."""
        uses: dict[str, Counter[str]] = {}
        present = dict.fromkeys(SPLITS, 0)
        for split, names in self._assets_of_samples():
            present[split] += 1
            for name in names:
                uses.setdefault(name, Counter())[split] += 1
        used: dict[str, dict[str, Any]] = {}
        titles: dict[Path, str] = {}  # of the notices
        for name in sorted(uses):
            used[name] = {"credit": _OWN_CREDITS.get(name.partition("/")[0], ""), **uses[name]}
            if asset := self._assets.get(name):
                used[name]["credit"], notice = credit_of(asset)
                if notice:
                    title = notice.relative_to(asset.folder).as_posix()
                    if title in titles.values():  # another folder's may have the same name
                        title += f" ({len(titles) + 1})"
                    used[name]["notice"] = titles.setdefault(notice, title)
        notices = {title: path.read_text("utf-8-sig", "replace") for path, title in titles.items()}
        self._manifest |= {"rendered": present, "assets_used": used, "notices": notices}
        self.write_manifest()

    def discard_unfinished(self, keys: list[Key]) -> None:
        """Remove what a killed run left of these samples. Other shards' files stay."""
        left = list(self.folder.glob(".partial/*"))
        mine = {self._partial_name(path) for key in keys if left for path in self.paths(key)}
        for path in left:
            if path.stem in mine:
                path.unlink(missing_ok=True)

    def _assets_of_samples(self) -> Iterator[tuple[str, list[str]]]:
        for key in self.present():
            path = self.paths(key)[1]
            try:
                with np.load(path) as truth:
                    digest, names = truth["dataset"].item(), truth["assets"].tolist()
            except (*NPZ_DAMAGE, KeyError) as error:
                raise BodycastError(f"{path} is damaged. Delete it and run again.") from error
            if digest != self.digest:
                raise BodycastError(f"{path} was rendered with other settings or assets.")
            yield key[0], names

    def _read_manifest(self) -> dict[str, Any]:
        path = self.folder / "manifest.json"
        if not path.is_file():
            if self.folder.exists() and any(
                not each.name.startswith(".") for each in self.folder.iterdir()
            ):
                raise BodycastError(f"{self.folder} is not empty, and is not a dataset.")
            return {}
        try:
            manifest = json.loads(read_text(path, _MANIFEST_BYTES))
            before = dict(manifest["plan"])
            counts = {split: int(manifest["counts"][split]) for split in SPLITS}
            manifest["skipped_assets"] = dict(manifest["skipped_assets"])
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
            raise BodycastError(f"{path} is not a dataset's manifest.") from error
        if before.get("format_version") != FORMAT_VERSION:
            raise BodycastError(
                f"{self.folder} was rendered by another version, whose samples differ. Render "
                "more into another folder, and give both folders to `bodycast train`."
            )
        changes = [
            f"other {key}"
            if key in ("assets", "body")
            else f"{key} = {before.get(key)}, not {value}"
            for key, value in self._identity.items()
            if before.get(key) != value
        ]
        changes += [
            f"{counts[split]} {split} samples, not {count}"
            for split, count in self.counts.items()
            if count < counts[split]
        ]
        if not changes and manifest.get("dealing", self._dealing) != self._dealing:
            changes.append("other subjects in an index.csv, or another name for an assets folder")
        if changes:
            raise BodycastError(
                f"{self.folder} was started with {'; '.join(changes)}. "
                "Only the counts can change, and only upward. Use another folder."
            )
        return manifest

    def _partial_name(self, path: Path) -> str:
        return "-".join(path.relative_to(self.folder).parts)

    def _write_whole(self, files: dict[Path, bytes]) -> None:
        """Every file is complete on the disk before the first one takes its name."""
        moves = {}
        for path, content in files.items():
            partial = self.folder / ".partial" / f"{self._partial_name(path)}.{uuid.uuid4().hex}"
            for parent in (partial.parent, path.parent):
                parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            moves[partial] = path
        for partial, path in moves.items():
            partial.replace(path)
