"""Conversion of table rows to documents."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from semshift.corpus.readers.cleaning import is_placeholder
from semshift.corpus.readers.columns import find_column_name, normalize_cell, rank_column_names
from semshift.corpus.readers.dates import MISSING_VALUES
from semshift.corpus.readers.document import Document
from semshift.corpus.readers.document_ids import has_document_ids
from semshift.corpus.readers.field_selection import select_date_column, select_text_column
from semshift.corpus.readers.tables import Table
from semshift.corpus.readers.unix_timestamps import convert_timestamp_to_date, detect_timestamp_unit
from semshift.errors import require

LocatedDocuments = Iterator[tuple[str, Document]]  # (location for error messages, document)
ROW_SAMPLE_SIZE = 100
_NON_PROSE_PATTERN = re.compile(r"""\s*\[?\s*\{\s*["'].*[}\]]\s*|\s*-?\d[\d.,]*\s*""", re.DOTALL)
# The columns that replace an empty text or date.
_ALTERNATIVE_NAMES = {
    "text": "text|full_text|selftext|content|body|message",
    "date": "date|year|created_at|created_utc|timestamp|published|published_at|pub_date",
}


def select_columns(table: Table, source: object, word_counts: Counter[str]) -> Table:
    """Choose the text and date columns that no option names, from the values of the first rows.

    Args:
        table: The column mapping, which is updated in place, and the rows.
        source: The table's name in error messages.
        word_counts: Updated in place with the sampled words in each unread column, and under "" those that are read.
    """
    columns, rows = table
    located_sample = list(islice(rows, ROW_SAMPLE_SIZE))
    sample_rows, data_settings = [row for _, row in located_sample] or [{}], columns.data_settings
    has_texts = columns.content_role == "text"
    if has_texts and not data_settings.text_column:
        columns.content_column, column_counts = select_text_column(columns.names, sample_rows)
        word_counts[""] += column_counts.pop(columns.content_column or "", 0)
        word_counts.update({name: column_counts[name] for name in _find_siblings(columns.content_column, sample_rows)})
    if not (data_settings.has_date_source or (has_texts and data_settings.dates)):
        has_days = all(len(row.get(columns.date_column or "", "")) <= 2 for row in sample_rows)
        if has_days and normalize_cell(columns.date_column) == "date" and columns.resolve_column("", "month"):
            columns.date_column = columns.resolve_column("", "year")
        # The dates beside another nested text, such as a reply, are that text's.
        prefixes = {name[: name.rfind(".") + 1] for name in rank_column_names(tuple(columns.names), "text")}
        other_prefixes = tuple(prefix for prefix in prefixes if not (columns.content_column or "").startswith(prefix))
        names = [name for name in columns.names if name.startswith(columns.record_prefix)]
        names = [name for name in names if not name.startswith(other_prefixes)]
        date_column = select_date_column(names, sample_rows, source, columns.record_prefix)
        columns.date_column = date_column or columns.date_column
    return columns, chain(located_sample, rows)


def convert_rows_to_documents(table: Table, id_prefix: str, detected_schema: dict[str, str]) -> LocatedDocuments:
    """Convert each nonempty row to a document. A row without text has no text chunks.

    Args:
        table: The column mapping and the rows.
        id_prefix: The prefix for the row number, which serves as the id of a row that has none.
        detected_schema: Updated in place with the columns used for the text, dates and ids.

    Yields:
        (location, document) pairs.
    """
    columns, rows = table
    located_sample = list(islice(rows, ROW_SAMPLE_SIZE))
    sample_rows = [row for _, row in located_sample]
    if not (columns.data_settings.id_column or columns.data_settings.dates or has_document_ids(columns, sample_rows)):
        columns.id_column = None
    text_cells, date_cells = (
        [row.get(name or "", "") for row in sample_rows] for name in (columns.content_column, columns.date_column)
    )
    if columns.content_role == "text" and located_sample:
        _require_prose(text_cells, columns.content_column, located_sample[0][0])
    units_per_second = detect_timestamp_unit(columns.date_column or "", date_cells)
    columns_by_role = {"text": columns.content_column, "dates": columns.date_column, "ids": columns.id_column}
    detected_schema |= {role: repr(name) for role, name in columns_by_role.items() if name}

    content_name, date_name, id_name, split_name = (
        name or "\0" for name in (*columns_by_role.values(), columns.split_column)
    )
    text_siblings = _find_siblings(content_name, sample_rows) - {"full_text"}
    date_siblings, data_settings = _find_siblings(date_name, sample_rows), columns.data_settings
    row_number = 0
    for location, row in chain(located_sample, rows):
        content = (row.pop if columns.content_role == "text" else row.get)(content_name, "").strip()
        if not content and not any(map(str.strip, row.values())):
            continue
        row_number += 1
        if not content and columns.content_role == "text":
            content = row.pop(_find_alternative(row, "text", data_settings.text_column, text_siblings), "").strip()
        date = row.get(date_name, "").strip()
        if not date and columns.date_column:
            date = row.get(_find_alternative(row, "date", data_settings.date_column, date_siblings), "").strip()
        if units_per_second:
            date = convert_timestamp_to_date(date, units_per_second)
        elif columns.month_column and len(year := normalize_cell(date)) == 4:
            month = normalize_cell(row.get(columns.month_column, ""))
            date = f"{year}-{month}" if month.isdigit() else f"{month} {year}"
        name = row.get(id_name, "").strip()
        if name.casefold() in MISSING_VALUES:
            name = f"{id_prefix}row {row_number}" if columns.id_column else f"{id_prefix}{row_number}"
        text_chunks = [] if is_placeholder(content) else [content]
        yield location, Document(name, date, row.get(split_name, "").strip().lower(), text_chunks, row)


def _find_siblings(column_name: str | None, rows: list[dict[str, str]]) -> set[str]:
    """Return the columns that have a value in the same row as `column_name`, and so are not its alternatives."""
    return {name for row in rows if row.get(column_name or "") for name, cell in row.items() if cell}


def _find_alternative(row: dict[str, str], role: str, requested_names: str | None, siblings: set[str]) -> str:
    cells = {name: cell for name, cell in row.items() if cell.strip() and (requested_names or name not in siblings)}
    return find_column_name(cells, role, requested_names or _ALTERNATIVE_NAMES[role]) or "\0"


def _require_prose(cells: list[str], column_name: str | None, location: str) -> None:
    nonempty_cells = [cell for cell in cells if cell.strip()]
    require(
        2 * sum(bool(_NON_PROSE_PATTERN.fullmatch(cell)) for cell in nonempty_cells) <= len(nonempty_cells),
        f"{location}: the column {column_name!r} contains numbers or records, not text. "
        "Select another with data.text_column=NAME.",
    )
