"""Telling people how training is going."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rich import progress as rich

from hopsage.console import say, stderr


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
    validation: float | None
    """The latest validation figure."""


@contextmanager
def progress_bar(measure: str, verbose: bool) -> Iterator[Callable[[Progress], None]]:
    """A bar in a terminal; in a log or notebook, a line for each epoch."""
    columns = (rich.BarColumn(20), rich.TimeElapsedColumn(), rich.TextColumn("{task.description}"))
    live, epoch = verbose and stderr.is_terminal, 1
    with rich.Progress(*columns, console=stderr, transient=True, refresh_per_second=4, disable=not live) as bar:
        task = bar.add_task("starting", total=None)

        def show(now: Progress) -> None:
            nonlocal epoch
            text = f"epoch {now.epoch}, step {now.step}, loss {now.loss:.3f}"
            if now.validation is not None:
                text += f", validation {measure} {now.validation:.4f}"
            if live:
                bar.update(task, description=text, completed=now.step, total=now.steps)
            elif verbose and now.epoch > epoch:
                say(f"  {text}")
            epoch = now.epoch

        yield show
