"""Batches made on another thread, ahead of the steps that use them."""

from collections.abc import Iterator
from functools import partial

from hopsage.kernels.threads import meanwhile


def ahead[T](batches: Iterator[T]) -> Iterator[T]:
    """The same batches, each made while the one before is in use. An error arrives in its batch's place.

    The thread that makes one then rejoins the step. One more thread than there are cores would stall tiles midway.
    """
    produce = partial(next, batches, None)
    coming = meanwhile(produce)
    while (batch := coming()) is not None:
        coming = meanwhile(produce)
        yield batch
