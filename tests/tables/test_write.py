import csv
import io
import json
import resource
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hopsage.errors import HopsageError
from hopsage.tables.layout import Layout
from hopsage.tables.read import read_table
from hopsage.tables.write import check_output, write_csv, write_table

FORMATS = ["parquet", "csv", "tsv", "jsonl"]


def as_csv(**columns):
    stream = io.BytesIO()
    write_csv([pa.table(columns)], stream)
    return stream.getvalue().decode()


def test_csv_is_quoted_only_where_needed():
    text = as_csv(item_id=["a", "b,c", None], score=pa.array([0.1, -2, None], pa.float32()), rank=[1, 2, 3])
    assert text == 'item_id,score,rank\na,0.1,1\n"b,c",-2,2\n,,3\n'


def test_text_cannot_become_a_formula():
    rows = list(csv.reader(io.StringIO(as_csv(title=["=1+1", "+a", "-a", "@a", "-7", "a-b"]))))
    assert [cell for (cell,) in rows[1:]] == ["'=1+1", "'+a", "'-a", "'@a", "-7", "a-b"]


@pytest.mark.parametrize("suffix", FORMATS)
@given(ids=st.lists(st.text("07a'\"=-@,;|#\\\n\t é", min_size=1).map(str.strip).filter(bool), min_size=1))
def test_ids_come_back_unchanged(tmp_path_factory, suffix, ids):
    path = tmp_path_factory.getbasetemp() / f"ids.{suffix}"
    write_table([pa.table({"item_id": ids, "other_id": ids})], path)
    assert read_table(path, Layout()).to_pydict() == {"item_id": ids, "other_id": ids}


@pytest.mark.parametrize("suffix", FORMATS)
def test_vectors_come_back_bit_for_bit(tmp_path, suffix):
    vectors = np.random.default_rng(0).normal(size=(5, 3)).astype(np.float32)
    table = pa.table({"item_id": range(5), "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), 3)})
    write_table([table[:0], table[:2], table[2:]], tmp_path / f"out.{suffix}")
    cells = read_table(tmp_path / f"out.{suffix}", Layout())["vector"].to_pylist()
    read = [json.loads(cell) if isinstance(cell, str) else cell for cell in cells]
    np.testing.assert_array_equal(np.float32(read), vectors)


def test_json_lines_are_valid_for_any_column(tmp_path):
    table = pa.table({"x": [float("nan"), 1.5], "tags": [None, ["a", 'b"']], "ok": [True, None]})
    write_table([table.append_column("source", pa.array(["a", "a"]).dictionary_encode())], tmp_path / "a.jsonl")
    assert [json.loads(line) for line in (tmp_path / "a.jsonl").read_text().splitlines()] == [
        {"x": None, "tags": None, "ok": True, "source": "a"},
        {"x": 1.5, "tags": ["a", 'b"'], "ok": None, "source": "a"},
    ]


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, suffix):
    def tables():
        yield pa.table({"a": [1]})
        raise OSError(28, "No space left on device")

    path = tmp_path / f"out.{suffix}"
    path.write_text("old")
    with pytest.raises(HopsageError, match="No space left"):
        write_table(tables(), path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_an_output_has_the_mode_of_any_new_file(tmp_path):
    write_table([pa.table({"a": [1]})], tmp_path / "out.csv")
    (tmp_path / "plain").touch()
    assert (tmp_path / "out.csv").stat().st_mode == (tmp_path / "plain").stat().st_mode


@pytest.mark.parametrize(("name", "message"), [("out.txt", r"\.parquet, \.csv"), ("absent/out.csv", "no folder")])
def test_a_bad_output_is_refused_up_front(tmp_path, name, message):
    with pytest.raises(HopsageError, match=message):
        check_output(tmp_path / name)


@pytest.mark.parametrize("text", [" =1+1", "\n=1+1", "\N{FULLWIDTH EQUALS SIGN}1+1"])
def test_a_disguised_formula_is_guarded_too(tmp_path, text):
    write_table([pa.table({"item_id": [text]})], tmp_path / "out.csv")
    assert list(csv.reader(io.StringIO(as_csv(title=[text]))))[1] == [f"'{text}"]
    assert read_table(tmp_path / "out.csv", Layout())["item_id"].to_pylist() == [text]


def test_a_replaced_output_stays_private_and_linked(tmp_path):
    (tmp_path / "real.csv").touch(0o600)
    (tmp_path / "link.csv").symlink_to("real.csv")
    write_table([pa.table({"a": [1]})], tmp_path / "link.csv")
    assert ((tmp_path / "real.csv").read_text(), (tmp_path / "real.csv").stat().st_mode & 0o777) == ("a\n1\n", 0o600)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_disk_that_fills_at_any_byte_leaves_the_old_file(tmp_path, suffix):
    path, tables = tmp_path / f"out.{suffix}", [pa.table({"a": np.arange(3000)})] * 3
    write_table(tables, path)
    size, limits = path.stat().st_size, resource.getrlimit(resource.RLIMIT_FSIZE)
    path.write_text("old")
    for room in np.linspace(0, size - 1, 12).astype(int).tolist():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(HopsageError, match="Cannot write"):
                write_table(tables, path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


KILLED_AT_EACH_LINE = """
import itertools, os, pathlib, signal, sys
import pyarrow as pa, pyarrow.parquet
from hopsage.tables import write

def trace(frame, *_):
    if frame.f_code.co_filename == write.__file__:
        if next(lines) == last:
            os.kill(os.getpid(), signal.SIGKILL)
        return trace

path, tables = pathlib.Path(sys.argv[1]), [pa.table({"a": range(5000)})] * 2
write.write_table(tables, path)
states, lines = {b"old": "old", path.read_bytes(): "new"}, itertools.count()
for last in itertools.count():
    path.write_bytes(b"old")
    if not os.fork():
        sys.settrace(trace)
        write.write_table(tables, path)
        os._exit(0)
    killed = os.WIFSIGNALED(os.wait()[1])
    print(states[path.read_bytes()], flush=True)
    if not killed:
        break
"""


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_kill_at_any_line_leaves_the_old_file_or_the_new_one(tmp_path, suffix):
    command = [sys.executable, "-c", KILLED_AT_EACH_LINE, tmp_path / f"out.{suffix}"]
    states = subprocess.run(command, capture_output=True, check=True, text=True, timeout=120).stdout.split()
    assert states == sorted(states, reverse=True) and states.count("old") > 20 and states.count("new") > 1
