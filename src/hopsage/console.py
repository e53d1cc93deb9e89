"""Messages for people. Users' text in them stays text."""

import re

from rich.console import Console

stdout = Console(markup=False, highlight=False, emoji=False)
stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, force_jupyter=False)

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey."""
    return _CONTROLS.sub(" ", text)


def say(*lines: str) -> None:
    for line in lines:
        stderr.print(printable(line), soft_wrap=True)
