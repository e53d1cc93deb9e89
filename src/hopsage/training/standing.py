"""Where a run stands. Randomness is keyed by the step, so this and the optimiser are all that it needs to go on."""

from dataclasses import dataclass, field
from typing import Self

from hopsage.arrays import Floats, State
from hopsage.training.schedule import Schedule


@dataclass
class Standing:
    schedule: Schedule
    step: int = 0
    checked_at: int = 0
    """The step of the last check on validation data. A stream of batches starts after each."""
    losses: float = 0
    """Their sum since then."""
    figure: float | None = None
    curve: list[tuple[int, float, float | None]] = field(default_factory=list)
    best: list[Floats] | None = None
    """The weights to go back to."""
    released: list[Floats] | None = None
    """The weights at the moment when the validation data was released, if it has been."""

    @property
    def finished(self) -> bool:
        return self.checked_at >= self.schedule.steps

    def state(self) -> State:
        return vars(self) | {"schedule": vars(self.schedule)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        parts: State = {"schedule": Schedule(**state["schedule"]), "curve": [*map(tuple, state["curve"])]}
        return cls(**state | parts)
