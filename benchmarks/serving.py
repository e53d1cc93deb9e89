"""Requests a second that `hopsage serve` sustains, as ratios to an empty FastAPI route under the same load.

    python benchmarks/serving.py MODEL [--connections 64] [--seconds 5] [--rounds 3] [--writes 20]

MODEL is a recommender, and is copied first. Each connection sends its next request when the last is answered, and
ids go round the whole catalogue in a random order. Loads take turns, and the median round of each is reported.
"""

import argparse
import asyncio
import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from urllib.parse import quote

import numpy as np
import uvloop

import hopsage

TOKEN = secrets.token_hex()
EMPTY = Path(__file__).parent / "sides" / "listening.py"
LENGTH = re.compile(rb"content-length: (\d+)")


@contextmanager
def started(*arguments, python=sys.executable):
    """A Python process that names its address on stderr. Gives the process and the port."""
    environment = os.environ | {"HOPSAGE_TOKEN": TOKEN}
    with subprocess.Popen([python, *arguments], stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            line = next((line for line in process.stderr if not line.startswith("Compiling")), "")
            if not (found := re.search(r"127\.0\.0\.1:(\d+)", line)):
                raise RuntimeError(f"The server did not start: {line}{process.stderr.read()}")
            yield process, int(found[1])
        finally:
            process.kill()


def await_warm(port, kind):
    """A server answers reads while it gets ready for writes. Removing an unknown id just waits for that."""
    path = "/items" if kind == "recommender" else "/nodes"
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("DELETE", f"{path}/{TOKEN}", headers={"Authorization": f"Bearer {TOKEN}"})
        connection.getresponse()


class Client(asyncio.Protocol):
    """Ready-made bytes out and almost no parsing in, so that it costs far less than any server."""

    def __init__(self, requests, until, pause):
        self.requests, self.until, self.pause = requests, until, pause
        self.seconds, self.received, self.done = [], b"", asyncio.get_running_loop().create_future()

    def connection_made(self, transport):
        self.transport = transport
        self.send()

    def send(self):
        self.sent, self.received = time.perf_counter(), b""
        self.transport.write(next(self.requests))

    def data_received(self, data):
        self.received += data
        head, gap, body = self.received.partition(b"\r\n\r\n")
        if not gap or len(body) < int(LENGTH.search(head)[1]):
            return
        self.seconds.append((now := time.perf_counter()) - self.sent)
        if not head.startswith(b"HTTP/1.1 200") or now > self.until:
            self.transport.close()
        elif self.pause:
            asyncio.get_running_loop().call_later(self.sent + self.pause - now, self.send)
        else:
            self.send()

    def connection_lost(self, _):
        self.done.set_result(self.received.startswith(b"HTTP/1.1 200"))


async def load(port, requests, connections, seconds, pause=0):
    """Requests a second, p50 and p99 in milliseconds, and the share of a core that this process took."""
    start, busy, loop = time.perf_counter(), time.process_time(), asyncio.get_running_loop()
    clients = [Client(requests, start + seconds, pause) for _ in range(connections)]
    for client in clients:
        await loop.create_connection(lambda client=client: client, "127.0.0.1", port, family=socket.AF_INET)
    for client in clients:
        if not await client.done:
            raise RuntimeError(f"A request failed: {client.received[:500]}")
    times, took = np.concatenate([client.seconds for client in clients]), time.perf_counter() - start
    return len(times) / took, *np.percentile(times, [50, 99]) * 1000, (time.process_time() - busy) / took


def gets(path, ids):
    return cycle([f"GET {path}{quote(str(id))} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() for id in ids])


def posts(path, rows):
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
    for row in rows:
        body = json.dumps([row])
        yield f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


async def compare(ours, empty, users, items, how):
    lists = {"/similar": gets("/similar?item_id=", items), "/recommend": gets("/recommend?user_id=", users)}
    loads = {("empty route", False): (empty, gets("/empty?item_id=", items))}
    loads |= {(name, writing): (ours, asked) for writing in (False, True) for name, asked in lists.items()}
    pairs = ({"user_id": user, "item_id": item} for user, item in zip(cycle(users), cycle(items)))
    changes, figures, written = posts("/interactions", pairs), {key: [] for key in loads}, []
    for seconds in [1] + [how.seconds] * how.rounds:
        for (name, writing), (port, requests) in loads.items():
            writes = [load(ours, changes, 4, seconds, 4 / how.writes)] if writing else []
            reads, *writes = await asyncio.gather(load(port, requests, how.connections, seconds), *writes)
            figures[name, writing].append(reads)
            written += writes
    print("| load | requests/s | ratio to empty | p50 ms | p99 ms | generator's share of a core |\n" + "|---" * 6 + "|")
    rows = {f"{name}, with writes" if writing else name: rounds[1:] for (name, writing), rounds in figures.items()}
    medians = {name: sorted(rounds)[len(rounds) // 2] for name, rounds in (rows | {"the writes": written[2:]}).items()}
    for name, (rate, p50, p99, busy) in medians.items():
        print(f"| {name} | {rate:,.0f} | {rate / medians['empty route'][0]:.2f} | {p50:.1f} | {p99:.1f} | {busy:.0%} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    for name, default in {"connections": 64, "seconds": 5, "rounds": 3, "writes": 20}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    how = parser.parse_args()
    model, random = hopsage.load(how.model), np.random.default_rng(0)
    users, items = (random.permutation(model.embeddings(of).iloc[:, 0])[:200_000].tolist() for of in ("users", "items"))
    print(f"{model.graph}, {how.connections} connections, k = 20")
    with tempfile.TemporaryDirectory() as work:
        copy = shutil.copytree(how.model, Path(work) / "model")
        with started("-m", "hopsage", "serve", copy, "--port", "0") as (_, ours), started(EMPTY) as (_, empty):
            await_warm(ours, model.kind)
            uvloop.run(compare(ours, empty, users, items, how))


if __name__ == "__main__":
    main()
