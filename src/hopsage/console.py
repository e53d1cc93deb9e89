"""Messages for people. Users' text in them stays text."""

import re
import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import dataclass

from rich.console import Console

from hopsage.errors import HopsageError

stdout = Console(markup=False, highlight=False, emoji=False)
stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, force_jupyter=False)

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey."""
    return _CONTROLS.sub(" ", text)


def say(*lines: str) -> None:
    for line in lines:
        stderr.print(printable(line), soft_wrap=True)


def teller(verbose: bool) -> Callable[..., None]:
    """`say`, or a function that says nothing."""
    return say if verbose else lambda *_: None


@dataclass
class Notice:
    """News of the whole process, from code too deep to know whether the user asked for quiet."""

    text: str
    model_is_verbose: bool = False
    """The one that was last made or loaded."""
    command_is_verbose: bool | None = None
    """On the command line, this decides."""
    said: bool = False

    def say_once(self) -> None:
        wanted = self.model_is_verbose if self.command_is_verbose is None else self.command_is_verbose
        if wanted and not self.said:
            self.said = True
            say(self.text)


compiling = Notice("Compiling kernels that this install has not used yet. They are kept, so this wait comes once.")


def print_lines(*lines: str) -> None:
    with writing_stdout():
        stdout.print("\n".join(map(printable, lines)), soft_wrap=True)


@contextmanager
def writing_stdout() -> Generator[None]:
    """A reader that leaves early, such as `head`, is no error. A full disk behind a redirect is the user's to fix."""
    if sys.stdout is None:
        raise HopsageError("Standard output is closed. Write to a file with -o.")
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        sys.stdout = None  # or Python would try the same flush again as it exits
        raise HopsageError(f"Cannot write the output: {error.strerror}.") from None
