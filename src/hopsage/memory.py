"""Refusing, before it starts, work that cannot fit in memory."""

import psutil
from rich.filesize import decimal

from hopsage.errors import HopsageError


def require_memory(size: float, what: str, advice: str) -> None:
    """`size` is a low estimate in bytes, so that nothing is refused that might fit."""
    if size > 1 << 28 and size > (room := _room()):
        raise HopsageError(
            f"{what} would need over {decimal(int(size))} of memory, and there is {decimal(room)}. {advice}"
        )


def _room() -> int:
    cap = psutil.Process().rlimit(psutil.RLIMIT_AS)[0] if psutil.LINUX else -1
    return int(min(psutil.virtual_memory().total, cap if cap > 0 else 1 << 62))
