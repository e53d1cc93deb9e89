"""FastAPI on a free loopback port, which it names on stderr. As a script, it serves one empty route."""

import socket
import sys

import uvicorn
from fastapi import FastAPI


def listen(app):
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])


if __name__ == "__main__":
    app = FastAPI()

    @app.get("/empty")
    async def empty():
        return {}

    listen(app)
