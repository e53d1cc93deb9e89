"""`hopsage serve`."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from hopsage.cli.options import Model
from hopsage.cli.startup import import_sparingly, without_collection
from hopsage.console import say
from hopsage.errors import missing_extra


def serve(
    model: Model,
    host: Annotated[
        str, typer.Option(help="The address to listen on. If other machines can reach it, reads need the token too.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port. 0 takes any free one.")] = 8000,
    images: Annotated[Path | None, typer.Option(help="The folder of the items' images. No other is read.")] = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="Take no writes, even with the token.")] = False,
) -> None:
    """Answer over HTTP, with an explorer page. Set HOPSAGE_TOKEN to take writes."""
    if sys.stderr.isatty():  # a program that starts the server waits for its address instead
        say(f"Loading {model}")
    try:
        with without_collection():
            import_sparingly()
            from hopsage.server.running import listening
    except ImportError as error:
        raise missing_extra("Serving", "serve", error) from None

    token = os.environ.get("HOPSAGE_TOKEN", "").strip() or None
    with listening(model, host, port, token, images, read_only=read_only) as server, suppress(KeyboardInterrupt):
        # uvicorn finishes its requests and then raises the signal again, which must leave time to fold the log.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        say(f"Serving {model} at {server.url}{'' if token and not read_only else ', for reads only'}")
        server.answer_until_stopped()
