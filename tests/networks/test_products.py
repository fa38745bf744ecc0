import os
import subprocess
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from bodycast.networks.products import Int8Linear

pytestmark = pytest.mark.skipif(
    not torch.backends.cpu.get_cpu_capability().startswith("AVX"), reason="int8 is for x86"
)


@given(st.integers(0, 2**31), st.integers(1, 40), st.floats(-6, 6))
def test_an_int8_layer_is_close_whatever_the_size_of_a_row(seed, rows, exponent):
    generator = torch.Generator().manual_seed(seed)
    weight, values = (torch.randn(n, 96, generator=generator) for n in (48, rows))
    values[0] *= 10**exponent
    values[-1] *= rows == 1  # a row of zeros
    found, true = Int8Linear(weight, torch.zeros(48))(values), values @ weight.T
    assert ((found - true).norm(dim=1) <= 0.03 * true.norm(dim=1)).all()


def test_a_cpu_without_vnni_gets_int8_that_does_not_saturate():
    code = """
import torch
from bodycast.networks.products import Int8Linear, quickest_dtype
assert quickest_dtype(torch.device("cpu")) == torch.int8
ones = torch.ones(384, 384)
torch.testing.assert_close(Int8Linear(ones, ones[0])(ones), 385 * ones)
"""
    variables = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    subprocess.run([sys.executable, "-c", code], env=variables, check=True)
