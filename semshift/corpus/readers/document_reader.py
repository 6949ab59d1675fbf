"""Conversion of files of any format, and of data frames, into one stream of dated documents."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from semshift.corpus.readers.columns import ColumnMapping
from semshift.corpus.readers.date_assignment import FileDocuments, assign_document_dates
from semshift.corpus.readers.document import Document, FilePath, InputFile, MissingTextError
from semshift.corpus.readers.document_ids import IdDisambiguator
from semshift.corpus.readers.filtering import DocumentFilter
from semshift.corpus.readers.formats import (
    PLAIN_TEXT_FORMAT,
    TABLE_OPTIONS,
    FileFormat,
    TableFormat,
    TextFormat,
    detect_format,
)
from semshift.corpus.readers.metadata_table import (
    MetadataTable,
    index_file_aliases,
    join_metadata,
    merge_metadata_row,
    resolve_file_names,
)
from semshift.corpus.readers.path_dates import extract_path_dates, extract_path_periods
from semshift.corpus.readers.rows import LocatedDocuments, convert_rows_to_documents, select_columns
from semshift.corpus.readers.tables import Table, read_frame_table
from semshift.corpus.settings import FORMAT_OPTIONS, DataSettings
from semshift.errors import SemshiftError, require

FILE_SAMPLE_SIZE = 50
# Sidecar files of Hugging Face datasets and of XML editions.
_SIDECAR_FILE_PATTERN = re.compile(
    r"(^|/)(state\.json|dataset_(infos?|dict)\.json|cache-\w+\.arrow)$|\.(xsd|rng|rnc|dtd|xslt?|css)$"
)


class DocumentReader:
    """A reader that streams filtered, dated documents from files or from a data frame.

    `skipped_counts` and `notes` are partial until the document iterator is exhausted.

    Attributes:
        data_settings: The settings that select the columns, dates and filters.
        skipped_counts: The number of skipped documents for each reason.
    """

    def __init__(self, data_settings: DataSettings) -> None:
        self.data_settings = data_settings
        self.skipped_counts: Counter[str] = Counter()
        self._metadata_table = MetadataTable(data_settings) if data_settings.dates else None
        self._document_filter = DocumentFilter(data_settings, self.skipped_counts)
        self._id_disambiguator = IdDisambiguator()
        self._first_file = "", False  # the first file's name, and whether it is a table
        self._id_columns: list[str] = []
        self._detected_schemas: list[dict[str, str]] = []  # one for each file
        self._word_counts: Counter[str] = Counter()  # shared by all files, as `InputFile.word_counts`
        self._missing_text_errors: list[MissingTextError] = []

    @property
    def notes(self) -> list[str]:
        """Describe the detected formats and columns, with one message for each of the five most common schemas."""
        table, date_column = self._metadata_table, self.data_settings.date_column
        table_schema = {"dates": f"{table.detected_schema.get('dates')} in {table.name}"} if table else {}
        requested_schema = {"dates": repr(date_column)} if date_column else {}
        schemas = Counter(
            _describe_schema(requested_schema | schema | table_schema) for schema in self._detected_schemas
        )
        notes = []
        for (format_name, sources), count in schemas.most_common(5):
            subject = f"{count:,} file{'s' * (count > 1)} as {format_name}" if format_name else "the data frame"
            notes.append(f"Read {subject}: {sources}." if sources else f"Read {subject}.")
        unread_counts = self._word_counts - Counter({"": self._word_counts[""]})
        if (unread_share := unread_counts.total() / (self._word_counts.total() or 1)) >= 0.1:
            notes.append(
                f"Left out about {unread_share:.0%} of the prose, mostly in {unread_counts.most_common(1)[0][0]!r}. "
                "To read another field, set data.text_column=NAME."
            )
        return notes

    def read_frame(self, frame: Any) -> Iterator[Document]:
        """Stream the documents of a polars or pandas data frame."""
        self.data_settings.reject_options(["path", "reader"], "the input is a data frame.")
        self._reject_unsupported_options(set(TABLE_OPTIONS), "a data frame")
        detected_schema: dict[str, str] = {}
        self._detected_schemas.append(detected_schema)
        table = select_columns(read_frame_table(frame, self._map_columns), "the table", self._word_counts)
        if self._metadata_table:
            table[0].require_id_column("the table")
        documents = self._convert_table(table, "the table", "", detected_schema)
        return self._document_filter.filter_documents(
            self._join_metadata(documents) if self._metadata_table else documents
        )

    def read_files(self, files: dict[str, FilePath]) -> Iterator[Document]:
        """Stream the documents of a set of files, which must be all tables or all non-tabular.

        Args:
            files: The paths to read, keyed by their names relative to the corpus directory.
        """
        metadata_paths = set(map(Path.resolve, self._metadata_table.paths.values() if self._metadata_table else []))
        if len(files) > 1:
            files = {name: path for name, path in files.items() if not _SIDECAR_FILE_PATTERN.search(name)}
        files = {name: path for name, path in files.items() if not _is_path_in(path, metadata_paths)}
        require(files, f"{self.data_settings.path} contains no texts.")
        sample_names = islice(files, FILE_SAMPLE_SIZE)
        file_formats = {name: detect_format(name, files[name], self.data_settings)[1] for name in sample_names}
        first_name = next(iter(file_formats))
        self._first_file = first_name, isinstance(file_formats[first_name], TableFormat)
        for name, file_format in file_formats.items():
            self._reject_mixed_formats(name, file_format)
        supported_options = set(chain(*(file_format.supported_options for file_format in file_formats.values())))
        self._reject_unsupported_options(supported_options, file_formats[first_name].name)

        is_plain_text = set(file_formats.values()) == {PLAIN_TEXT_FORMAT}
        if self._metadata_table and (is_plain_text or self._metadata_table.references_any_file(files)):
            documents = self._read_listed_files(files, self._metadata_table)
        elif self._metadata_table:
            undated_documents = chain.from_iterable(self._read_undated_documents(name, files) for name in files)
            documents = self._join_metadata(undated_documents)
        elif isinstance(file_formats[first_name], TableFormat):
            documents = self._read_tables(files)
        else:
            documents = self._read_texts(files)
        return self._document_filter.filter_documents(documents)

    def _reject_unsupported_options(self, supported_options: set[str], format_name: str) -> None:
        supported_options |= self._metadata_table.get_supported_options() if self._metadata_table else set()
        self.data_settings.reject_options(
            {"lemmas"} - supported_options,
            f"{format_name} has no lemmas. In a table, select them with data.text_column.",
        )
        advice = "" if "where" in supported_options else " Add columns with a metadata table, as data.dates=FILE."
        self.data_settings.reject_options(
            set(FORMAT_OPTIONS) - supported_options, f"the input is {format_name}.{advice}"
        )

    def _reject_mixed_formats(self, name: str, file_format: FileFormat) -> None:
        """Raise a SemshiftError if the input mixes tables with non-tabular files."""
        first_name, is_table = self._first_file
        if isinstance(file_format, TableFormat) != is_table:
            table_name, text_name = (first_name, name) if is_table else (name, first_name)
            raise SemshiftError(
                f"{self.data_settings.path} contains both the text {text_name} and the table {table_name}. "
                "If the table lists the dates, add data.dates=TABLE. "
                "If not, select the files with a pattern such as 'DIRECTORY/*.txt'."
            )

    def _detect_file_format(self, name: str, path: FilePath) -> tuple[InputFile, FileFormat]:
        file, file_format = detect_format(name, path, self.data_settings)
        self._reject_mixed_formats(name, file_format)
        file.detected_schema["format"], file.word_counts = file_format.name, self._word_counts
        self._detected_schemas.append(file.detected_schema)
        return file, file_format

    def _map_columns(self, header: list[str]) -> ColumnMapping:
        return ColumnMapping(header, self.data_settings, "text")

    def _read_text_documents(self, file: InputFile, file_format: FileFormat, file_count: int) -> FileDocuments:
        assert isinstance(file_format, TextFormat)
        try:
            for document in file_format.reader(file):
                yield file, self._document_filter.apply_column_options(document)
        except MissingTextError as error:
            self.skipped_counts["without text"] += 1
            self._detected_schemas.pop()
            self._missing_text_errors.append(error.with_traceback(None))
            if len(self._missing_text_errors) == file_count:
                raise self._missing_text_errors[0] from None

    def _read_texts(self, files: dict[str, FilePath]) -> LocatedDocuments:
        readers = (self._read_text_documents(*self._detect_file_format(*item), len(files)) for item in files.items())
        file_documents, period_names = chain.from_iterable(readers), self._document_filter.period_names
        for file, document in assign_document_dates(file_documents, files, self.data_settings, period_names):
            if not (document.id.startswith(file.name) or self.data_settings.id_column):
                document_id = self._id_disambiguator.disambiguate_id(document.id, f"{file.name}:", document.date)
                document = document._replace(id=document_id)
            yield str(file.path), document

    def _read_tables(self, files: dict[str, FilePath]) -> LocatedDocuments:
        path_dates: dict[str, str] = {}
        for name, path in files.items():
            file, file_format = self._detect_file_format(name, path)
            assert isinstance(file_format, TableFormat)
            table, date = select_columns(file_format.reader(file, self._map_columns), path, self._word_counts), ""
            if table[0].content_column and not table[0].date_column and len(files) > 1:
                if not path_dates and self.data_settings.groups:
                    path_dates = extract_path_periods(files, self.data_settings)
                path_dates = path_dates or extract_path_dates(files, path)
                date, file.detected_schema["dates"] = path_dates.get(name, ""), "the paths"
            yield from self._convert_table(table, path, f"{name}:" * (len(files) > 1), file.detected_schema, date)

    def _convert_table(
        self, table: Table, source: object, id_prefix: str, detected_schema: dict[str, str], date: str = ""
    ) -> LocatedDocuments:
        columns = table[0]
        columns.validate_columns(source, has_path_date=bool(date), has_metadata_table=bool(self._metadata_table))
        self._id_columns[:] = [columns.id_column] if columns.id_column else []
        has_explicit_ids = self.data_settings.id_column or self._metadata_table
        for location, document in convert_rows_to_documents(table, id_prefix, detected_schema):
            if date:
                document = document._replace(date=date)
            if columns.id_column and not has_explicit_ids:
                document_id = self._id_disambiguator.disambiguate_id(document.id, id_prefix, document.date)
                document = document if document_id is document.id else document._replace(id=document_id)
            yield location, document

    def _read_undated_documents(
        self, name: str, files: dict[str, FilePath], requires_id_column: bool = True
    ) -> LocatedDocuments:
        """Read the documents of one file whose dates come from `data.dates`."""
        file, file_format = self._detect_file_format(name, files[name])
        if isinstance(file_format, TextFormat):
            return (
                (str(file.path), document) for _, document in self._read_text_documents(file, file_format, len(files))
            )
        table = select_columns(file_format.reader(file, self._map_columns), file.path, self._word_counts)
        if requires_id_column:
            table[0].require_id_column(file.path)
        return self._convert_table(table, file.path, f"{name}:", file.detected_schema)

    def _join_metadata(self, documents: LocatedDocuments) -> LocatedDocuments:
        assert self._metadata_table
        return join_metadata(documents, self._metadata_table, self._id_columns, self.skipped_counts)

    def _read_listed_files(self, files: dict[str, FilePath], metadata_table: MetadataTable) -> LocatedDocuments:
        unlisted_names, file_aliases = set(files), index_file_aliases(files)
        for location, row in metadata_table.read_rows("file"):
            matching_names, listed_name = resolve_file_names(row, file_aliases), "".join(row.text_chunks)
            require(
                len(matching_names) < 2,
                f"{location} lists {listed_name!r}, which could be {' or '.join(matching_names)}.",
            )
            if not self._document_filter.accepts_document(row, location, has_all_columns=False):
                unlisted_names.difference_update(matching_names)
                continue
            require(matching_names, f"{location} lists {listed_name!r}, which is not in {self.data_settings.path}.")
            require(matching_names[0] in unlisted_names, f"{location} lists {listed_name!r} twice.")
            unlisted_names.remove(matching_names[0])
            for _, document in self._read_undated_documents(matching_names[0], files, requires_id_column=False):
                document_id = self._id_disambiguator.disambiguate_id(document.id, f"{matching_names[0]}:", "")
                yield location, merge_metadata_row(document._replace(id=document_id), row)
        if unlisted_names:
            self.skipped_counts[f"that {metadata_table.name} does not list"] += len(unlisted_names)


def _is_path_in(path: FilePath, resolved_paths: set[Path]) -> bool:
    return bool(resolved_paths) and isinstance(path, Path) and path.resolve() in resolved_paths


def _describe_schema(detected_schema: dict[str, str]) -> tuple[str, str]:
    sources = (f"{role} from {detected_schema[role]}" for role in ("text", "dates", "ids") if role in detected_schema)
    return detected_schema.get("format", ""), ", ".join(sources)
