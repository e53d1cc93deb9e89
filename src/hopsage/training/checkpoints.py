"""Saving a run as it goes, so that another can take it up."""

import signal
import threading
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from hopsage.arrays import State
from hopsage.console import say, teller
from hopsage.errors import HopsageError
from hopsage.settings import Settings
from hopsage.storage import folder
from hopsage.training.identity import Identity, difference
from hopsage.training.team import team

_LEAST_SECONDS = 30
_SHARE = 0.02
"""The most of a run's time that goes to saving it."""


class Checkpoints:
    """A run trains one or more networks in turn, and a checkpoint has a stage for each that it has begun.

    As a context, it saves the run if Ctrl-C ends the block. With no `checkpoint` setting it saves nothing.
    """

    def __init__(self, settings: Settings) -> None:
        self.path = None if settings.checkpoint is None else Path(settings.checkpoint).expanduser() / folder.CHECKPOINT
        self._resume, self._tell = settings.resume, teller(settings.verbose)
        self._stages: list[tuple[Callable[[], Identity], Callable[[], State]]] = []
        self._found: list[State] = []
        self._kept_steps, self._due = 0, time.monotonic() + _LEAST_SECONDS
        if self.path is not None:
            folder.check_target(self.path)
        elif settings.resume:
            raise HopsageError("resume needs to know where the run was saved. Give checkpoint= as well.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, KeyboardInterrupt) and self._save():
            say(f"Stopped. To go on from step {self._kept_steps:,}, run the same again with --resume (resume=True).")

    def earlier(self, identity: Callable[[], Identity]) -> State | None:
        """The state to take the next stage up from, if any."""
        if not self._stages and self.path is not None:
            self._open(self.path, identity)
        if len(self._stages) >= len(self._found):
            return None
        stage = self._found[len(self._stages)]
        if differs := difference(stage["identity"], identity()):
            raise HopsageError(
                f"The checkpoint in {self.path} is from a run with {differs}. "
                "Give what that run had, or leave out resume to start afresh."
            )
        state: State = stage["state"]
        return state

    def follow(self, identity: Callable[[], Identity], state: Callable[[], State]) -> None:
        """Add a stage. What `state` reads may change only within `changing`."""
        self._stages.append((identity, state))

    @contextmanager
    def changing(self) -> Generator[None]:
        """Ctrl-C waits for the block to end, so it never finds half a step. Then the run is saved, if that is due."""
        if self.path is None:
            yield
            return
        with _uninterrupted():
            yield
        if (started := time.monotonic()) >= self._due:
            self._save()
            self._due = time.monotonic() + max(_LEAST_SECONDS, (time.monotonic() - started) / _SHARE)

    def _open(self, path: Path, identity: Callable[[], Identity]) -> None:
        if not folder.current_number(path):
            if self._resume:
                self._tell(f"There is no checkpoint in {path.parent}, so training starts from the beginning.")
        elif self._resume:
            try:
                self._found = folder.load(path)["stages"]
            except HopsageError as error:
                raise HopsageError(
                    f"Cannot read the checkpoint, so leave out resume to start afresh. {error}"
                ) from None
            self._kept_steps = _steps(self._found)
            self._tell(f"Resuming from step {self._kept_steps:,}.")
        else:
            self._kept_steps = _steps_of_same_run(path, identity())
            self._tell(f"Starting afresh. To go on from the checkpoint in {path.parent}, use --resume (resume=True).")

    def _save(self) -> bool:
        """Whether there now is a checkpoint. One that is further along the same run is never replaced."""
        if self.path is None or not team().leads:
            return False
        stages = [{"identity": identity(), "state": state()} for identity, state in self._stages]
        if _steps(stages) > self._kept_steps:
            try:
                folder.save(self.path, {"stages": stages})
                self._kept_steps = _steps(stages)
            except HopsageError as error:  # no reason to give up the run itself
                say(f"Warning: no checkpoint was written. {error}")
        return self._kept_steps > 0


def _steps(stages: list[State]) -> int:
    return sum(stage["state"]["step"] for stage in stages)


def _steps_of_same_run(path: Path, identity: Identity) -> int:
    try:
        stages = folder.read_manifest(path).state["stages"]
    except HopsageError:
        return 0
    return 0 if difference(stages[0]["identity"], identity) else _steps(stages)


@contextmanager
def _uninterrupted() -> Generator[None]:
    if threading.current_thread() is not threading.main_thread() or not callable(signal.getsignal(signal.SIGINT)):
        yield  # no KeyboardInterrupt can arrive
        return
    pressed = []
    usual = signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
    if pressed:
        signal.raise_signal(signal.SIGINT)
