"""The GET routes that are asked most, without FastAPI, whose routing and checks cost more than their answers do.

It takes only requests that succeed, and that ask about one thing. Any other goes on to the route proper.
"""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import parse_qs, unquote_plus

from fastapi import APIRouter
from fastapi.routing import APIRoute
from pydantic import TypeAdapter
from starlette.types import ASGIApp, Receive, Scope, Send

from hopsage.errors import HopsageError
from hopsage.server.shapes import Shape, Text

_JSON = b"content-type", b"application/json"
_checked_id = TypeAdapter(Text).validator.validate_python


class Shortcut(NamedTuple):
    names: tuple[str, ...]
    """The parameters that hold ids."""
    options: type[Shape]
    """All the others."""
    body: Callable[..., Awaitable[bytes]]
    """From the options and then the ids."""


def with_shortcuts(app: ASGIApp, router: APIRouter, shortcuts: Mapping[str, Shortcut]) -> ASGIApp:
    routes = {route.path: route for route in router.routes if isinstance(route, APIRoute) and route.methods == {"GET"}}

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        body = None
        if scope["method"] == "GET" and (shortcut := shortcuts.get(scope["path"])):
            with suppress(ValueError, HopsageError):
                body = await shortcut.body(*_parsed(scope["query_string"].decode("latin-1"), shortcut))
        if body is None:
            return await app(scope, receive, send)
        scope["route"], headers = routes[scope["path"]], [_JSON, (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        return await send({"type": "http.response.body", "body": body})

    return answer


def _parsed(query: str, shortcut: Shortcut) -> list[Shape | str]:
    parts, ids = query.split("&"), []
    for name in shortcut.names:
        (own,) = [part for part in parts if part.startswith(f"{name}=")]
        parts.remove(own)
        ids.append(_checked_id(unquote_plus(own.partition("=")[2])))
    return [_options("&".join(parts), shortcut.options), *ids]


@lru_cache(256)
def _options(query: str, shape: type[Shape]) -> Shape:
    """Most requests differ only in their ids."""
    given: dict[str, Any] = parse_qs(query, keep_blank_values=True)
    repeatable = {name for name, field in shape.model_fields.items() if field.default == ()}
    return shape(**{name: values if name in repeatable else values[-1] for name, values in given.items()})
