"""The final reading step for every format: document filtering, date validation and text cleaning."""

import re
from collections import Counter
from collections.abc import Iterator

from semshift.corpus.readers.cleaning import clean_text, has_gutenberg_marker, strip_gutenberg_license
from semshift.corpus.readers.columns import find_cell, find_column_name, normalize_cell
from semshift.corpus.readers.dates import MISSING_VALUES, is_possible_year, parse_date_interpretations, parse_year
from semshift.corpus.readers.dehyphenation import Dehyphenator
from semshift.corpus.readers.document import Document
from semshift.corpus.readers.repair import repair_text
from semshift.corpus.readers.rows import LocatedDocuments
from semshift.corpus.readers.unix_timestamps import convert_day_count_to_date
from semshift.corpus.settings import DataSettings
from semshift.errors import SemshiftError, require

MAX_ROWS_WITHOUT_COLUMN = 10_000  # a requested column must occur within this many documents


class DocumentFilter:
    """A filter that skips documents outside `data.where` or without text or a date, and cleans the others.

    Args:
        data_settings: The settings with the filters and column options.
        skipped_counts: Updated in place with the number of skipped documents for each reason.
    """

    def __init__(self, data_settings: DataSettings, skipped_counts: Counter[str]) -> None:
        self.data_settings, self.skipped_counts = data_settings, skipped_counts
        self._allowed_values_by_column = {
            column: set(map(normalize_cell, allowed_values if isinstance(allowed_values, list) else [allowed_values]))
            for column, allowed_values in (data_settings.where or {}).items()
        }
        # Names such as corpus1, taken from paths instead of dates.
        self.period_names: set[str] = set()
        self._dehyphenator = Dehyphenator()
        self._valid_dates: set[str] = set()
        # Maps each requested column that no document has had so far to the option that names it.
        self._missing_columns = dict.fromkeys(self._allowed_values_by_column, "where")
        self._missing_columns |= {getattr(data_settings, option): option for option in ("date_column", "split_column")}
        self._missing_columns |= {} if data_settings.dates else {data_settings.id_column or "": "id_column"}
        self._missing_columns = {column: option for column, option in self._missing_columns.items() if column}
        self._seen_columns: dict[str, None] = {}

    def apply_column_options(self, document: Document) -> Document:
        """Set the id, date and split of a non-tabular document from the metadata of its headers and attributes."""
        data_settings, metadata = self.data_settings, document.metadata
        if not metadata and not data_settings.date_column:
            return document
        return document._replace(
            id=(data_settings.id_column and find_cell(metadata, "id", data_settings.id_column)) or document.id,
            date=find_cell(metadata, "date", data_settings.date_column) if data_settings.date_column else document.date,
            split=find_cell(metadata, "split", data_settings.split_column).lower(),
        )

    def filter_documents(self, documents: LocatedDocuments) -> Iterator[Document]:
        """Yield the accepted documents with cleaned text. Raise a SemshiftError if a requested column never occurs."""
        location = ""
        for document_index, (location, document) in enumerate(documents):
            if document_index == MAX_ROWS_WITHOUT_COLUMN:
                self._reject_missing_columns(location)
            if origin := self.data_settings.date_origin:
                document = document._replace(date=convert_day_count_to_date(document.date, origin))
            if self.accepts_document(document, location):
                yield self._clean_document(document)
        self._reject_missing_columns(location or str(self.data_settings.path))

    def accepts_document(self, document: Document, location: str, has_all_columns: bool = True) -> bool:
        """Return whether to keep a document, and count the reason if it is skipped.

        Args:
            document: The document to test.
            location: Its position in the input, for error messages.
            has_all_columns: False if the document may still gain columns. Filters on absent columns then pass.

        Raises:
            SemshiftError: If the document's date is invalid.
        """
        if self._missing_columns:
            self._record_columns(document)
        if self._allowed_values_by_column and not self._matches_filters(document, has_all_columns):
            skip_reason = "outside data.where"
        elif not document.text_chunks:
            skip_reason = "without text"
        elif document.date in self._valid_dates:
            return True
        elif document.date.casefold() in MISSING_VALUES:
            skip_reason = "without a date"
        else:
            if has_all_columns:
                self._validate_date(document, location)
            return True
        self.skipped_counts[skip_reason] += 1
        return False

    def _matches_filters(self, document: Document, has_all_columns: bool) -> bool:
        for column, allowed_values in self._allowed_values_by_column.items():
            name = find_column_name(document.metadata, "", column)
            cell = normalize_cell(document.metadata.get(name or "", ""))
            if (name or has_all_columns) and cell not in allowed_values:
                return False
        return True

    def _record_columns(self, document: Document) -> None:
        self._seen_columns |= dict.fromkeys(document.metadata)
        for name in [name for name in self._missing_columns if find_column_name(self._seen_columns, "", name)]:
            del self._missing_columns[name]

    def _reject_missing_columns(self, location: str) -> None:
        for column, option in self._missing_columns.items():
            column_list = ", ".join(map(repr, list(self._seen_columns)[:40])) or "none"
            raise SemshiftError(f"{location}: data.{option} names {column!r}, and the columns are {column_list}.")

    def _validate_date(self, document: Document, location: str) -> None:
        if not (self.data_settings.groups or (date := document.date) in self.period_names):
            require(
                is_possible_year(parse_year(date)) and not re.fullmatch(r"-?\d{5}(\.\d+)?", date),
                f"{location}: {date[:40]!r} is not a date. For day counts, add data.date_origin=1899-12-30 (Excel), "
                "data.date_origin=1970-01-01 (R) or data.date_origin=1960-01-01 (Stata, SAS).",
            )
            require(
                any(parse_date_interpretations(date)),
                f"{location}: {date[:40]!r} is not a date with a full year, such as 1990, 1990-05-31 or 31 May 1990. "
                "Format the cells as dates, choose data.date_column=NAME, or list named periods in data.groups=[A,B].",
            )
        self._valid_dates.add(document.date)

    def _clean_document(self, document: Document) -> Document:
        """Clean the document's text. Pretokenized text only has its Project Gutenberg license removed."""
        uses_word_tokenizer, text_chunks = self.data_settings.tokenizer == "words", document.text_chunks
        if not isinstance(text_chunks, list):
            text_chunks = strip_gutenberg_license(text_chunks)
            return document._replace(
                text_chunks=map(self._clean_prose, text_chunks) if uses_word_tokenizer else text_chunks
            )
        if has_gutenberg_marker(text_chunks[0]):
            text_chunks[:] = strip_gutenberg_license(text_chunks[:])
        if uses_word_tokenizer:
            text_chunks[:] = map(self._clean_prose, text_chunks)
        return document

    def _clean_prose(self, text: str) -> str:
        return self._dehyphenator.dehyphenate_text(clean_text(repair_text(text)))
