"""Work for a second core while the first imports torch."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


@contextmanager
def preloading() -> Iterator[None]:
    """Load beside the block what needs little of Python's lock. Errors come again at its use."""
    import encodings.cp437  # noqa: F401  For the names in the body's archive

    import cv2
    import mediapipe  # noqa: F401  Here, so that no two threads import at once
    import numpy as np
    from tqdm import tqdm

    from bodycast_core.body.open_body import open_body

    from ..perception.holistic import load_detector

    tqdm.get_lock()  # the detector takes it, and making it imports multiprocessing
    with ThreadPoolExecutor(1) as beside:
        beside.submit(load_detector)
        beside.submit(open_body)
        beside.submit(cv2.cvtColor, np.zeros((1, 1, 3), np.float32), cv2.COLOR_RGB2Lab)  # tables
        yield
