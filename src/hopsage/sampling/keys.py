"""Randomness by name: a draw depends on the seed and on what it is for, never on what was drawn before."""

from hashlib import blake2b

import numpy as np


def subkey(key: int, *path: int | str) -> int:
    """The key of one part of a job, such as `subkey(seed, "epoch", 3)`."""
    name = "/".join(map(str, (key, *path)))
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest()) >> 1


def generator(key: int, *path: int | str) -> np.random.Generator:
    return np.random.default_rng(subkey(key, *path))
