import os
import subprocess
import sys

import pytest

from hopsage.kernels.jit import compiled_for

SCRIPT = """
import numba, numpy as np
from hopsage.kernels.lanes import BLOCK, LARGEST_QUERY_DIGIT as MOST, sums_for_four, sums_for_one

@numba.njit
def fill(codes, digits, sums):
    sums_for_four(codes, 1, digits, 0, sums, 0)
    sums_for_one(codes, 1, digits, 4, sums, 0)

random = np.random.default_rng(0)
codes, digits = random.integers(256, size=(2, 9, BLOCK, 4)), random.integers(-MOST, MOST + 1, (5, 9, 4))
codes[:, :, 0], digits[0], digits[4] = 255, MOST, -MOST
sums = np.empty((5, BLOCK), np.int32)
fill(codes.astype(np.uint8), digits.astype(np.int8), sums)
assert np.array_equal(sums, np.einsum("crb,qcb->qr", codes[1], digits))
"""


AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2"}
HAS_AVX2 = pytest.mark.skipif(not compiled_for("avx2"), reason="This processor has no AVX2.")


@pytest.mark.parametrize("processor", [{}, {"NUMBA_CPU_NAME": "generic"}, pytest.param(AVX2, marks=HAS_AVX2)], ids=str)
def test_bytes_multiply_exactly_with_each_set_of_instructions(processor):
    subprocess.run([sys.executable, "-c", SCRIPT], env=os.environ | processor, check=True)
