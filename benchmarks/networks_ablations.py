"""Train the rows of FACSIMILE's Table 2 for equally long, and print their validation scores.

    python benchmarks/networks_ablations.py DATASET OUT [any options of `bodycast train`]

Each row is a run in OUT, and resumes like any other. The rows that change the number of blocks or
scales need `--preset facsimile`. `bodycast evaluate --weights OUT/ROW` gives the mesh distance.
"""

import argparse
import json
from pathlib import Path

from bodycast import cli

ROWS = {
    "baseline": [],
    "no-normals": ["--normal-weight", "0"],
    "no-depth": ["--depth-weight", "0"],
    "no-perceptual": ["--normal-perceptual", "0"],
    "no-blur": ["--blur", "0"],
}
GENERATOR_ROWS = {"5-blocks": ["--blocks", "5"], "2-scales": ["--scales", "2"]}
FIGURES = ("mask_iou", "depth_mm", "depth_normal_front_deg", "depth_normal_back_deg")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--preset", default="default")
    arguments, options = parser.parse_known_args()
    if not any(arguments.dataset.glob("validation/truth/*.npz")):
        parser.error("the dataset needs a validation split")
    lines = [["row", *FIGURES], ["---"] * (1 + len(FIGURES))]
    for name, change in (
        ROWS | (GENERATOR_ROWS if arguments.preset == "facsimile" else {})
    ).items():
        run = arguments.output / name
        places = [arguments.dataset, "-o", run, "--cache", arguments.output / "cache"]
        command = ["train", *map(str, places), "--preset", arguments.preset, *options, *change]
        if status := cli.main(command):
            return status
        scores = json.loads((run / "validation.jsonl").read_text().splitlines()[-1])
        lines.append([name, *(f"{scores[figure]:.3g}" for figure in FIGURES)])
    print("\n".join(f"| {' | '.join(line)} |" for line in lines))
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
