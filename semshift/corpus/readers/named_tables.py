"""Reads a small table with known column names, as a spreadsheet saves it."""

from collections.abc import Sequence
from pathlib import Path

from semshift.corpus.readers.columns import ColumnMapping
from semshift.corpus.readers.discovery import get_format_suffix
from semshift.corpus.readers.document import InputFile
from semshift.corpus.readers.tables import read_delimited_table, read_workbook_table
from semshift.corpus.readers.target_spans import find_first_column, resolve_required_columns, skip_empty_rows
from semshift.corpus.settings import DataSettings
from semshift.errors import require


def read_named_table(
    path: Path, required_names: tuple[str, str], optional_names: Sequence[str] = ()
) -> list[tuple[str, dict[str, str]]]:
    """Read a CSV file or workbook, whose header may follow title rows.

    Args:
        path: The file.
        required_names: The two columns that identify the header.
        optional_names: Further columns, whose cells are empty if the table lacks them.

    Returns:
        The location and the stripped cells, by name, of each nonempty row.
    """
    require(path.is_file(), f"{path}: no such file.")
    settings = DataSettings(text_column=required_names[0], date_column=required_names[1])
    read_table = read_workbook_table if get_format_suffix(path) in (".xlsx", ".xls", ".ods") else read_delimited_table
    mapping, rows = read_table(InputFile(str(path), path, settings), lambda row: ColumnMapping(row, settings, "text"))
    columns = resolve_required_columns(mapping, path, **{name: name for name in required_names})
    columns |= {name: find_first_column(mapping, name) or "" for name in optional_names}
    return [
        (location, {name: row.get(column, "").strip() for name, column in columns.items()})
        for location, row in skip_empty_rows(rows)
    ]
