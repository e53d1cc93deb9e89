"""Excel workbooks. Every column comes out as text, as it would from CSV."""

import io
import zipfile

import pyarrow as pa
import pyarrow.compute as pc

from hopsage.errors import HopsageError
from hopsage.tables.formats.content import refuse_bomb
from hopsage.tables.header import TOP_ROWS, find_header, given_names
from hopsage.tables.layout import Layout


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
    import fastexcel

    if zipfile.is_zipfile(packed := io.BytesIO(data)):
        refuse_bomb(len(data), sum(part.file_size for part in zipfile.ZipFile(packed).infolist()))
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


def _top_rows(cells: pa.Table) -> list[list[str]]:
    return [[cell or "" for cell in row.values()] for row in cells.slice(0, TOP_ROWS).to_pylist()]
