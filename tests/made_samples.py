"""Samplers with a few settings changed, and MakeHuman assets small enough to write in a test."""

import tomllib

import numpy as np
from PIL import Image

from bodycast_core.body.open_body import basemesh
from synth_renderer.plan import Plan
from synth_renderer.settings import load_settings, overridden


def sampler_with(toml="", preset="wild", size=(192, 256), **plan):
    from synth_renderer.sampling import Sampler

    settings = overridden(load_settings(preset), tomllib.loads(toml))
    return Sampler(Plan(size=size, settings=settings, **plan))


def write_vest(folder, name="vest", newline="\n", encoding="utf-8", colour=(200, 30, 30)):
    """A copy of the trunk's skin, as MakeHuman would ship it. Returns its .mhclo."""
    whole = basemesh()
    x, y, _ = whole.template.T
    chosen = (np.abs(x) < 0.2) & (y > 0) & (y < 0.54) & (np.arange(len(x)) < 13380)
    vertices, faces = np.unique(whole.faces[chosen[whole.faces].all(1)], return_inverse=True)
    files = {
        "mhclo": [
            *("# made by a test", f"name {name}", "basemesh hm08", f"obj_file {name}.obj"),
            *("verts 0", f"material {name}.mhmat", *map(str, vertices), "delete_verts", "1 3 - 5"),
        ],
        "obj": [
            *["v 0 0 0"] * len(vertices),
            "vt 0.5 0.5",
            *("f {}/1 {}/1 {}/1".format(*face) for face in faces.reshape(-1, 3) + 1),
        ],
        "mhmat": [f"name {name}", f"diffuseTexture\t{name}.png"],
    }
    folder.mkdir(parents=True, exist_ok=True)
    for suffix, lines in files.items():
        (folder / f"{name}.{suffix}").write_bytes(newline.join(lines).encode(encoding))
    Image.new("RGB", (8, 8), colour).save(folder / f"{name}.png")
    return folder / f"{name}.mhclo"
