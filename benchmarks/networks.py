"""Time the default network against the paper's two generators, in turns, in one run.

    python benchmarks/networks.py PHOTO [--threads N]

Both go from the photo at 720×960 to a textured mesh, warm, with the fit aside. The generators have
random weights, which take as long as trained ones. Their maps are noise, so for them the default's
maps are meshed. Both use bfloat16 where the processor has it.
"""

import argparse
import io
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps

from bodycast import pipeline
from bodycast.networks.crops import box_of
from bodycast.networks.devices import fast_dtype
from bodycast.networks.loading import load_networks
from bodycast.networks.weights import SHIPPED, write_weights
from bodycast.perception.inference import perceive_person
from bodycast.photo import encode_png
from bodycast.scanning.maps import scan_maps
from bodycast.scanning.meshing import mesh_maps
from bodycast.training.recipe import PRESETS
from bodycast_core.body.model import pose_body
from bodycast_core.geometry.camera import transform
from bodycast_core.options import DETAIL_MM, Options

SIZE = 720, 960


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)

    rgb = np.array(ImageOps.pad(Image.open(arguments.photo).convert("RGB"), SIZE))
    fit = pipeline.run(io.BytesIO(encode_png(rgb)), "fit", Options(auto_rotate=False))
    posed, intrinsics = pose_body(fit.model, fit.params), fit.camera.intrinsics
    vertices, joints = (
        transform(fit.camera.camera_from_world, each) for each in (posed.vertices, posed.joints)
    )
    mask = np.array(Image.open(io.BytesIO(fit.mask_png)))
    times: dict[str, list[tuple[float, float]]] = defaultdict(list)

    @contextmanager
    def timed(name: str) -> Iterator[None]:
        wall, cpu = time.perf_counter(), time.process_time()
        yield
        times[name].append((time.perf_counter() - wall, time.process_time() - cpu))

    with tempfile.TemporaryDirectory() as folder:
        paper, architecture = Path(folder, "paper.safetensors"), PRESETS["facsimile"].architecture
        write_weights(paper, architecture.build(), architecture)
        generators, default = load_networks(paper, "cpu"), load_networks(SHIPPED, "cpu")
        body = intrinsics, vertices, fit.model.faces
        for _ in range(1 + arguments.rounds):
            with timed("default"):
                seen = perceive_person(rgb, box_of(mask > 127), default.decoders)
                maps = scan_maps(default, seen, rgb, mask, *body)
            with timed("generators"):
                scan_maps(generators, seen, rgb, mask, *body)
            with timed("mesh"):
                mesh_maps(
                    maps, intrinsics, DETAIL_MM["scan"] / 1000, joints_camera=joints, photo=rgb
                )

    medians = {name: np.median(each[1:], 0) for name, each in times.items()}
    ours, theirs = medians["default"], medians["generators"]
    medians |= {
        "default: photo to mesh": ours + medians["mesh"],
        "generators: photo to mesh": theirs + medians["mesh"],
        "times faster, to the maps": theirs / ours,
        "times faster, to the mesh": (theirs + medians["mesh"]) / (ours + medians["mesh"]),
    }
    print(f"{arguments.threads} threads, {fast_dtype(torch.device('cpu'))}; seconds")
    print(f"{'':28}{'wall':>8}{'CPU':>8}")
    for name, (wall, cpu) in medians.items():
        print(f"{name:28}{wall:8.2f}{cpu:8.2f}")


if __name__ == "__main__":
    main()
