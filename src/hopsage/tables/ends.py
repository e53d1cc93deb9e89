"""The two ids in each row of a table of edges, numbered while it is read, so that their text is never all held."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa

from hopsage.kernels.threads import spread
from hopsage.tables.cells import GLANCE
from hopsage.tables.events import checked_events
from hopsage.tables.groups import joint_ids
from hopsage.tables.id_text import checked_ids
from hopsage.tables.numbering import Coded, Numbering
from hopsage.tables.pieces import after_rows
from hopsage.tables.read import Table, blaming


def ends_of(table: pa.Table, roles: dict[str, str]) -> list[pa.ChunkedArray]:
    """The ids in the columns of the first two roles."""
    ends = [checked_ids(table, name) for name in list(roles.values())[:2]]
    return [joint_ids(checked_ids(table, roles["graph"]), ids) for ids in ends] if "graph" in roles else ends


class Ends:
    def __init__(self, roles: dict[str, str], source: Table, content: str) -> None:
        self._roles = roles
        self._blaming = partial(blaming, source, content)
        self._numberings = [Numbering(), Numbering()]
        self.bottom = pa.table({})
        """The last rows as they were read, where a row of totals would be."""

    def taken_from(self, batch: pa.Table | None, rest: Iterator[pa.Table]) -> Iterator[pa.Table]:
        """The batches without their ids. Each end has a thread, and a third reads on meanwhile."""
        rows = 0
        while batch is not None:
            with self._blaming(), after_rows(rows):
                ends, others = ends_of(batch, self._roles), self._without_ids(batch)
            short = len(batch) < GLANCE and self.bottom.schema.equals(batch.schema)
            self.bottom = pa.concat_tables([self.bottom[-GLANCE:], batch]) if short else batch
            rows += len(batch)
            jobs = [partial(numbering.add, ids) for numbering, ids in zip(self._numberings, ends, strict=True)]
            batch, *_ = _side_by_side(partial(next, rest, None), *jobs)
            yield others

    def coded(self) -> list[Coded]:
        """Call it once, after the last batch."""
        return _side_by_side(*(numbering.coded for numbering in self._numberings))

    def _without_ids(self, batch: pa.Table) -> pa.Table:
        """With nulls in place of the ids, and with events under their plain names."""
        columns = dict(zip(batch.column_names, batch.columns, strict=True))
        needed = [self._roles.get("time"), self._roles.get("weight")]
        columns |= {name: pa.nulls(len(batch)) for name in self._roles.values() if name not in needed}
        if name := self._roles.get("event"):
            columns[name] = checked_events(batch[name], name)
        return pa.table(columns, metadata=batch.schema.metadata)


def _side_by_side(*jobs: Callable[[], Any]) -> list[Any]:
    results: list[Any] = [None] * len(jobs)

    def run(job: int, _: int) -> None:
        results[job] = jobs[job]()

    spread(run, len(jobs), tile=1)
    return results
