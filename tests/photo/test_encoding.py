import io

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from bodycast.photo import decode, encode_png

MODES = {(): "L", (1,): "L", (3,): "RGB", (4,): "RGBA"}
LAYOUTS = np.ascontiguousarray, np.asfortranarray, lambda pixels: pixels[::-1, ::2]


@given(
    size=st.tuples(st.integers(1, 300), st.integers(1, 300)),
    channels=st.sampled_from(list(MODES)),
    levels=st.sampled_from([1, 2, 256]),
    layout=st.sampled_from(LAYOUTS),
    seed=st.integers(0, 2**32),
)
def test_pillow_and_opencv_read_a_png_as_it_was_given(size, channels, levels, layout, seed):
    pixels = layout(np.random.default_rng(seed).integers(0, levels, size + channels, np.uint8))
    png = encode_png(pixels)
    Image.open(io.BytesIO(png)).verify()  # the chunks' checksums
    image = Image.open(io.BytesIO(png))
    assert (image.mode, image.size[::-1]) == (MODES[channels], pixels.shape[:2])
    assert np.array_equal(np.atleast_3d(image), np.atleast_3d(pixels))
    assert (decode(png) == np.atleast_3d(pixels)[..., :3]).all()
