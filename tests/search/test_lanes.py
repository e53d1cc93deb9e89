import os
import subprocess
import sys

SCRIPT = """
import numba, numpy as np
from hopsage.kernels.lanes import BLOCK, sums_for_four, sums_for_one

@numba.njit
def fill(codes, digits, sums):
    sums_for_four(codes, 1, digits, 0, sums, 0)
    sums_for_one(codes, 1, digits, 4, sums, 0)

random = np.random.default_rng(0)
codes, digits = random.integers(256, size=(2, 9, BLOCK, 4)), random.integers(-127, 128, (5, 9, 4))
sums = np.empty((5, BLOCK), np.int32)
fill(codes.astype(np.uint8), digits.astype(np.int8), sums)
assert np.array_equal(sums, np.einsum("crb,qcb->qr", codes[1], digits))
"""


def test_bytes_multiply_exactly_on_a_processor_with_no_special_instructions():
    subprocess.run([sys.executable, "-c", SCRIPT], env=os.environ | {"NUMBA_CPU_NAME": "generic"}, check=True)
