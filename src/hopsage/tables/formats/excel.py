"""Excel workbooks. Every column comes out as text, as it would from CSV."""

import io
import re
import zipfile
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc
lazy import fastexcel

from hopsage.errors import HopsageError
from hopsage.tables.formats.content import refuse_bomb
from hopsage.tables.header import TOP_ROWS, find_header, given_names
from hopsage.tables.layout import Layout

MOST_CELLS = 100_000_000

_STATED = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*>')


def read_excel(data: bytes, layout: Layout) -> pa.Table:
    """Reads the one sheet whose header names a column of ids, or else the first sheet."""
    sheets = _sheets(data)
    if not sheets:
        raise HopsageError("It is empty.")
    headers = {name: find_header(_top_rows(cells), layout) for name, cells in sheets.items()}
    found = {name: at for name, at in headers.items() if at is not None}
    if len(found) > 1:
        raise HopsageError(f"It has a table on each of the sheets {', '.join(found)}. Save each as a file of its own.")
    cells = sheets[next(iter(found or sheets))]
    if not found and layout.columns:
        return cells.rename_columns(given_names(cells.num_columns, layout.columns))
    at = next(iter(found.values()), 0)
    return cells.slice(at + 1).rename_columns(_top_rows(cells)[at])


def _sheets(data: bytes) -> dict[str, pa.Table]:
    if zipfile.is_zipfile(packed := io.BytesIO(data)):
        _refuse_huge(zipfile.ZipFile(packed), len(data))
    try:
        book = fastexcel.read_excel(data)
        sheets = {name: book.load_sheet_eager(name, header_row=None, dtypes="string") for name in book.sheet_names}
    except fastexcel.FastExcelError as error:
        raise HopsageError(f"It is damaged, or not an Excel workbook: {str(error).splitlines()[0]}") from None
    return {
        name: pa.table([pc.utf8_trim_whitespace(column) for column in cells.columns], cells.column_names)
        for name, cells in sheets.items()
        if len(cells)
    }


def _refuse_huge(book: zipfile.ZipFile, size: int) -> None:
    """The reader makes room for every cell up to the last row and column, and ends the process if it cannot."""
    refuse_bomb(size, sum(part.file_size for part in book.infolist()))
    for name in (name for name in book.namelist() if name.startswith("xl/worksheets/")):
        with book.open(name) as sheet:
            top = sheet.read(4096)
            # The stated size counts cells that only have a format, so a large one is just a reason to look.
            if _span(_STATED.findall(top)) > MOST_CELLS and _span(_FILLED.findall(top + sheet.read())) > MOST_CELLS:
                raise HopsageError(
                    f"A sheet spans over {MOST_CELLS:,} cells. Clear stray values far from the table, or use CSV."
                )


def _span(cells: list[tuple[bytes, bytes]]) -> int:
    """From A1 to the furthest column and row."""
    columns = (reduce(lambda n, letter: 26 * n + letter - 64, name, 0) for name in {name for name, _ in cells})
    return max(columns, default=0) * max((int(row) for _, row in cells), default=0)


def _top_rows(cells: pa.Table) -> list[list[str]]:
    return [[cell or "" for cell in row.values()] for row in cells.slice(0, TOP_ROWS).to_pylist()]
