"""The processes that train one model together. Importing this does not bring PyTorch."""

import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta
from itertools import count

lazy import torch
lazy from torch import distributed

from hopsage.console import stderr
from hopsage.kernels.threads import thread_count

_LONGEST_WAIT = timedelta(hours=24)
"""The others wait while the leader validates or saves. A process that dies is noticed without waiting."""


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1
    local_rank: int = 0
    local_size: int = 1
    """The same two, among the processes on this machine."""
    threads: int | None = None
    """This process's share of the machine."""

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def turns(self) -> Iterator[int]:
        """This process's rounds of an epoch. They key its batches, so no two processes draw the same."""
        return count(self.rank, self.size)


_ALONE = Team()
_team = ContextVar("team", default=_ALONE)


def team() -> Team:
    return _team.get()


@contextmanager
def together() -> Generator[Team]:
    """Within the block, the processes that `torchrun` started train each model together, and only the leader speaks.

    In a process that it did not start, nothing changes.
    """
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        yield _ALONE
        return
    if ours := not distributed.is_initialized():
        on_gpus = torch.cuda.is_available() and distributed.is_nccl_available()
        distributed.init_process_group("cpu:gloo,cuda:nccl" if on_gpus else "gloo", timeout=_LONGEST_WAIT)
    local_rank = int(os.environ["LOCAL_RANK"])
    local_size = int(os.environ["LOCAL_WORLD_SIZE"])
    threads = max(1, thread_count() // local_size)
    joined = Team(distributed.get_rank(), distributed.get_world_size(), local_rank, local_size, threads)
    token, quiet, stderr.quiet = _team.set(joined), stderr.quiet, not joined.leads
    try:
        yield joined
    finally:
        _team.reset(token)
        stderr.quiet = quiet
        if ours:
            distributed.destroy_process_group()
