"""The learning rate, and when to stop: warm up, hold while validation improves, then decay to nothing."""

import math
from dataclasses import dataclass, field
from typing import Self

from hopsage.settings import Settings
from hopsage.training.team import team

_WARM_UP = 20
_DECAY = 0.4
"""The share of all steps that the decay takes."""
_GAIN = 1.005
"""What counts as an improvement."""
_MOST_EPOCH_STEPS = 1000


def epoch_steps(examples: float, settings: Settings, least: int = 25) -> int:
    """One pass over the examples, within bounds that keep validation neither too rare nor too frequent."""
    return min(max(math.ceil(examples / (settings.batch_size * team().size)), least), _MOST_EPOCH_STEPS)


def share_of_epoch(examples: float, settings: Settings) -> float:
    """How much of the data to draw for an epoch, with a little to spare. Under 1 when it is cut short."""
    steps = min(epoch_steps(examples, settings), settings.max_steps or _MOST_EPOCH_STEPS)
    return min(1, 1.05 * (steps + 1) * settings.batch_size / max(examples, 1))


@dataclass
class Schedule:
    steps: int
    """The step to end on. An early stop brings it forward."""
    patience: int
    """How many checks may pass with no improvement."""
    decay_start: int
    peak: float = 1
    """The multiple of the rate that a batch of several processes can bear."""
    climb: int = 1
    """The steps that it takes to get there."""
    figures: list[float] = field(default_factory=list)
    best_step: int = 0

    @classmethod
    def of(cls, steps: int, patience: int, epoch_steps: int = 1) -> Self:
        """As in PinSage, the first epoch leads up to a large batch's rate. For Adam that goes by the square root."""
        decay_start = steps - int(steps * _DECAY)
        return cls(steps, patience, decay_start, team().size ** 0.5, min(epoch_steps, decay_start))

    def rate(self, step: int) -> float:
        """The multiple of `learning_rate` for a step, counted from 1."""
        warm_up = min(_WARM_UP, 1 + self.steps // 10)
        scale = 1 + (self.peak - 1) * min(step / self.climb, 1)
        return scale * min(step / warm_up, 1, (self.steps + 1 - step) / (self.steps + 1 - self.decay_start))

    def observe(self, step: int, figure: float) -> bool:
        """Take a validation figure, and say whether it is the highest yet. If they have levelled off, start the decay.

        Training goes back to its best weights for that, so the decay is as long as suits the steps that led to them.
        """
        best = figure >= max(self.figures, default=figure)
        self.figures.append(figure)
        self.best_step = step if best else self.best_step
        earlier, recent = self.figures[: -self.patience], self.figures[-self.patience :]
        if step < self.decay_start and earlier and max(recent) <= max(earlier) * _GAIN:
            self.decay_start = step
            self.steps = step + math.ceil(self.best_step * _DECAY / (1 - _DECAY))
        return best
