"""One pool of threads for all kernels. Numba's own `parallel=True` is unsafe beside threads and after a fork."""

import os
import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any

import numba
from threadpoolctl import ThreadpoolController

_CORES: int = numba.config.NUMBA_NUM_THREADS
_limit = ContextVar("threads", default=_CORES)
_limiting = threading.Lock()


@cache
def _pool() -> ThreadPoolExecutor:
    """Whoever hands it work has a core too."""
    return ThreadPoolExecutor(max(_CORES - 1, 1), thread_name_prefix="hopsage")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def _started[T](work: Callable[[], T]) -> Future[T]:
    try:
        return _pool().submit(copy_context().run, work)
    except RuntimeError:  # pools close when the main thread ends, and whoever wants this work then does it
        return Future()


@contextmanager
def using_threads(count: int | None) -> Generator[None]:
    """Within the block, `spread` uses at most `count` threads. None means every core."""
    token = _limit.set(min(count or _CORES, _CORES))
    try:
        yield
    finally:
        _limit.reset(token)


def thread_count() -> int:
    return _limit.get()


def spread(work: Callable[..., object], count: int, *args: Any, tile: int = 1024) -> None:
    """Call `work(lo, hi, *args)` on every tile of `range(count)`.

    Threads take the next tile as they come free. Tiles do not depend on the number of threads, so neither do
    results. The caller works too, so a call from inside a tile cannot deadlock.
    """
    starts = iter(range(0, count, tile))

    def drain() -> None:
        for lo in starts:
            work(lo, min(lo + tile, count), *args)

    helpers = [_started(drain) for _ in range(min(thread_count(), -(-count // tile)) - 1)]
    try:
        drain()
    finally:
        for _ in starts:  # after an error or Ctrl-C, leave the helpers nothing to start on
            pass
        for helper in helpers:
            if not helper.cancel():
                helper.result()


def meanwhile[T](work: Callable[[], T]) -> Callable[[], T]:
    """Start some work on a spare thread, and give a function for its result, which does the work if no thread has."""
    if thread_count() == 1:
        return work
    future = _started(work)
    return lambda: work() if future.cancel() else future.result()


def spread_products(work: Callable[[int, int], object], count: int, tile: int) -> None:
    """`spread`, for work that multiplies NumPy matrices. The matrix library must not then start threads of its own."""
    with ExitStack() as stack:
        # The limit is the whole process's. A call that overlapped another would take 1 for the count to go back to.
        if count > tile and _limiting.acquire(blocking=False):
            stack.callback(_limiting.release)
            stack.enter_context(_blas().limit(limits=1))
        spread(work, count, tile=tile)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
