"""The one training loop."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

from torch import Tensor

from hopsage.arrays import State
from hopsage.errors import HopsageError
from hopsage.inference.view import View
from hopsage.nn.network import Network
from hopsage.sampling.keys import subkey
from hopsage.training.checkpoints import Checkpoints
from hopsage.training.exchange import averaged, leaders_figure, start_alike
from hopsage.training.identity import Identity
from hopsage.training.optimizer import Adam
from hopsage.training.producer import ahead
from hopsage.training.progress import Progress
from hopsage.training.schedule import Schedule
from hopsage.training.standing import Standing
from hopsage.training.team import team


class Task[Batch](Protocol):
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
        """An endless stream. It runs on the producer's thread, and each process has its own."""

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


def train[Batch](
    task: Task[Batch],
    network: Network,
    report: Callable[[Progress], object],
    before: int,
    checkpoints: Checkpoints,
    identity: Callable[[], Identity],
) -> Outcome:
    """With `max_steps`, run straight through. Otherwise start the decay from the best weights that validation saw.

    Steps are reported as following the `before` steps of earlier recipes.
    """
    settings, optimizer = task.view.settings, task.optimizer
    run = _taken_up(task, saved) if (saved := checkpoints.earlier(identity)) else _fresh(task)
    checkpoints.follow(identity, lambda: run.state() | {"optimizer": optimizer.state(moments=not run.finished)})
    start_alike(optimizer.parameters, identity, run.step)
    schedule = run.schedule
    while not run.finished:
        epoch = 1 + run.checked_at // task.epoch_steps
        holding = run.checked_at < schedule.decay_start
        pause = schedule.decay_start if holding and task.release_validation is not None else schedule.steps
        steps = min(epoch * task.epoch_steps, pause) - run.checked_at
        for batch in ahead(islice(task.batches(epoch), run.step - run.checked_at, steps)):
            network.reseed(subkey(settings.random_state, "step", step := run.step + 1, team().rank))
            loss, examples = task.loss(batch)
            gradients = optimizer.gradients(loss)
            value, examples, gradients = averaged(loss.item(), examples, gradients, optimizer.parameters)
            if not math.isfinite(value):
                raise HopsageError(f"Training diverged at step {step}. Try a lower learning_rate.")
            with checkpoints.changing():
                optimizer.apply(gradients, settings.learning_rate * schedule.rate(step))
                run.step, run.losses = step, run.losses + value
            del loss, gradients  # they hold the step's buffers, which the next step can use
            report(Progress(before + step, value, examples, epoch, before + schedule.steps, task.measure, run.figure))
        figure = leaders_figure(task.validate)
        with checkpoints.changing():
            _take_stock(task, run, figure)
        if holding and run.released is not None and task.release_validation is not None:
            task.release_validation()
    return Outcome(run.step, task.measure, run.figure, run.curve)


def _fresh[Batch](task: Task[Batch]) -> Standing:
    settings = task.view.settings
    total = settings.max_steps or settings.epochs * task.epoch_steps
    return Standing(Schedule.of(total, total if settings.max_steps else task.patience, task.epoch_steps))


def _taken_up[Batch](task: Task[Batch], saved: State) -> Standing:
    """A task may have kept something of the moment of release, so it goes through that moment again."""
    run = Standing.from_state({name: value for name, value in saved.items() if name != "optimizer"})
    if run.released is not None and task.release_validation is not None:
        task.optimizer.restore(run.released)
        task.release_validation()
    task.optimizer.load(saved["optimizer"])
    return run


def _take_stock[Batch](task: Task[Batch], run: Standing, figure: float | None) -> None:
    """Record a check. At the start of the decay and at the end, go back to the best weights."""
    schedule, holding = run.schedule, run.checked_at < run.schedule.decay_start
    run.curve.append((run.step, run.losses / (run.step - run.checked_at), figure))
    run.checked_at, run.losses = run.step, 0
    if figure is not None:
        run.figure = figure
        if schedule.observe(run.step, figure) and not task.view.settings.max_steps:
            run.best = task.optimizer.snapshot()
    turning = holding and run.step >= schedule.decay_start
    if run.best is not None and (run.finished or turning):
        task.optimizer.restore(run.best)
        run.figure = max(schedule.figures)
    if run.finished:
        run.best = None
    elif turning and task.release_validation is not None:
        run.best, run.released = None, run.best or task.optimizer.snapshot()
