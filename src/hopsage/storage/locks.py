"""Who may write to a model folder. The system releases the locks of a process that dies."""

from collections.abc import Generator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

from filelock import FileLock, Timeout

from hopsage.errors import HopsageError

WRITER, QUEUE, SERVER = ".writer.lock", ".queue.lock", ".server.lock"
NAMES = WRITER, QUEUE, SERVER


@contextmanager
def writer(folder: Path) -> Generator[None]:
    """One writer at a time. A thread that holds the lock may take it again.

    The writer that is next holds the queue while it waits, or a busy server would take every turn.
    """
    lock = FileLock(folder.resolve() / WRITER, is_singleton=True)
    with ExitStack() as held:
        with nullcontext() if lock.is_locked else FileLock(folder / QUEUE):
            held.enter_context(lock)
        yield


@contextmanager
def server(folder: Path) -> Generator[None]:
    """For as long as a server takes writes."""
    with ExitStack() as held:
        with writer(folder):
            if is_served(folder):
                raise HopsageError(
                    f"Another server takes writes to {folder}. Stop it, or serve only reads, with --read-only."
                )
            held.enter_context(FileLock(folder / SERVER, thread_local=False))
        yield


def is_served(folder: Path) -> bool:
    """Ask as the writer, so that the answer stays true and the asking is not mistaken for a server."""
    try:
        with FileLock(folder / SERVER, blocking=False):
            return False
    except Timeout:
        return True
