"""Requests that arrive together are answered together. A lone one waits for nothing."""

import asyncio
import math
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

_FEWEST, _MOST = 8, 64
"""Questions in a batch. Each batch has a fixed cost, so fewer than the first are not shared among lanes."""
_BRIEF_SECONDS = 0.002
"""Work that takes less than this holds up the event loop too little to be worth handing to a thread and back."""
_REMEMBERED = 256


@dataclass
class _Line[Question, Answer]:
    waiting: list[tuple[Question, asyncio.Future[Answer]]] = field(default_factory=list)
    unanswered: int = 0
    lanes: set[asyncio.Task[None]] = field(default_factory=set)


class Batcher[Key: Hashable, Question, Answer]:
    """Each key has at most `lanes` batches at work, and what arrives meanwhile makes up its next.

    A key is `steady` if its work never waits, and one batch's time foretells the next one's.
    """

    def __init__(
        self,
        work: Callable[[Key, list[Question]], Sequence[Answer | Exception]],
        lanes: int,
        steady: Callable[[Key], bool] = lambda _: False,
    ) -> None:
        self._work, self._lanes, self._steady = work, lanes, steady
        self._brief: set[Key] = set()
        self._threads = ThreadPoolExecutor(2 * lanes, "hopsage-batch")  # so that one slow key holds up no other
        self._lines: dict[Key, _Line[Question, Answer]] = {}

    def ask(self, key: Key, question: Question) -> asyncio.Future[Answer]:
        if (line := self._lines.get(key)) is None:
            line = self._lines[key] = _Line()
        loop = asyncio.get_running_loop()
        line.waiting.append((question, answer := loop.create_future()))
        line.unanswered += 1
        if len(line.lanes) < self._lanes:
            line.lanes.add(loop.create_task(self._drain(key, line)))
        return answer

    async def _drain(self, key: Key, line: _Line[Question, Answer]) -> None:
        while batch := line.waiting[: self._fair_share(line)]:
            del line.waiting[: len(batch)]
            try:
                outcomes = await self._outcomes(key, [asked for asked, _ in batch])
            except Exception as error:
                outcomes = [error] * len(batch)
            line.unanswered -= len(batch)
            for (_, answer), outcome in zip(batch, outcomes, strict=True):
                if answer.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    answer.set_exception(outcome)
                else:
                    answer.set_result(outcome)
        line.lanes.discard(asyncio.current_task())
        if not line.lanes:
            del self._lines[key]

    async def _outcomes(self, key: Key, questions: list[Question]) -> Sequence[Answer | Exception]:
        def timed() -> tuple[Sequence[Answer | Exception], float]:
            start = time.perf_counter()
            return self._work(key, questions), time.perf_counter() - start

        loop = asyncio.get_running_loop()
        here = key in self._brief and not self._crowded(key)
        outcomes, seconds = timed() if here else await loop.run_in_executor(self._threads, timed)
        if len(self._brief) > _REMEMBERED:
            self._brief.clear()
        if seconds < _BRIEF_SECONDS and self._steady(key) and not self._crowded(key):
            self._brief.add(key)
        else:
            self._brief.discard(key)
        return outcomes

    def _crowded(self, key: Key) -> bool:
        """A crowd is better off in lanes, which work side by side while the loop gathers their next batches."""
        return self._lanes > 1 and self._lines[key].unanswered > 1

    def _fair_share(self, line: _Line[Question, Answer]) -> int:
        return min(max(math.ceil(line.unanswered / self._lanes), _FEWEST), _MOST)
