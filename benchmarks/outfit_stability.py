"""How many avatars keep their parts and kinds when the photo loses its first row and column."""

import argparse
import tempfile
from pathlib import Path

from PIL import Image

import bodycast
from bodycast.photo import read_photo
from bodycast_core.records.result import Result
from bodycast_core.result_file import read_result


def worn(result: Result) -> set[tuple[str, str]]:
    assert result.avatar is not None
    return {(part.name, part.kind) for part in result.avatar.parts}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEGs")
    parser.add_argument("results", type=Path, help="the output folder of `bodycast avatar`")
    arguments, same = parser.parse_args(), []
    for photo in sorted(arguments.photos.glob("*.jpg")):
        with tempfile.TemporaryDirectory() as folder:
            cropped = Path(folder) / "cropped.png"
            Image.fromarray(read_photo(photo).rgb[1:, 1:]).save(cropped, compress_level=1)
            after = worn(bodycast.avatar(cropped, atlas=1024, detail_mm=20))
        before = worn(read_result(arguments.results / photo.stem / "result.npz"))
        same.append(before == after)
        if before != after:
            print(f"{photo.stem}: {sorted(before - after)} became {sorted(after - before)}")
    print(f"the same: {sum(same)} of {len(same)}")


if __name__ == "__main__":
    main()
