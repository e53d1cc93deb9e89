"""What the machine can do on all its cores, in operations or bytes a second."""

from functools import partial

import numpy as np
import torch
from sides.peer_steps import DTYPES
from sides.timing import timed
from torch.nn.functional import embedding_bag

from hopsage.nn.products import times
from hopsage.nn.runtime import as_array, dtype_for, in_tiles

SIDE, TABLE, PICKS = 2048, 1 << 29, 1 << 21


def best(work):
    """The least of several times, since a limit is what the machine does when nothing is in its way."""
    return min(timed(work) for _ in range(8))


def own_product(*matrices):
    """On some processors hopsage multiplies faster than PyTorch does."""
    left, right, out = map(as_array, matrices)
    product = times(right)
    return best(partial(in_tiles, lambda lo, hi: product(left[lo:hi], out[lo:hi]), SIDE, 256))


def rates():
    found = {}
    for name in dict.fromkeys(["fp32", precision()]):
        a, b, out = torch.randn(3, SIDE, SIDE).to(DTYPES[name])
        found[name] = 2 * SIDE**3 / min(best(partial(torch.mm, a, b, out=out)), own_product(a, b, out))
    table = torch.from_numpy(np.ones(TABLE // 4, np.float32))  # NumPy asks for huge pages
    found["stream"] = TABLE / best(table.sum)
    for name, size in {"rows": 512, "lines": 64}.items():  # embedding_bag prefetches, and writes next to nothing
        picks, rows = torch.randint(TABLE // size, (PICKS // 256, 256)), table.view(-1, size // 4)
        found[name] = PICKS * size / best(partial(embedding_bag, picks, rows, mode="sum"))
    return found


def precision():
    """What hopsage's `auto` stands for here."""
    return next(name for name, dtype in DTYPES.items() if dtype == dtype_for("auto"))
