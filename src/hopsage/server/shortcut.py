"""GET /recommend and /similar without FastAPI, whose routing and checks cost more than a list does.

It takes only requests that succeed. Any other goes on to the route proper, which says what is wrong with it.
"""

from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qs, unquote_plus

from fastapi import APIRouter
from fastapi.routing import APIRoute
from pydantic import TypeAdapter
from starlette.types import ASGIApp, Receive, Scope, Send

from hopsage.errors import HopsageError
from hopsage.server.lists import Filters, Kind, Lister
from hopsage.server.shapes import Text

_KINDS: dict[str, Kind] = {"/recommend": "user", "/similar": "item"}
_JSON = b"content-type", b"application/json"
_checked_id = TypeAdapter(Text).validator.validate_python


def with_shortcut(app: ASGIApp, router: APIRouter, lister: Lister) -> ASGIApp:
    routes = {route.path: route for route in router.routes if isinstance(route, APIRoute) and route.methods == {"GET"}}

    async def shortcut(scope: Scope, receive: Receive, send: Send) -> None:
        body = None
        if scope["method"] == "GET" and (kind := _KINDS.get(scope["path"])):
            with suppress(ValueError, HopsageError):
                id, filters = _parsed(scope["query_string"].decode("latin-1"), f"{kind}_id=")
                body = await lister.ask((kind, filters), id)
        if body is None:
            return await app(scope, receive, send)
        scope["route"], headers = routes[scope["path"]], [_JSON, (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        return await send({"type": "http.response.body", "body": body})

    return shortcut


def _parsed(query: str, prefix: str) -> tuple[str, Filters]:
    parts = query.split("&")
    (own,) = [part for part in parts if part.startswith(prefix)]
    parts.remove(own)
    return _checked_id(unquote_plus(own.removeprefix(prefix))), _filters("&".join(parts))


@lru_cache(256)
def _filters(query: str) -> Filters:
    """Most requests differ only in their id."""
    given: dict[str, Any] = parse_qs(query, keep_blank_values=True)
    repeatable = {name for name, field in Filters.model_fields.items() if field.default == ()}
    return Filters(**{name: values if name in repeatable else values[-1] for name, values in given.items()})
