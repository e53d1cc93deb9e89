"""The driver: it checks the model once, starts the jobs, and publishes what they wrote."""

import secrets
import shutil
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from hopsage.arrays import Ints
from hopsage.cluster.job import Job
from hopsage.errors import HopsageError
from hopsage.models.stored.loading import load
from hopsage.models.stored.trained import Trained
from hopsage.ranking.late import lenders_of
from hopsage.settings import Settings, whole_number
from hopsage.storage import files, folder
from hopsage.tables.write import check_output, check_writable, write_table
lazy from hopsage.cluster.mapreduce import run

_CHUNK = 1 << 22


def embed_on_spark(
    model: str | PathLike[str],
    output: str | PathLike[str],
    spark: Any,
    *,
    node_type: str | None = None,
    block_size: int | None = None,
) -> None:
    """Compute a saved model's vectors on Spark. `spark` is a master's address or a SparkSession.

    `output` is a file, or with no extension a new folder of Parquet files. It appears whole or not at all. Executors
    must find the model, and the folder that `output` is in, at the same paths. `block_size` is about the most vectors
    that a task holds at once.
    """
    if not isinstance(output, str | PathLike):
        raise HopsageError(f"The output's path must be text or a Path, not {output!r}.")
    check_destination(output := Path(output).expanduser())
    with computed(model, spark, output, node_type, block_size) as (parts, _):
        publish(parts, output)


def check_destination(output: Path) -> None:
    if output.suffix:
        check_output(output)
    elif not output.exists():
        check_writable(output)
    elif not output.is_dir() or any(output.iterdir()):
        raise HopsageError(f"Cannot write {output}: something is there already. Name a new or empty folder.")


@contextmanager
def computed(
    path: str | PathLike[str], spark: Any, output: Path | None, node_type: str | None, block_size: int | None = None
) -> Generator[tuple[list[Path], Trained]]:
    """Files of vectors in row order, in a scratch folder beside `output` that goes when the block ends."""
    from hopsage.cluster.session import session  # at once, since it says what to install

    size = None if block_size is None else whole_number("block_size", block_size)
    trained = (model := load(path)).trained
    _check_sampler(trained.settings)
    types, lineage = _types_of(model, node_type), trained.lineage
    with _scratch(output.resolve().parent if output else Path.cwd()) as scratch, session(spark) as running:
        if folder.has_log(path):  # what a server was told is not yet in any file that tasks could map
            model.save(path := scratch / "model")
        source = Path(path).expanduser().resolve() / f"version-{model.version:06d}"
        job = Job(scratch, source, lineage.space, lineage.version, types, size, _lenders(trained))
        yield [scratch / name for name in run(running, job)], trained


def tables_in(parts: list[Path]) -> Iterator[pa.Table]:
    return (ParquetFile(part).read() for part in parts)


def publish(parts: list[Path], output: Path) -> None:
    if output.suffix:
        write_table(tables_in(parts), output)
        return
    whole = parts[0].with_name("whole")  # without what a killed task left half written
    try:
        whole.mkdir()
        for part in parts:
            part.rename(whole / part.name)
        files.sync_folder(whole)
        whole.rename(output.resolve())
    except OSError as error:
        raise HopsageError(f"Cannot write {output}: {error.strerror or error}.") from None


@contextmanager
def _scratch(place: Path) -> Generator[Path]:
    scratch = place / f".hopsage-{secrets.token_hex(8)}"
    try:
        scratch.mkdir()  # not by tempfile, whose folders only this user could enter
    except OSError as error:
        raise HopsageError(f"Cannot make a scratch folder in {place}: {error.strerror or error}.") from None
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _check_sampler(settings: Settings) -> None:
    if settings.sampler == "custom":
        raise HopsageError("This model was trained with your own sampler, which its folder lacks. Export it locally.")
    if settings.sampler == "walk" and settings.walk_steps == "similar":
        raise HopsageError(
            "With walk_steps='similar', a walk needs every node's features, which no task holds. Export this model "
            "locally, or train it with walk_steps='weighted'."
        )


def _types_of(model: Any, node_type: str | None) -> tuple[str, ...]:
    if model.kind == "recommender":
        if node_type is not None:
            raise HopsageError("A recommender's vectors on Spark are its items'. Leave out the node type.")
        return ("item",)
    if node_type is None and model.kind != "classifier":
        return tuple(model.graph.nodes)
    return (model.asked_of(model.graph, node_type).name,)


def _lenders(trained: Trained) -> Ints:
    """The best of each chunk go on to the next, so that no array has an entry for every item."""
    rows, count = np.empty(0, np.int64), len(trained.graph.subjects) if trained.settings.form == "late" else 0
    for start in range(0, count, _CHUNK):
        rows = np.r_[rows, start : min(start + _CHUNK, count)]
        rows = rows[lenders_of(trained.graph.adjacency.degrees(rows), count)]
    return rows
