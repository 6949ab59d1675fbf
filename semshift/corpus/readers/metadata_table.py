"""The metadata tables in `data.dates`, which supply dates and columns for whole files or for texts by id."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

from semshift.corpus.readers.columns import ColumnMapping, find_column_index, normalize_cell
from semshift.corpus.readers.discovery import find_files
from semshift.corpus.readers.document import Document, FilePath
from semshift.corpus.readers.formats import DELIMITED_FORMAT, TableFormat, detect_format
from semshift.corpus.readers.path_dates import strip_extension
from semshift.corpus.readers.rows import LocatedDocuments, convert_rows_to_documents, select_columns
from semshift.corpus.settings import DataSettings
from semshift.errors import SemshiftError, require

_BATCH_SIZE = 1_000


class MetadataTable:
    """The table or tables that `data.dates` names."""

    def __init__(self, data_settings: DataSettings) -> None:
        self.data_settings = data_settings
        self.paths = find_files(str(data_settings.dates))
        self.name = Path(str(data_settings.dates)).name
        self.detected_schema: dict[str, str] = {}
        self._table_settings = replace(data_settings, text_column=None)

    def get_supported_options(self) -> set[str]:
        """Return the subset of `FORMAT_OPTIONS` that the table's format supports."""
        _, file_format = detect_format("", next(iter(self.paths.values())), self._table_settings)
        return set((file_format if isinstance(file_format, TableFormat) else DELIMITED_FORMAT).supported_options) - {
            "text_column"
        }

    def read_rows(self, role: str, id_column: str | None = None) -> LocatedDocuments:
        """Stream the rows as documents whose only text chunk is a file name or an id.

        Args:
            role: "file" or "id": the role of the column that becomes the text chunk.
            id_column: The column name to try after `data.id_column` and before the default names.
        """

        def map_columns(header: list[str]) -> ColumnMapping:
            candidate_names = (
                name
                for name in (self.data_settings.id_column, id_column)
                if name and find_column_index(header, role, name) is not None
            )
            requested_name = next(candidate_names, None if id_column else self.data_settings.id_column)
            return ColumnMapping(header, replace(self._table_settings, id_column=requested_name), role)

        for name, path in self.paths.items():
            file, file_format = detect_format(name, path, self._table_settings)
            table_format = file_format if isinstance(file_format, TableFormat) else DELIMITED_FORMAT
            columns, rows = select_columns(table_format.reader(file, map_columns), path, Counter())
            columns.validate_columns(path, has_path_date=False)
            yield from convert_rows_to_documents((columns, rows), "", self.detected_schema)

    def references_any_file(self, files: dict[str, FilePath]) -> bool:
        """Return whether any of the first `_BATCH_SIZE` rows names one of `files`."""
        file_aliases = index_file_aliases(files)
        try:
            return any(resolve_file_names(row, file_aliases) for _, row in islice(self.read_rows("file"), _BATCH_SIZE))
        except SemshiftError:
            return False


def index_file_aliases(files: dict[str, FilePath]) -> dict[str, list[str]]:
    """Map each alias of a file, with or without its directory and extension, to the names of the matching files."""
    file_aliases: dict[str, list[str]] = {}
    for name, path in files.items():
        stem = strip_extension(name)
        for alias in {name, path.name, stem, stem.rpartition("/")[2], name.rpartition(".")[0]} - {""}:
            file_aliases.setdefault(alias, []).append(name)
    return file_aliases


def resolve_file_names(row: Document, file_aliases: dict[str, list[str]]) -> list[str]:
    """Return the names of the files that a metadata row may refer to, given the result of `index_file_aliases`."""
    listed_name = "".join(row.text_chunks).replace("\\", "/")
    return file_aliases.get(listed_name) or file_aliases.get(listed_name.rpartition("/")[2], [])


def merge_metadata_row(document: Document, row: Document) -> Document:
    """Return `document` with the date, split and metadata of `row`. The document's metadata takes priority."""
    metadata = {**row.metadata, **document.metadata}
    return document._replace(date=row.date, split=row.split or document.split, metadata=metadata)


def join_metadata(
    documents: LocatedDocuments, metadata_table: MetadataTable, id_columns: list[str], skipped_counts: Counter[str]
) -> LocatedDocuments:
    """Join documents with their metadata rows by id.

    Rows are read on demand into a temporary SQLite database. The remaining rows are validated at the end.

    Args:
        documents: The (location, document) pairs to join.
        metadata_table: The table with the dates and other columns.
        id_columns: A list that holds the name of the texts' id column, if any, once `documents` has started.
        skipped_counts: Updated in place with the number of documents that have no row.

    Yields:
        The location of the metadata row and the merged document.
    """
    rows: Iterator[tuple[str, Document]] | None = None
    with closing(sqlite3.connect("", check_same_thread=False)) as database:
        database.execute("create table rows (id text primary key, date text, rest text)")
        for _, document in documents:
            rows = rows or metadata_table.read_rows("id", id_columns[0] if id_columns else "id")
            query = "select date, rest from rows where id = ?", [_normalize_id(document.id)]
            while not (stored_row := database.execute(*query).fetchone()) and _store_next_batch(database, rows):
                pass
            if stored_row:
                location, split, metadata = json.loads(stored_row[1])
                yield location, merge_metadata_row(document, Document("", stored_row[0], split, [], metadata))
            else:
                skipped_counts[f"that {metadata_table.name} does not list"] += 1
        while rows and _store_next_batch(database, rows):
            pass


def _normalize_id(document_id: str) -> str:
    """Remove the `.0` that spreadsheets append to numeric ids."""
    return normalize_cell(document_id) if document_id[:1].isdigit() and document_id.endswith(".0") else document_id


def _store_next_batch(database: sqlite3.Connection, rows: LocatedDocuments) -> bool:
    """Insert the next batch of rows. Return False if no rows were left."""
    batch = list(islice(rows, _BATCH_SIZE))
    for location, row in batch:
        if document_id := _normalize_id("".join(row.text_chunks)):
            values = document_id, row.date, json.dumps([location, row.split, row.metadata])
            if not database.execute("insert or ignore into rows values (?, ?, ?)", values).rowcount:
                (stored_date,) = database.execute("select date from rows where id = ?", [document_id]).fetchone()
                require(
                    stored_date == row.date,
                    f"{location}: the id {document_id!r} has two dates, {stored_date} and {row.date}.",
                )
    return bool(batch)
