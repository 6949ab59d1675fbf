"""Readers that stream the rows of a table in any format, as cell text keyed by column name.

Each reader takes `map_columns`, which builds the column mapping for a header, and returns a `Table`: the mapping and an
iterator of (location, row) pairs.
"""

import zipfile
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl

from semshift.corpus.readers.columnar import read_arrow_records, read_parquet_records
from semshift.corpus.readers.columns import ColumnMapper, ColumnMapping, score_header
from semshift.corpus.readers.delimited import MAX_HEADER_SEARCH_ROWS, LocatedCellLists, read_delimited
from semshift.corpus.readers.document import FilePath, InputFile
from semshift.corpus.readers.files import check_zip_size, get_path_or_buffer, translate_read_errors
from semshift.corpus.readers.nested_records import flatten_records
from semshift.corpus.readers.records import LocatedRows, read_json_lines, read_json_values, to_cell_text
from semshift.errors import SemshiftError, require

Table = tuple[ColumnMapping, LocatedRows]


def read_delimited_table(file: InputFile, map_columns: ColumnMapper) -> Table:
    """Read a CSV, TSV or other delimited file, and record its separator in `file.detected_schema`."""
    columns, cell_lists, separator = read_delimited(file.path, file.data_settings.encoding, map_columns)
    file.detected_schema["format"] = {",": "CSV", "\t": "TSV"}.get(separator, f"CSV separated by {separator!r}")
    return _key_cells_by_column(columns, cell_lists)


def read_json_table(file: InputFile, map_columns: ColumnMapper) -> Table:
    """Read a JSON or JSON Lines file, and record which it is in `file.detected_schema`."""
    first_line, line_end, _ = file.head.lstrip().partition("\n")
    is_json_lines = first_line.startswith("{") and (first_line.rstrip().endswith("}") or not line_end)
    file.detected_schema["format"] = "JSON Lines" if is_json_lines else "JSON"
    return flatten_records(
        (read_json_lines if is_json_lines else read_json_values)(file.path, file.data_settings.encoding),
        map_columns,
        file.path,
    )


def read_parquet_table(file: InputFile, map_columns: ColumnMapper) -> Table:
    """Read a Parquet file, with nested fields flattened into columns."""
    return flatten_records(read_parquet_records(file.path), map_columns, file.path)


def read_arrow_table(file: InputFile, map_columns: ColumnMapper) -> Table:
    """Read an Arrow IPC file or stream, with nested fields flattened into columns."""
    return flatten_records(read_arrow_records(file.path), map_columns, file.path)


def read_frame_table(frame: Any, map_columns: ColumnMapper) -> Table:
    """Read a polars or pandas data frame. A named pandas index becomes a column."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        rows = frame.iter_rows()
    else:
        frame = frame.reset_index() if frame.index.name and frame.index.name not in frame else frame
        rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    cell_lists = (
        (f"the table, row {row_number}", list(map(to_cell_text, row))) for row_number, row in enumerate(rows, 1)
    )
    return _key_cells_by_column(map_columns([str(name) for name in frame.columns]), cell_lists)


def read_workbook_table(file: InputFile, map_columns: ColumnMapper) -> Table:
    """Read the sheet that `data.sheet` names, or else the only sheet with both required columns.

    If no sheet has both columns, the first nonempty sheet is read.
    """
    import fastexcel

    def read_sheet_rows(sheet_name: str) -> LocatedCellLists:
        sheet = workbook.load_sheet(sheet_name, header_row=None, skip_rows=0, dtypes="string").to_polars()
        return (
            (f"{path}, row {row_number}", list(map(to_cell_text, row)))
            for row_number, row in enumerate(sheet.iter_rows(), 1)
        )

    path = file.path
    try:
        source = get_path_or_buffer(path)
        if zipfile.is_zipfile(source):
            with translate_read_errors(path):
                check_zip_size(path, source)
        workbook = fastexcel.read_excel(source if isinstance(source, Path) else source.getvalue())
        sheet_names = [file.data_settings.sheet] if file.data_settings.sheet else workbook.sheet_names
        tables = {
            sheet_name: _split_header(iter(sheet_rows), map_columns, path)
            for sheet_name in sheet_names
            if (sheet_rows := list(read_sheet_rows(sheet_name)))
        }
    except fastexcel.FastExcelError as error:
        raise SemshiftError(f"{path} cannot be read as a workbook: {str(error).splitlines()[0]}") from None
    require(tables, f"{path} is empty.")
    usable_sheet_names = [
        sheet_name for sheet_name, (columns, _) in tables.items() if columns.required_match_count == 2
    ] or list(tables)[:1]
    require(
        len(usable_sheet_names) == 1,
        f"{path} has data in the sheets {', '.join(usable_sheet_names)}. Choose one with data.sheet=NAME.",
    )
    return _key_cells_by_column(*tables[usable_sheet_names[0]])


def _split_header(
    rows: LocatedCellLists, map_columns: ColumnMapper, path: FilePath
) -> tuple[ColumnMapping, LocatedCellLists]:
    """Split off the header: the first row with the most recognized columns. Title rows may precede it."""
    candidate_rows = list(islice((row for row in rows if any(cell.strip() for cell in row[1])), MAX_HEADER_SEARCH_ROWS))
    require(candidate_rows, f"{path} is empty.")
    candidates = [map_columns(cells) for _, cells in candidate_rows]
    header_index = max(range(len(candidate_rows)), key=lambda index: (*score_header(candidates[index]), -index))
    return candidates[header_index], chain(candidate_rows[header_index + 1 :], rows)


def _key_cells_by_column(columns: ColumnMapping, cell_lists: LocatedCellLists) -> Table:
    header, names = columns.header, columns.names
    # Concatenated tables repeat their header. Such a row becomes an empty row.
    return columns, (
        (location, {} if cells == header else dict(zip(names, cells, strict=False))) for location, cells in cell_lists
    )
