"""The one training loop."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Protocol, TypeVar

from torch import Tensor

from hopsage.errors import HopsageError
from hopsage.inference.view import View
from hopsage.settings import Settings
from hopsage.training.optimizer import Adam
from hopsage.training.producer import ahead
from hopsage.training.progress import Progress
from hopsage.training.schedule import Schedule

Batch = TypeVar("Batch")


class Task(Protocol[Batch]):
    """What to learn."""

    view: View
    """The graph that training may see."""
    measure: str
    patience: int
    epoch_steps: int
    optimizer: Adam
    release_validation: Callable[[], None] | None
    """If set, it is called before the decay, which then trains on the validation data too."""

    def batches(self, epoch: int) -> Iterator[Batch]:
        """An endless stream. It runs on the producer's thread."""

    def loss(self, batch: Batch) -> tuple[Tensor, int]:
        """The loss, and the number of examples behind it."""

    def validate(self) -> float | None:
        """Higher is better. None when nothing is held out."""


@dataclass(frozen=True)
class Outcome:
    steps: int
    measure: str
    figure: float | None
    """On validation data, for the weights that were kept or that the last steps started from."""
    curve: list[tuple[int, float, float | None]]
    """The step, mean loss and validation figure, if any, at the end of each epoch."""


def train(task: Task[Batch], settings: Settings, report: Callable[[Progress], object], before: int) -> Outcome:
    """With `max_steps`, run straight through. Otherwise start the decay from the best weights that validation saw.

    Steps are reported as following the `before` steps of earlier recipes.
    """
    total = settings.max_steps or settings.epochs * task.epoch_steps
    schedule, best = Schedule(total, total if settings.max_steps else task.patience), None
    step, curve, figure = 0, list[tuple[int, float, float | None]](), None
    while True:
        epoch, holding = 1 + step // task.epoch_steps, step < schedule.decay_start
        pause = schedule.decay_start if holding and task.release_validation is not None else schedule.steps
        steps = min(epoch * task.epoch_steps, pause) - step
        losses = 0.0
        with closing(ahead(islice(task.batches(epoch), steps))) as batches:
            for batch in batches:
                step += 1
                loss, examples = task.loss(batch)
                if not math.isfinite(value := loss.item()):
                    raise HopsageError(f"Training diverged at step {step}. Try a lower learning_rate.")
                task.optimizer.step(loss, settings.learning_rate * schedule.rate(step))
                losses += value
                del loss  # its graph holds the step's buffers, which the next step can use
                report(Progress(before + step, value, examples, epoch, before + schedule.steps, task.measure, figure))
        curve.append((step, losses / steps, checked := task.validate()))
        if checked is not None:
            figure = checked
            if schedule.observe(step, figure) and not settings.max_steps:
                best = task.optimizer.snapshot()
        finished = step >= schedule.steps
        if best is not None and (finished or (holding and step >= schedule.decay_start)):
            task.optimizer.restore(best)
            figure = max(schedule.figures)
        if finished:
            break
        if task.release_validation is not None and holding and step >= schedule.decay_start:
            task.release_validation()
            best = None
    return Outcome(step, task.measure, figure, curve)
