"""With tiny blocks and pieces, every boundary that a large file has is met in a small one."""

import csv
import gzip
import io
import mmap
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hopsage import spill
from hopsage.errors import HopsageError
from hopsage.tables import pieces
from hopsage.tables.edges import read_edges, read_interactions
from hopsage.tables.formats import content, parquet, records
from hopsage.tables.ids import Ids
from hopsage.tables.layout import Layout
from hopsage.tables.nodes import read_nodes
from hopsage.tables.numbering import Numbering
from hopsage.tables.read import read_batches, read_table


@pytest.fixture(autouse=True, scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(content, "BLOCK", 64)
        patch.setattr(pieces, "ROWS", 7)
        patch.setattr(parquet, "ROWS", 7)
        patch.setattr(spill, "THRESHOLD", 200)
        patch.setenv("HOPSAGE_SCRATCH", str(made := tmp_path_factory.mktemp("streaming")))
        yield made


def log(folder, *last_lines, header="user_id,item_id,x", usual="1"):
    lines = [header, *(f"u{row % 9},{row % 5},{usual}" for row in range(60)), *last_lines]
    (folder / "log.csv").write_text("\n".join(lines))
    return folder / "log.csv"


cells = st.text('ab é",\n\r', max_size=30).map(lambda text: f"<{text}>")


@given(
    rows=st.lists(st.tuples(cells, cells), max_size=20),
    end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_blocks_may_end_anywhere(folder, rows, end, encoding):
    text = io.StringIO()
    csv.writer(text, lineterminator=end, quoting=csv.QUOTE_ALL).writerows([("id", "x"), *rows])
    (folder / "any.csv").write_bytes(text.getvalue().encode(encoding))
    assert [tuple(row.values()) for row in read_table(folder / "any.csv", Layout()).to_pylist()] == rows


@given(st.lists(st.lists(st.none() | st.text("ab\0", max_size=20) | st.integers(0, 30).map(str), max_size=40)))
def test_ids_are_numbered_by_first_appearance(batches):
    numbering, places = Numbering(), {}
    for batch in batches:
        column = pa.chunked_array([batch], pa.string())
        numbering.add(column.cast(pa.int64()) if all(cell is None or cell.isdigit() for cell in batch) else column)
    expected = [-1 if id is None else places.setdefault(id, len(places)) for batch in batches for id in batch]
    coded = numbering.coded()
    assert (list(map(str, coded.distinct.to_pylist())), coded.codes.tolist()) == (list(places), expected)


@given(st.lists(st.integers(0, 4)))
def test_any_dictionary_column_gives_what_its_values_give(codes):
    column = pa.DictionaryArray.from_arrays(
        pa.array(codes, pa.int32()), pa.array([*"7a", "7.0", *"b7"], "large_string")
    )
    (ids, (rows,)), (plain, (expected,)) = Ids.of(column), Ids.of(column.dictionary_decode())
    assert (ids.values, rows.tolist()) == (plain.values, expected.tolist())
    known = Ids.of(["b", "z"])[0]
    (ids, rows), (plain, expected) = known.extended(column), known.extended(column.dictionary_decode())
    assert (ids.values, rows.tolist()) == (plain.values, expected.tolist())
    assert known.find(column).tolist() == known.find(column.dictionary_decode()).tolist()


def test_a_folder_streams_into_files_that_are_not_in_memory(tmp_path):
    users = [None if row == 3 else f"u{row % 11}" for row in range(200)]
    pq.write_table(pa.table({"user": users[:100], "item": range(100), "time": range(100)}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"Time": range(100, 200), "item": ["x"] * 100, "user": users[100:]}), tmp_path / "b.pq")
    assert max(map(len, read_batches(tmp_path, Layout(), lambda _: True))) == 7
    edges = read_interactions(tmp_path, Layout())
    assert (edges.source.to_pylist(), edges.skipped) == (users[:3] + users[4:], {"no user id": 1})
    assert edges.target.to_pylist() == [str(row) for row in range(100) if row != 3] + ["x"] * 100
    assert edges.time.tolist() == [row * 10**6 for row in range(200) if row != 3]
    assert isinstance(edges.time.base, mmap.mmap) and isinstance(Ids.of(edges.source)[1][0].base, mmap.mmap)


def test_the_columns_of_a_large_table_keep_to_their_rows(tmp_path):
    rows = [{"id": row % 40, "source": row or None, "target": 1, "vector": [row % 40, 0.5]} for row in range(50)]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet")
    assert read_edges(tmp_path, Layout()).columns["vector"].to_pylist() == [row["vector"] for row in rows[1:]]
    pq.write_table(pa.Table.from_pylist(rows).drop_columns("source"), tmp_path / "a.parquet")
    assert read_nodes(tmp_path, Layout(), "item").columns["vector"].to_pylist() == [row["vector"] for row in rows[:40]]


def test_the_last_row_can_settle_what_the_first_ones_mean(folder):
    path = log(folder, "u1,1,13/01/1970", header="user,item,time", usual="02/01/1970")
    assert read_interactions(path, Layout()).time[0] == 86_400 * 10**6
    path = log(folder, 'u1,1,"1,5"', header="user,item,weight", usual="1.250")
    assert read_interactions(path, Layout()).weight[0] == 1250
    path = log(folder, "u1,1,1713860760000", header="user,item,time")
    assert read_interactions(path, Layout()).time[0] == 1000


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("u1,1", "Line 62 should have 3"),
        ('u1,"1,1', "Line 62 has a quote"),
        ("u1,1.23457E+18,1", "'item_id', row 61: .* rounded"),
        ("u1,1,much", "'x', row 61: 'much'"),
    ],
)
def test_an_error_far_down_names_its_place(folder, line, message):
    with pytest.raises(HopsageError, match=message):
        read_interactions(log(folder, line, *["u1,1,1"] * 30), Layout(weight_col="x"))


