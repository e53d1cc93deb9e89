"""The learning rate, and when to stop: warm up, hold while validation improves, then decay to nothing."""

from dataclasses import dataclass, field

_WARM_UP = 20
_DECAY = 0.4
"""The share of all steps that the decay takes."""
_PATIENCE = 2
_GAIN = 1.005
"""What counts as an improvement."""


@dataclass
class Schedule:
    steps: int
    """The step to end on. An early stop brings it forward."""
    may_stop: bool
    figures: list[float] = field(default_factory=list)

    @property
    def decay_start(self) -> int:
        return self.steps - int(self.steps * _DECAY)

    def rate(self, step: int) -> float:
        """The share of the full rate for a step, counted from 1."""
        warm_up = min(_WARM_UP, 1 + self.steps // 10)
        return min(step / warm_up, 1, (self.steps + 1 - step) / (self.steps + 1 - self.decay_start))

    def observe(self, step: int, figure: float) -> None:
        """Take a validation figure, higher being better. When they level off, the decay starts at this step."""
        self.figures.append(figure)
        earlier, recent = self.figures[:-_PATIENCE], self.figures[-_PATIENCE:]
        if self.may_stop and earlier and max(recent) <= max(earlier) * _GAIN:
            self.steps = min(self.steps, int((step - 1) / (1 - _DECAY)) + 1)
