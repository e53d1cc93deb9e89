"""A model kept in step with its folder. Readers take `model` as it is, and never wait."""

import logging
import threading
import time
from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from hopsage.console import say
from hopsage.errors import HopsageError
from hopsage.models.living.replay import Change, Removal, Update, record_of, replay
from hopsage.models.stored.loading import load
from hopsage.sampling.samplers import sampler_for
from hopsage.server.pretrained import with_vectors
from hopsage.storage import folder

POLL_SECONDS, RETRY_SECONDS = 0.25, 5.0
REPLAY_SECONDS = 3.0
"""The log is folded into a new version before it would take longer than this to replay."""


class Unavailable(HopsageError):
    """The folder cannot be read at the moment."""


class Live:
    def __init__(self, path: Path, images: Path | None, writable: bool) -> None:
        self.path, self.images, self.writable = path, images, writable
        self.model: Any = _ready_for_reads(load(path))
        if writable:
            sampler_for(self.model.settings)  # which refuses a model that could take no write
        self._cold = writable
        """Whether the model has yet to be readied for writes. That takes seconds, which reads need not wait for."""
        self._changing = threading.Lock()
        self._out_of_step = False
        """Whether the model may hold a change that the folder does not."""
        self._replay_left = 0.0 if self.model.origin.logged else REPLAY_SECONDS
        """Seconds of changes that the log may still take."""

    def write(self, changes: list[Change]) -> list[int | Exception]:
        """Make changes, and put them on the disk together. Each gets the version that holds it, or its refusal."""
        with self._as_writer():
            try:
                outcomes = [self._made(change) for change in changes]
                made = [outcome for outcome in outcomes if not isinstance(outcome, Exception)]
                if any(isinstance(change, Removal) and "users" in change.remove for change in made):
                    self._fold()  # which deletes the version and the log that knew the user
                elif made:
                    self.model.origin = folder.append(self.model.origin, record_of(made))
            except Exception:
                self._out_of_step = True
                self._catch_up()
                raise
            return [outcome if isinstance(outcome, Exception) else self.model.origin.number for outcome in outcomes]

    def follow(self, stop: threading.Event) -> None:
        """Get ready for writes, pick up what others write, and fold the log when it is due."""
        pause = POLL_SECONDS
        while not stop.wait(pause):
            try:
                with self._changing:
                    self._catch_up()
                if self._replay_left <= 0:
                    self.fold()
                pause = POLL_SECONDS
            except HopsageError as error:
                say(f"Still serving version {self.model.origin.number}. {error}")
                pause = RETRY_SECONDS
            except Exception:
                logging.getLogger(__name__).exception("Cannot follow %s", self.path)
                pause = RETRY_SECONDS

    def fold(self) -> None:
        if self.writable and self.model.origin.logged:
            with self._as_writer():
                if self.model.origin.logged:  # or another writer has done it
                    self._fold()

    @contextmanager
    def _as_writer(self) -> Generator[None]:
        with ExitStack() as held:
            with _unavailable():
                held.enter_context(folder.changing(self.path))
            held.enter_context(self._changing)
            self._catch_up()
            yield

    def _made(self, change: Change) -> Change | HopsageError:
        """The change as the log is to hold it."""
        try:
            if isinstance(change, Update):
                change = Update(update=with_vectors(change.update, self.model, self.images))
            start = time.thread_time()
            change.apply(self.model)
        except HopsageError as refusal:
            return refusal
        self._replay_left -= time.thread_time() - start
        return change

    def _fold(self) -> None:
        start = time.monotonic()
        self.model.save(self.path)
        # Writes wait during a fold, so a model that is slow to save is saved less often.
        self._replay_left = max(REPLAY_SECONDS, 2 * (time.monotonic() - start))

    def _catch_up(self) -> None:
        with _unavailable():
            news = None if self._out_of_step else folder.since(self.model.origin)
            self._out_of_step = True  # and it stays so if a step below fails
            if news is not None:
                replay(self.model, *news)
            elif (kind := folder.read_manifest(self.path).state["model"]) != self.model.kind:
                raise HopsageError(f"{self.path} now holds a model of the kind {kind}. Start the server again.")
            else:
                model = load(self.path)
                self.model, self._cold = _ready_for_reads(model.warm() if self.writable else model), False
                say(f"Serving version {self.model.origin.number}")
            self._out_of_step = False
            if self._cold:
                _ready_for_reads(self.model.warm())
                self._cold = False


def _ready_for_reads(model: Any) -> Any:
    """With the kernels loaded, and the ids indexed."""
    for kind, nodes in model.graph.nodes.items():
        nodes.find(ids := nodes.ids_of(nodes.rows(None)[:2]))
        if model.kind == "recommender":
            model.catalogue.lists_for(kind, ids, 1, {})
    return model


@contextmanager
def living(path: Path, images: Path | None = None, *, writable: bool) -> Generator[Live]:
    """If the block ends well, the folder is left with no log to replay."""
    with ExitStack() as held:
        if writable:
            held.enter_context(folder.serving(path))
        live, stop = Live(path.expanduser().absolute(), images, writable), threading.Event()
        follower = threading.Thread(target=live.follow, args=[stop], name="hopsage-follower")
        follower.start()
        try:
            yield live
        finally:
            stop.set()
            follower.join()
        live.fold()


@contextmanager
def _unavailable() -> Generator[None]:
    try:
        yield
    except HopsageError as error:
        raise Unavailable(str(error)) from error
