import asyncio
import math
import threading

import pytest

from hopsage.server import batching
from hopsage.server.batching import Batcher


def on_the_loop(limits, steady, monkeypatch):
    """For each question in turn, whether the event loop's own thread answered it."""
    batcher = Batcher(lambda _, asked: [threading.get_ident()] * len(asked), 1, lambda _: steady)

    async def ask(limit):
        monkeypatch.setattr(batching, "_BRIEF_SECONDS", limit)
        return await batcher.ask("key", None) == threading.get_ident()

    async def in_turn():
        return [await ask(limit) for limit in limits]

    return asyncio.run(in_turn())


def test_a_crowd_goes_to_the_lanes_however_brief_its_work(monkeypatch):
    monkeypatch.setattr(batching, "_BRIEF_SECONDS", math.inf)
    batcher = Batcher(lambda _, asked: [threading.get_ident()] * len(asked), 2, lambda _: True)

    async def in_turn():
        return [await asyncio.gather(*(batcher.ask("key", None) for _ in range(count))) for count in (1, 3, 1, 1)]

    assert [threading.get_ident() in threads for threads in asyncio.run(in_turn())] == [False, False, False, True]


@pytest.mark.parametrize(("steady", "wanted"), [(True, [False, True, True, False, True]), (False, [False] * 5)])
def test_steady_work_stays_on_the_loop_for_as_long_as_it_is_brief(monkeypatch, steady, wanted):
    assert on_the_loop([math.inf, math.inf, 0, math.inf, math.inf], steady, monkeypatch) == wanted
