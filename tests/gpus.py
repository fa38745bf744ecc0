"""Parameters for tests that run on each kind of GPU that is present."""

import pytest
import torch

GPUS = [
    pytest.param(name, marks=pytest.mark.skipif(not present, reason=f"needs a {name} device"))
    for name, present in (("cuda", torch.cuda.is_available()), ("mps", torch.mps.is_available()))
]
