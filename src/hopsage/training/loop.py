"""The one training loop."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import count, islice
from typing import Protocol, TypeVar

from torch import Tensor

from hopsage.errors import HopsageError
from hopsage.settings import Settings
from hopsage.training.optimizer import Adam
from hopsage.training.producer import ahead
from hopsage.training.progress import Progress, progress_bar
from hopsage.training.schedule import Schedule

Batch = TypeVar("Batch")


class Task(Protocol[Batch]):
    """What to learn."""

    measure: str
    epoch_steps: int
    optimizer: Adam
    ends_on_everything: bool
    """Whether the decay should train on the validation data too."""

    def batches(self, epoch: int) -> Iterator[Batch]:
        """An endless stream. It runs on the producer's thread."""

    def loss(self, batch: Batch) -> tuple[Tensor, int]:
        """The loss, and the number of examples behind it."""

    def validate(self) -> float | None:
        """Higher is better. None when nothing is held out."""

    def release_validation(self) -> None: ...


@dataclass(frozen=True)
class Outcome:
    steps: int
    measure: str
    curve: list[tuple[int, float, float]]
    """The step, mean loss and validation figure at each check."""


def train(task: Task[Batch], settings: Settings, callback: Callable[[Progress], object] | None) -> Outcome:
    schedule = Schedule(settings.max_steps or settings.epochs * task.epoch_steps, may_stop=not settings.max_steps)
    step, curve, figure = 0, list[tuple[int, float, float]](), None
    with progress_bar(task.measure, settings.verbose) as show:
        for epoch in count(1):
            holding = task.ends_on_everything and step < schedule.decay_start
            steps = min(task.epoch_steps, (schedule.decay_start if holding else schedule.steps) - step)
            total = 0.0
            with closing(ahead(islice(task.batches(epoch), steps))) as batches:
                for batch in batches:
                    step += 1
                    loss, examples = task.loss(batch)
                    if not math.isfinite(value := loss.item()):
                        raise HopsageError(f"Training diverged at step {step}. Try a lower learning_rate.")
                    task.optimizer.step(loss, settings.learning_rate * schedule.rate(step))
                    total += value
                    progress = Progress(step, value, examples, epoch, schedule.steps, figure)
                    show(progress)
                    if callback is not None:
                        callback(progress)
            if (checked := task.validate()) is not None:
                schedule.observe(step, figure := checked)
                curve.append((step, total / steps, figure))
            if step >= schedule.steps:
                break
            if holding and step >= schedule.decay_start:
                task.release_validation()
    return Outcome(step, task.measure, curve)
