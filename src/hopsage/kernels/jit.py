"""How kernels are compiled and cached."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# Every fast-math licence but the two that assume there is no NaN or infinity.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"}}

# Numba notices edits to a kernel's own file only, so the files that kernels share go into each cached name.
_SHARED_FILES = ("jit.py", "lanes.py", "primitives.py", "strips.py", "links.py", "top.py")
_SHARED = zlib.crc32(b"".join((files("hopsage.kernels") / name).read_bytes() for name in _SHARED_FILES))


def kernel(function: F) -> F:
    """Compile on first use, and keep the machine code on disk where there is a folder to write to."""
    function.__qualname__ += f"_{_SHARED:x}"
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(F, compiled)


def inline(function: F) -> F:
    """A piece of a kernel. It may not allocate, and so is free of reference counting."""
    return cast(F, numba.njit(**_OPTIONS, forceinline=True, _nrt=False)(function))
