"""From a CSV file with text ids to a graph: in memory from Python, and in a folder from the command line."""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import ingest
from groups.bench import HOPSAGE, row, run
from groups.inputs import ROWS
from sides.timing import typical

PEER = "pandas and SciPy"


def prepare(bench, command, file):
    with TemporaryDirectory(dir=bench.work) as scratch:
        run(*command, file, "-o", Path(scratch) / "graph")


def ingestion(bench):
    tiny, commands = (
        ingest.generated(bench.work, 10_000),
        [(*HOPSAGE, "prepare"), (sys.executable, "-m", "sides.matrix")],
    )
    for size in bench.sizes:
        file, rows = ingest.generated(bench.work, ROWS[size]), f"{ROWS[size]:,} rows"
        ours, theirs = ingest.compared(tiny, file, repeats=1)
        row("ingest, s", "Python", rows, ours.wall, theirs.wall, PEER)
        row("ingest, peak GiB", "Python", rows, ours.memory, theirs.memory, PEER)
        calls = [[partial(prepare, bench, command, path) for path in (file, tiny)] for command in commands]
        row("ingest and save, s", "command line", rows, *(typical(*pair) for pair in calls), PEER)
