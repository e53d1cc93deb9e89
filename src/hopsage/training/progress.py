"""Telling people how training is going."""

import time
from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import dataclass

from rich import progress as rich

from hopsage.console import say, stderr
from hopsage.errors import HopsageError

_SECONDS_BETWEEN_LINES = 5


@dataclass(frozen=True)
class Progress:
    """What `fit` passes to its callback after each optimiser step."""

    step: int
    """Counted from 1."""
    loss: float
    examples: int
    """The examples in this step."""
    epoch: int
    steps: int
    """The step that training will end on, unless validation levels off sooner."""
    measure: str
    validation: float | None
    """The latest validation figure."""


@contextmanager
def reporting(verbose: bool, callback: Callable[[Progress], object] | None) -> Generator[Callable[[Progress], None]]:
    """Pass progress to the callback, and show it: as a bar in a terminal, and as a line now and then elsewhere."""
    if callback is not None and not callable(callback):
        raise HopsageError(f"callback must be a function that takes the progress, not {callback!r}.")
    columns = (rich.BarColumn(20), rich.TimeElapsedColumn(), rich.TextColumn("{task.description}"))
    live, said = verbose and stderr.is_terminal, time.monotonic()
    with rich.Progress(*columns, console=stderr, transient=True, refresh_per_second=4, disable=not live) as bar:
        task = bar.add_task("starting", total=None)

        def show(now: Progress) -> None:
            nonlocal said
            text = f"epoch {now.epoch}, step {now.step}, loss {now.loss:.3f}"
            if now.validation is not None:
                text += f", validation {now.measure} {now.validation:.4f}"
            if live:
                bar.update(task, description=text, completed=now.step, total=now.steps)
            elif verbose and time.monotonic() > said + _SECONDS_BETWEEN_LINES:
                said = time.monotonic()
                say(f"  {text}")
            if callback is not None:
                callback(now)

        yield show
