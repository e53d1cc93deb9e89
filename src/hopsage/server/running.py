"""From a folder and an address to a running server."""

import socket
from collections.abc import Generator
from contextlib import contextmanager
from ipaddress import ip_address
from pathlib import Path

import uvicorn
from threadpoolctl import threadpool_limits
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from hopsage.errors import HopsageError
from hopsage.server.app import build_app
from hopsage.server.guard import Access
from hopsage.server.live import living
from hopsage.server.shapes import MOST_HEAD_BYTES

_GRACE_SECONDS = 20


class _BoundedHeaders(HttpToolsProtocol):
    """uvicorn's fast parser would keep headers of any length in memory, before the guard has seen them."""

    _held = 0

    def data_received(self, data: bytes | memoryview) -> None:
        self._held += len(data)
        super().data_received(data)
        if self._held > MOST_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The address and headers may have {MOST_HEAD_BYTES:,} bytes.")

    def on_body(self, body: bytes) -> None:
        self._held = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._held = 0
        super().on_message_complete()


class Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, listener: socket.socket) -> None:
        super().__init__(config)
        host, port = listener.getsockname()[:2]
        self.listener, self.url = listener, f"http://{f'[{host}]' if ':' in host else host}:{port}"

    def answer_until_stopped(self) -> None:
        self.run([self.listener])


@contextmanager
def listening(
    path: Path, host: str, port: int, token: str | None, images: Path | None = None, *, read_only: bool = False
) -> Generator[Server]:
    """Bound to its address, with its model ready for reads. Connections wait until it is run."""
    if images and not (images := images.expanduser().resolve()).is_dir():
        raise HopsageError(f"{images} is not a folder. Give --images the folder that the image paths start from.")
    with _listener(host, port) as listener:
        access = Access(token, ip_address(listener.getsockname()[0]).is_loopback)
        writable = token is not None and not read_only
        # Requests already fill the cores, and the matrix library's own threads would only take time from them.
        with living(path, images, writable=writable) as live, threadpool_limits(1, "blas"):
            config = uvicorn.Config(
                build_app(live, access),
                interface="asgi3",
                http=_BoundedHeaders,
                lifespan="off",
                ws="none",
                log_level="warning",
                access_log=False,
                proxy_headers=False,
                server_header=False,
                timeout_graceful_shutdown=_GRACE_SECONDS,
            )
            yield Server(config, listener)


def _listener(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise HopsageError(f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port.") from None
