"""How kernels are compiled and cached."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from typing import Any, cast

import numba
from numba.core import caching, codegen, event
from numba.core.runtime import rtsys

from hopsage.console import compiling

# Every fast-math licence but the two that assume there is no NaN or infinity.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"}}

# Numba notices edits to a kernel's own file only, so the files that kernels share go into each cached name.
_SHARED_FILES = ("jit.py", "lanes.py", "primitives.py", "strips.py", "links.py", "top.py")
_SHARED = zlib.crc32(b"".join((files("hopsage.kernels") / name).read_bytes() for name in _SHARED_FILES))


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's own sets up the whole compiler before it looks on disk, which takes longer than all else in a short run.

    Finished machine code needs only the allocator. If there is none, the compiler still sets itself up.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Numba calls this only for what it did not find on disk. The functions may be another library's."""

    def on_start(self, started: Any) -> None:
        if str(started.data["dispatcher"].py_func.__module__).startswith("hopsage."):
            compiling.say_once()

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile on first use, and keep the machine code on disk where there is a folder to write to."""
    function.__qualname__ += f"_{_SHARED:x}"
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # neither the install nor the user's cache folder can be written to
        compiled._cache = _Cache(function)
    return cast(F, compiled)


def inline[F: Callable[..., Any]](function: F) -> F:
    """A piece of a kernel. It may not allocate, and so is free of reference counting."""
    return cast(F, numba.njit(**_OPTIONS, forceinline=True, _nrt=False)(function))


def compiled_for(feature: str) -> bool:
    """Whether kernels may use an extension of the instruction set, by LLVM's name for it."""
    chosen = numba.config.CPU_FEATURES  # empty for a generic processor
    return f"+{feature}" in (codegen.get_host_cpu_features() if chosen is None else chosen).split(",")
