import bz2
import gzip
import lzma
import zipfile
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from hopsage.errors import HopsageError
from hopsage.tables.layout import Layout
from hopsage.tables.read import read_table

CLEAN = 'item_id,title\n007,"Café, crème"\nNA,null\n9223372036854775807,\n'
ROWS = {"item_id": ["007", "NA", "9223372036854775807"], "title": ["Café, crème", "null", None]}


def filled_rows(table):
    """Whoever reads a table skips the rows with no id, and counts them."""
    return table.filter(np.any([column.is_valid() for column in table.columns], axis=0)).to_pydict()


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return filled_rows(read_table(tmp_path / name, Layout.of(**options)))

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        *[f"item_id{sep}title\n007{sep}Café, crème\nNA{sep}null\n9223372036854775807{sep}\n" for sep in ";\t|"],
        *[CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n  \n", "\n,\n", ",\n")],
        *[CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")],
        *[title + CLEAN for title in ("Spring sale\n\n", "Spring sale,\n,\n", "# a, b, c\n# d\n", "sep=,\n")],
        ' item_id , title \n007, "Café, crème"\nNA , null\n9223372036854775807, \n',
        ',item_id,title\n0,007,"Café, crème"\n1,NA,null\n2,9223372036854775807,\n',
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, content):
    assert read(content) == ROWS


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [
        ("gz", gzip.compress),
        ("bz2", bz2.compress),
        ("xz", lzma.compress),
        ("zst", lambda data: pa.compress(data, "zstd", asbytes=True)),
    ],
)
def test_compressed_files_are_read_whole_or_not_at_all(read, suffix, compress):
    packed = compress(CLEAN.encode())
    assert read(packed, f"table.csv.{suffix}") == ROWS
    with pytest.raises(HopsageError, match=f"Cannot read .*{suffix}"):
        read(packed[:-9], f"table.csv.{suffix}")


def test_a_zip_must_hold_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("data/items.csv", CLEAN)
        archive.writestr("__MACOSX/._items.csv", "junk")
    assert read_table(tmp_path / "a.zip", Layout()).to_pydict() == ROWS
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("more.csv", CLEAN)
    with pytest.raises(HopsageError, match="holds 2 files"):
        read_table(tmp_path / "a.zip", Layout())


def test_another_encoding_can_be_named(read):
    content = "item_id,title\n1,東京物語\n"
    for encoded in (content.encode("shift_jis"), content.encode()):
        assert read(encoded, encoding="shift_jis")["title"] == ["東京物語"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\nitem_id,x\n1,a\n\n2,b,c\n3,d\n", "Line 6 should have 2 fields, but has 3"),
        ('item_id,x\n1,"a\nb"\n2', "Line 4 .* but has 1"),
        ('item_id,x\n1,a\n2,"b\n3,c\n', "Line 3 has a quote"),
        ('item_id,x\n1,"a\n2,b\n3,"c\n4,d\n', "Line 2 has a quote"),
        ('item_id,x\n1,a\n2,"cut sh', "Line 3 has a quote"),
        ("item_id,x,x\n1,a,b\n", "More than one column is named 'x'"),
        ("\n\n", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\x81\x8d\xff", "not text"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(read, content, message):
    with pytest.raises(HopsageError, match=message):
        read(content)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("rows", [[], [""], ["1,a", "2,b"]])
def test_the_table_starts_right_below_its_header(read, end, rows):
    content = end.join(["", '5" and 3" disks', "", "", "item_id,x", *rows])
    assert read(content)["x"] == [row[-1] for row in rows if row]


def test_data_is_never_taken_for_a_title(read):
    assert read("code,kind\n1,gift\n2,product\n") == {"code": ["1", "2"], "kind": ["gift", "product"]}


@pytest.mark.parametrize(
    ("content", "sep"),
    [
        ("# A graph\n# FromNodeId\tToNodeId\n1\t2\n#py\t4\n", None),
        ("% sym\n1 2\n# halfway\n  #py   4 \r\n", None),
        ("1 2\n#py\t4", "space"),
        ("1::2\n#py::4\n", "::"),
    ],
)
def test_files_with_no_header_take_the_given_names(read, content, sep):
    assert read(content, "graph.txt", sep=sep, columns="source,target") == {
        "source": ["1", "#py"],
        "target": ["2", "4"],
    }


@pytest.mark.parametrize("sep", ["::", "space"])
def test_a_file_with_its_own_header_ignores_options_meant_for_another(read, sep):
    assert read(CLEAN, sep=sep, columns="user_id,item_id,rating") == ROWS


def test_given_names_must_fit_the_file(read):
    with pytest.raises(HopsageError, match=r"3 fields, but --columns"):
        read("1,2,3\n", columns="source,target")
    with pytest.raises(HopsageError, match=r"Line 3 .* but has 1"):
        read('# c\n1::"2\n3\n', sep="::", columns="source,target")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["7", '"007"'], ["7", "007"]),
        (['"2024-01-01"', '"2024-01-02"'], ["2024-01-01", "2024-01-02"]),
        (["18446744073709551615", "1"], ["18446744073709551615", "1"]),
        (["9223372036854775807", "null"], [9223372036854775807, None]),
    ],
)
def test_ids_survive_json_lines(read, values, expected):
    content = "".join(f'{{"v": [0.5, 1], "item_id": {value}}}\n' for value in values)
    assert read(content, "table.jsonl") == {"v": [[0.5, 1]] * 2, "item_id": expected}


