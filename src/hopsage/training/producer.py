"""Batches made on another thread, ahead of the steps that use them."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")


def ahead(batches: Iterator[T], depth: int = 2) -> Generator[T, None, None]:
    """The same batches in the same order, with up to `depth` in the making. An error arrives in its batch's place."""
    context = copy_context()

    def produce() -> T | None:
        return context.run(next, batches, None)

    with ThreadPoolExecutor(1, thread_name_prefix="hopsage-producer") as producer:
        coming = deque(producer.submit(produce) for _ in range(depth))
        while (batch := coming.popleft().result()) is not None:
            coming.append(producer.submit(produce))
            yield batch
