"""The share of avatars' pixels in which an inner layer shows through an outer one."""

import argparse
from pathlib import Path

import numpy as np

from bodycast.evaluation.show_through import show_through
from bodycast_core.result_file import read_result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the output folder of `bodycast avatar`")
    rows = {}
    for path in sorted(parser.parse_args().results.glob("*/result.npz")):
        if (avatar := read_result(path).avatar) is not None:
            rows[path.parent.name] = show_through(avatar)
    for pose in next(iter(rows.values())):
        shares = {name: row[pose] for name, row in rows.items()}
        worst = max(shares, key=shares.__getitem__)
        print(f"{pose}: {np.mean([*shares.values()]):.3%}; at most {shares[worst]:.2%} ({worst})")
    print(f"all: {np.mean([[*row.values()] for row in rows.values()]):.3%}")


if __name__ == "__main__":
    main()
