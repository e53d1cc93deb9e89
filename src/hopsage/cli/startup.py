"""A short command spends most of its time on imports. These spare it what it has no use for."""

import gc
import sys
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module

lazy import pyarrow as pa


@contextmanager
def without_collection() -> Generator[None]:
    """For making objects that last as long as the process. The collector skips them, in the block and ever after."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def prepare_to_exit() -> None:
    """Spare Python a last search for garbage in all that was imported.

    Triton, which pretrained models bring, needs that search. It prints a page of warnings about what was not freed.
    """
    if "triton" in sys.modules:
        gc.unfreeze()
    else:
        gc.freeze()


def import_sparingly() -> None:
    """Arrow and Numba each import a large library once, only to see whether it is there. Either can still come later.

    Arrow then takes a pandas Series for any other sequence, so this is for processes that are given none.
    """
    with _without_package("pandas"):
        pa.array([None], from_pandas=True)
    with _without_package("scipy"):  # for its BLAS, which no kernel calls
        import_module("numba.np.arraymath")


@contextmanager
def _without_package(name: str) -> Generator[None]:
    """One that is already imported stays."""
    sys.meta_path.insert(0, finder := _Missing(name))
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


@dataclass(frozen=True)
class _Missing:
    name: str

    def find_spec(self, fullname: str, path: object, target: object = None) -> None:
        if fullname == self.name:
            raise ModuleNotFoundError(f"No module named {fullname!r}", name=fullname)