@pytest.mark.parametrize("start", ["", "\n "])
def test_a_json_array_of_objects_is_read(read, start):
    assert read(start + '[{"a": 1},\n {"a": 2}]', "table.json") == {"a": [1, 2]}


def test_a_cut_json_line_is_named(read):
    with pytest.raises(HopsageError, match="Line 3"):
        read('{"a": 1}\n\n{"a": ', "table.jsonl")


def test_a_workbook_is_read_from_the_sheet_with_the_table(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "dd/mm/yyyy"}) as book:
        book.add_worksheet().write("A1", "Notes")
        sheet = book.add_worksheet()
        sheet.write("B1", "Spring sale")
        sheet.write_row("B3", ["Item ID ", "price", "added"])
        sheet.write_row("B4", [123456789012345, 1.5, datetime(2024, 4, 3, 8, 26)])
        sheet.write_row("B6", ["007", 2])
    assert filled_rows(read_table(tmp_path / "a.xlsx", Layout())) == {
        "Item ID": ["123456789012345", "007"],
        "price": ["1.5", "2"],
        "added": ["2024-04-03 08:26:00", None],
    }


def test_a_stray_value_in_a_far_corner_is_refused_but_a_stray_format_is_not(tmp_path):
    for name, value in (("format.xlsx", None), ("value.xlsx", "x")):
        with xlsxwriter.Workbook(tmp_path / name) as book:
            sheet = book.add_worksheet()
            sheet.write_column("A1", ["item_id", 7])
            sheet.write("XFD1048576", value, book.add_format({"bold": True}))
    assert read_table(tmp_path / "format.xlsx", Layout()).to_pydict() == {"item_id": ["7"]}
    with pytest.raises(HopsageError, match="spans over"):
        read_table(tmp_path / "value.xlsx", Layout())


def test_a_spark_folder_is_one_table_with_its_partitions(tmp_path):
    for country, item in [("FR", 1), ("UK", 2)]:
        (tmp_path / f"country={country}").mkdir()
        pq.write_table(pa.table({"item_id": [item]}), tmp_path / f"country={country}" / "part-0.snappy.parquet")
    for name in ("_SUCCESS", ".part-0.crc", "README.md"):
        (tmp_path / name).write_text("junk")
    assert read_table(tmp_path, Layout()).to_pydict() == {"item_id": [1, 2], "country": ["FR", "UK"]}


def test_the_files_of_a_glob_must_have_the_same_columns(tmp_path):
    (tmp_path / "a.csv").write_text("item_id,x\n1,a\n")
    (tmp_path / "b.csv").write_text("X;Item ID\nb;2\n")
    assert read_table(tmp_path / "*.csv", Layout()).to_pydict() == {"item_id": ["1", "2"], "x": ["a", "b"]}
    (tmp_path / "c.csv").write_text("item_id\n3\n")
    with pytest.raises(HopsageError, match=r"c\.csv has the columns"):
        read_table(tmp_path / "*.csv", Layout())


def test_what_is_no_table_is_refused(tmp_path, read):
    with pytest.raises(HopsageError, match="There is no file"):
        read_table(tmp_path / "absent.csv", Layout())
    with pytest.raises(HopsageError, match="holds no table"):
        read_table(tmp_path, Layout())
    with pytest.raises(HopsageError, match="not ndarray"):
        read_table(np.zeros(3), Layout())
    for name in ("a.parquet", "a.xlsx", "a.zip"):
        with pytest.raises(HopsageError, match="Cannot read"):
            read(CLEAN, name)


def test_an_untidy_pandas_frame_is_read():
    frame = pd.DataFrame(
        {
            "mixed": [7.0, "A7", None],
            "kind": pd.Categorical(["a", None, "b"]),
            "vector": [np.ones(2, np.float32), np.zeros(2), None],
            3: [1.5, np.nan, 2.0],
        },
        index=pd.Index([5, 6, 7], name="item_id"),
    )
    assert read_table(frame, Layout()).to_pydict() == {
        "item_id": [5, 6, 7],
        "mixed": ["7", "A7", None],
        "kind": ["a", None, "b"],
        "vector": [[1, 1], [0, 0], None],
        "3": [1.5, None, 2],
    }


def test_polars_frames_and_records_are_read():
    assert read_table(pl.DataFrame(ROWS, schema_overrides={"title": pl.Categorical}), Layout()).to_pydict() == ROWS
    assert read_table([{"a": 1}, {"b": "x"}], Layout()).to_pydict() == {"a": [1, None], "b": [None, "x"]}