def test_accents_far_down_decide_the_encoding(folder):
    path = log(folder, "café,1,1")
    path.write_bytes(path.read_text().encode("cp1252"))
    assert read_interactions(path, Layout()).source[-1].as_py() == "café"
    path.write_bytes("user,item\nné,1\n".encode() + b"a,1\n" * 50 + "né,1\n".encode("cp1252"))
    with pytest.raises(HopsageError, match="utf-8 throughout"):
        read_table(path, Layout())


def test_a_line_past_the_limit_is_refused(folder, monkeypatch):
    monkeypatch.setattr(records, "LONGEST", 200)
    with pytest.raises(HopsageError, match="a line of over"):
        read_table(log(folder, "u1,1," + "x" * 400), Layout())


@pytest.mark.parametrize("name", ["a.csv.gz", "a.jsonl.gz", "a.zip", "a.xlsx"])
def test_a_file_that_unpacks_beyond_reason_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(content, "BLOCK", 1 << 20)
    monkeypatch.setattr(content, "ANY_GROWTH_UP_TO", 1 << 21)
    data = b"user,item\n" + b"1,1\n" * 2**20
    if name.endswith("gz"):
        (tmp_path / name).write_bytes(gzip.compress(data))
    else:
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.csv", data)
    with pytest.raises(HopsageError, match="500 times its size"):
        next(read_batches(tmp_path / name, Layout(), lambda _: True))


LONG_TEXTS = pa.array(["a", *["long" * 25_000] * 30])


@pytest.mark.parametrize("cells", [pa.repeat(7, 10**6), LONG_TEXTS, LONG_TEXTS.dictionary_encode()])
def test_parquet_that_unpacks_beyond_reason_is_refused(tmp_path, monkeypatch, cells):
    monkeypatch.setattr(content, "ANY_GROWTH_UP_TO", 1 << 10)
    monkeypatch.setattr(content, "MOST_GROWTH", 20)
    pq.write_table(pa.table({"id": cells}), tmp_path / "a.parquet", compression="zstd")
    with pytest.raises(HopsageError, match="200 times its size"):
        read_table(tmp_path / "a.parquet", Layout())


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.binary()])
def test_a_long_text_that_repeats_makes_batches_of_parquet_shorter(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(parquet, "BLOCK", 1 << 20)
    monkeypatch.setattr(parquet, "LARGEST_BATCH", 2500)
    table = pa.table({"id": pa.array([None, "a", *["x" * 1000] * 30], kind)})
    pq.write_table(table, tmp_path / "a.parquet")
    batches = list(read_batches(tmp_path / "a.parquet", Layout(), lambda _: True))
    assert max(map(len, batches)) == 3 and pa.concat_tables(batches).equals(table)


LONG = "long" * 25_000


@pytest.mark.parametrize(
    "cells",
    [
        pa.array([[], None, *[[LONG, None]] * 30]),
        pa.array([[LONG] * 30]),
        pa.array([[LONG]] * 30, pa.list_(pa.large_string(), 1)),
        pa.array([None, *[{"count": 1, "tags": [LONG]}] * 30]),
        pa.array([[("key", LONG)]] * 30, pa.map_(pa.string(), pa.string())),
    ],
    ids=["lists", "one list", "fixed lists", "structs", "maps"],
)
def test_text_that_repeats_within_lists_is_measured_before_it_is_unpacked(tmp_path, monkeypatch, cells):
    monkeypatch.setattr(parquet, "LARGEST_BATCH", 2 * len(LONG))
    pq.write_table(pa.table({"tags": cells}), tmp_path / "a.parquet", compression="zstd")
    batches = list(read_batches(tmp_path / "a.parquet", Layout(), lambda _: True))
    assert max(map(len, batches)) <= 3 and pa.concat_tables(batches)["tags"].to_pylist() == cells.to_pylist()

    monkeypatch.setattr(content, "ANY_GROWTH_UP_TO", 2 * len(LONG))
    monkeypatch.setattr(content, "MOST_GROWTH", 20)
    monkeypatch.setattr(parquet, "decoded", lambda _: pytest.fail("A batch was unpacked."))
    with pytest.raises(HopsageError, match="200 times its size"):
        read_table(tmp_path / "a.parquet", Layout())


def test_many_ids_outgrow_their_table(monkeypatch):
    monkeypatch.setattr(pieces, "ROWS", 5000)
    numbers = np.random.default_rng(0).integers(0, 2**62, 20_000).repeat(2)
    for column in (numbers, np.char.add("id-", numbers.astype(str))):
        ids, (rows,) = Ids.of(np.tile(column, 2))
        assert np.array_equal(rows, np.tile(np.arange(20_000).repeat(2), 2))
        assert np.array_equal(ids.find(column), rows[:40_000])
