"""Who may ask what. It is settled from the headers, before a body is read."""

import re
from dataclasses import dataclass
from hmac import compare_digest

from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from hopsage.errors import HopsageError
from hopsage.server.answers import refusal
from hopsage.server.shapes import MOST_BYTES

_THIS_MACHINE = re.compile(rb"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_POSTS_THAT_READ = {"/recommend", "/predict"}


@dataclass(frozen=True)
class Access:
    token: str | None = None
    loopback: bool = True
    """Whether only this machine can connect."""

    def __post_init__(self) -> None:
        if not self.loopback and self.token is None:
            raise HopsageError("Other machines can reach this address, so requests need a token. Set HOPSAGE_TOKEN.")


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    access: Access
    writable: bool
    public: frozenset[str]
    """Paths that tell nothing of the data."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._refusal(scope) or self.app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers, method, path = dict(scope["headers"]), scope["method"], scope["path"]
        if method != "GET" and int(headers.get(b"content-length", 0)) > MOST_BYTES:
            return refusal(413, f"A body may have {MOST_BYTES:,} bytes. Send the rows in several requests.")
        if method in ("GET", "HEAD") or (method == "POST" and path in _POSTS_THAT_READ):
            # A web page can point its own name at 127.0.0.1, but cannot make the browser call that name localhost.
            if (self.access.loopback and _THIS_MACHINE.fullmatch(headers.get(b"host", b""))) or path in self.public:
                return None
            if self.access.token is None:
                return refusal(403, "With no HOPSAGE_TOKEN, this server answers only as localhost or 127.0.0.1.")
        elif not self.writable or self.access.token is None:
            return refusal(403, "This server takes no writes. Start it with HOPSAGE_TOKEN set, and no --read-only.")
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() == b"bearer" and compare_digest(token.strip(), self.access.token.encode()):
            return None
        return refusal(401, "This needs the server's token. Send the header Authorization: Bearer $HOPSAGE_TOKEN.")
