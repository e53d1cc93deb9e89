"""Each kind of Spark job. It runs a task on Arrow batches, and stores a named table of partitioned Parquet.

Since every table is stored, a lost executor costs only its share of the job that it was in.
"""

import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import col

from hopsage.cluster.records import BLOCKS, VECTORS

type RowTask = Callable[[int, int], Iterator[pa.RecordBatch]]

_CHUNKS_PER_TASK = 4


@dataclass(frozen=True)
class Flow:
    spark: SparkSession
    folder: Path
    count: int
    """Of the nodes' rows."""
    size: int
    """The rows in a chunk."""

    def encoded(self, name: str, task: RowTask) -> str:
        return self._stored(name, self._over_rows(task, VECTORS))

    def sampled(self, name: str, task: RowTask) -> tuple[str, str | None]:
        """The blocks, and the pieces of hubs if there are any."""
        self._stored(name, self._over_rows(task, f"piece boolean, {BLOCKS}"), "piece")
        blocks, pieces = f"{name}/piece=false", f"{name}/piece=true"
        return blocks, pieces if (self.folder / pieces).is_dir() else None

    def mapped(self, name: str, task: Callable[[pa.RecordBatch], pa.RecordBatch], vectors: str) -> str:
        return self._stored(name, self._read(vectors).mapInArrow(lambda batches: map(task, batches), VECTORS))

    def joined(
        self,
        name: str,
        task: Callable[[pa.Table, pa.Table], pa.RecordBatch],
        blocks: str,
        messages: list[str],
        own: str | None,
    ) -> str:
        """The task gets a block, and the messages of its sources followed by its rows of `own`, each with its place.

        A message goes once to each block that reads it, so a hub's is not copied for each of its edges.
        """
        tables, wanted = [self._read(table) for table in messages], "sources"
        if own is not None:  # under the complements of their rows, so that one join fetches both
            tables.append(self._read(own).selectExpr("~row as row", "vector"))
            wanted = "concat(sources, transform(rows, row -> ~row))"
        orders = self._read(blocks, BLOCKS).selectExpr("block", f"posexplode({wanted}) as (place, row)")
        # The hint rules out a broadcast, which would bring a whole table to the driver.
        offers = self._by(reduce(lambda some, more: some.union(more), tables), "row").hint("merge")
        delivered = self._by(self._by(orders, "row").join(offers, "row").drop("row"), "block")
        groups = self._by(self._read(blocks, BLOCKS), "block").groupBy("block").cogroup(delivered.groupBy("block"))
        return self._stored(name, groups.applyInArrow(lambda block, rows: pa.table(task(block, rows)), VECTORS))

    def exported(self, task: Callable[[pa.Table], str], vectors: str) -> list[str]:
        """The task gets a chunk of rows, and names the file that it has written."""
        self._announce("export")
        chunks = self._by(self._read(vectors).withColumn("chunk", col("row") - col("row") % self.size), "chunk")
        names = chunks.groupBy("chunk").applyInArrow(lambda rows: pa.table({"name": [task(rows)]}), "name string")
        return sorted(row.name for row in names.collect())

    def drop(self, names: Iterable[str]) -> None:
        for name in names:
            shutil.rmtree(self.folder / name, ignore_errors=True)

    @property
    def _partitions(self) -> int:
        return max(self.spark.sparkContext.defaultParallelism, self.count // (self.size * _CHUNKS_PER_TASK))

    def _by(self, table: DataFrame, key: str) -> DataFrame:
        return table.repartition(self._partitions, key)

    def _over_rows(self, task: RowTask, schema: str) -> DataFrame:
        count, size = self.count, self.size  # a session cannot be sent to a task

        def chunks(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                for start in batch["id"].to_pylist():
                    yield from task(start, min(start + size, count))

        return self.spark.range(0, count, size, self._partitions).mapInArrow(chunks, schema)

    def _stored(self, name: str, table: DataFrame, *by: str) -> str:
        self._announce(name)
        writer = table.write.option("parquet.enable.dictionary", False)  # no two vectors are the same
        writer.parquet(f"file://{self.folder / name}", partitionBy=list(by), compression="none")
        return name

    def _read(self, name: str, schema: str = VECTORS) -> DataFrame:
        reader = self.spark.read.schema(schema).option("__globPaths__", False)  # or [1] in a path would be a pattern
        return reader.parquet(f"file://{self.folder / name}")

    def _announce(self, name: str) -> None:
        self.spark.sparkContext.setJobDescription(f"hopsage: {name}")
