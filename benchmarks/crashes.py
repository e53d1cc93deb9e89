"""Kill `hopsage serve` under a load of writes, again and again, and check that no acknowledged write is lost.

    python benchmarks/crashes.py MODEL [--kills 50]

MODEL is a recommender, and is copied first. Writers add interactions and items, and remove items and users, which
saves a version. Every second kill waits for such a save to begin, and the others fall at random.
"""

import argparse
import random
import shutil
import tempfile
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from threading import Semaphore

import httpx
from serving import TOKEN, started

import hopsage

WRITERS = 4


@dataclass
class Ledger:
    """What the server has promised. While a removal is unanswered, either outcome is right."""

    pairs: set = field(default_factory=set)
    items: set = field(default_factory=set)
    gone: dict = field(default_factory=lambda: {"items": set(), "users": set()})
    writes: int = 0


def write_until_killed(port, name, stock, answered):
    ledger, chance = Ledger(), random.Random(name)
    client = httpx.Client(
        base_url=f"http://127.0.0.1:{port}", headers={"Authorization": f"Bearer {TOKEN}"}, timeout=120, trust_env=False
    )

    def send(method, path, *rows):
        client.request(method, path, json=rows or None).raise_for_status()
        ledger.writes += 1
        answered.release()

    with client, suppress(httpx.TransportError):
        for turn in count():
            new, old, dice = f"{name}-{turn:05}.", chance.choice(stock), chance.random()
            if dice < 0.02:
                send("POST", "/interactions", {"user_id": new, "item_id": old})
                send("DELETE", f"/users/{new}")
                ledger.gone["users"].add(new)
            elif dice < 0.1:
                send("POST", "/items", {"item_id": new})
                send("DELETE", f"/items/{new}")
                ledger.gone["items"].add(new)
            elif dice < 0.3:
                send("POST", "/items", {"item_id": new})
                ledger.items.add(new)
            else:
                send("POST", "/interactions", {"user_id": new, "item_id": old})
                ledger.pairs.add((new, str(old)))
    return ledger


def check(path, ledgers):
    model = hopsage.load(path)
    users, items = model.graph.nodes["user"], model.graph.nodes["item"]
    listed = {str(id) for id in model.embeddings()["item_id"]}
    stored = b"".join(file.read_bytes() for file in path.rglob("*") if file.is_file())
    for ledger in ledgers:
        assert ledger.items <= listed and not ledger.gone["items"] & listed
        assert not any(user.encode() in stored for user in ledger.gone["users"])
        if pairs := sorted(ledger.pairs):
            _, ends, _ = model.graph.adjacency.read(users.rows([user for user, _ in pairs]))
            assert [*map(str, items.ids_of(ends).to_pylist())] == [item for _, item in pairs]  # each exactly once


def crash(model, kills):
    """Gives the number of writes that were acknowledged."""
    stock, ledgers, chance = hopsage.load(model).embeddings()["item_id"].tolist(), [], random.Random(0)
    with tempfile.TemporaryDirectory() as work, ThreadPoolExecutor(WRITERS) as pool:
        path = shutil.copytree(model, Path(work) / "model")
        for kill in range(kills):
            with started("-m", "hopsage", "serve", path, "--port", "0") as (_, port):
                answered, names = Semaphore(0), [f"w{kill}-{writer}" for writer in range(WRITERS)]
                writers = [pool.submit(write_until_killed, port, name, stock, answered) for name in names]
                assert all(answered.acquire(timeout=120) for _ in range(chance.randint(1, 60)))
                while kill % 2 and len([*path.glob("version-*/")]) < 2 and not any(map(Future.done, writers)):
                    time.sleep(0.002)
                time.sleep(chance.uniform(0, 0.03))
            ledgers += [writer.result() for writer in writers]
            left = " ".join(sorted(entry.name for entry in path.glob("version-*")))
            check(path, ledgers)
            print(f"kill {kill + 1} left {left}", flush=True)
    return sum(ledger.writes for ledger in ledgers)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--kills", type=int, default=50)
    how = parser.parse_args()
    print(f"{how.kills} kills, {crash(how.model, how.kills):,} acknowledged writes, none lost")
