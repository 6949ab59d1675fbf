"""Reader for delimited tables, with or without quoting. A stray quote never merges rows."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice

from semshift.corpus.readers.columns import ColumnMapper, ColumnMapping, score_header
from semshift.corpus.readers.dates import is_full_date
from semshift.corpus.readers.decoding import read_text_head, read_text_lines
from semshift.corpus.readers.document import FilePath
from semshift.corpus.settings import MAX_LINE_LENGTH
from semshift.errors import SemshiftError, require

LocatedCellLists = Iterator[tuple[str, list[str]]]  # (location for error messages, cells)
MAX_HEADER_SEARCH_ROWS = 30


def find_header(head: str, map_columns: ColumnMapper) -> tuple[ColumnMapping, str, int]:
    """Detect the header row and the separator. Title lines may precede the header.

    Args:
        head: The first characters of the file.
        map_columns: Builds the column mapping for a candidate header row.

    Returns:
        The column mapping, the separator, and the number of lines up to and including the header.
    """
    lines = list(islice(io.StringIO(head), 5 * MAX_HEADER_SEARCH_ROWS))
    # R's write.table separates cells with spaces and quotes the column names.
    space_separated_header = re.fullmatch(r'"[^"]*"( "[^"]*")+\s*', lines[0]) if lines else None
    candidates = []
    for separator in " " if space_separated_header else ",\t;|":
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        nonempty_rows = (cells for cells in reader if any(map(str.strip, cells)))
        for cells in islice(nonempty_rows, MAX_HEADER_SEARCH_ROWS):
            candidates.append((map_columns(cells), separator, reader.line_num))
    return max(
        candidates,
        key=lambda candidate: (*score_header(candidate[0]), -candidate[2], len(candidate[0].header)),
        default=(map_columns([]), ",", 0),
    )


def read_delimited(
    path: FilePath, encoding: str, map_columns: ColumnMapper
) -> tuple[ColumnMapping, LocatedCellLists, str]:
    """Open a delimited table and detect its header.

    Args:
        path: The table's file.
        encoding: The text encoding.
        map_columns: Builds the column mapping for a candidate header row.

    Returns:
        The column mapping, an iterator of (location, cells) for the rows after the header, and the separator.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    columns, separator, header_line_count = find_header(read_text_head(path, encoding), map_columns)
    require(columns.header, f"{path} is empty.")
    lines = islice(read_text_lines(path, encoding, MAX_LINE_LENGTH), header_line_count, None)
    return columns, _RecordParser(path, lines, header_line_count, separator, columns).parse_rows(), separator


class _RecordParser:
    """A CSV parser that treats quotes as literal text where strict parsing fails or would merge rows."""

    def __init__(
        self, path: FilePath, lines: Iterator[str], line_number: int, separator: str, columns: ColumnMapping
    ) -> None:
        self.path, self.lines, self.line_number, self.separator = path, lines, line_number, separator
        self.column_count = len(columns.header)
        self.date_index = columns.names.index(columns.date_column) if columns.date_column else None
        self.record_lines: list[str] = []  # the lines of the current record
        self.pushback_lines: deque[str] = deque()
        self.uses_quoting = False  # whether any cell so far contained a separator or a newline
        self.row_name_count = 0  # R's write.table starts each row with a row name that has no header cell
        self.may_have_row_names = True
        self.may_contain_separator = (
            separator in "\t|" and columns.content_role == "text" and columns.content_column == columns.names[-1]
        )
        self.has_valid_row = False

    def parse_rows(self) -> LocatedCellLists:
        """Yield the location and cells of each record."""
        reader = self._create_reader()
        while True:
            try:
                cells = next(reader, None)
            except csv.Error:
                cells = None
            if not self.record_lines:
                return
            location = f"{self.path}, line {self.line_number + 1}"
            if cells and self.may_have_row_names:
                self._detect_row_names(cells)
            if cells is None or not self._is_valid_record(cells):
                cells = self._reparse_record(cells, location)
                reader = self._create_reader()
            elif not self.uses_quoting:
                self.uses_quoting = len(self.record_lines) > 1 or self.record_lines[0].count(self.separator) >= max(
                    len(cells), 1
                )
            self.has_valid_row = self.has_valid_row or len(cells) == self.column_count
            if len(cells) > self.column_count:
                cells = self._merge_extra_cells(cells, location)
            self.line_number += len(self.record_lines)
            self.record_lines.clear()
            yield location, cells[self.row_name_count :]

    def _create_reader(self, escape_character: str | None = None) -> Iterator[list[str]]:
        def iterate_lines() -> Iterator[str]:
            while line := self.pushback_lines.popleft() if self.pushback_lines else next(self.lines, ""):
                self.record_lines.append(line)
                yield line

        return csv.reader(
            iterate_lines(), delimiter=self.separator, strict=True, skipinitialspace=True, escapechar=escape_character
        )

    def _detect_row_names(self, cells: list[str]) -> None:
        self.may_have_row_names = False
        if len(cells) != self.column_count + 1 or not cells[-1].strip() or self._has_date(cells, default=False):
            return
        if self.record_lines[0].startswith('"') or (cells[0] == "1" and self._has_date(cells[1:], default=False)):
            self.row_name_count, self.column_count = 1, self.column_count + 1
            self.date_index = None if self.date_index is None else self.date_index + 1

    def _merge_extra_cells(self, cells: list[str], location: str) -> list[str]:
        """Merge extra cells into the last column, whose text may contain a pipe or a tab in an unquoted table."""
        last_index = self.column_count - 1
        if not any(map(str.strip, cells[self.column_count :])):
            return cells
        require(
            self.may_contain_separator and self.has_valid_row and not self.uses_quoting,
            f"{location}: {len(cells)} cells, but the header has {self.column_count}. "
            f"Quote text that contains {self.separator!r}.",
        )
        return [*cells[:last_index], self.separator.join(cells[last_index:])]

    def _is_valid_record(self, cells: list[str]) -> bool:
        if len(self.record_lines) == 1:
            return len(cells) == self.column_count or '"' not in self.record_lines[0]
        return len(cells) == self.column_count and not self._spans_multiple_rows()

    def _spans_multiple_rows(self) -> bool:
        if not self._is_row(self.record_lines[0]):
            return False
        continuation_lines = [line for line in self.record_lines[1:] if line.strip()]
        return 2 * sum(map(self._is_row, continuation_lines)) > len(continuation_lines)

    def _is_row(self, line: str) -> bool:
        cells = line.split(self.separator)
        # In prose, unlike in a table row, a space follows a comma.
        if (
            len(cells) != self.column_count
            or self.separator == " "
            or (self.separator in ",;" and f"{self.separator} " in line)
        ):
            return False
        return self.column_count > 2 or self._has_date(
            cells, default=self.separator in "\t|" and bool(cells[0].strip())
        )

    def _has_date(self, cells: list[str], *, default: bool) -> bool:
        if self.date_index is None:
            return default
        return is_full_date(cells[self.date_index].strip('"\n '))

    def _reparse_record(self, parsed_cells: list[str] | None, location: str) -> list[str]:
        """Reparse a malformed record, and leave only that record's lines in `record_lines`."""
        line_count, spans_multiple_rows = (
            len(self.record_lines),
            len(self.record_lines) > 1 and self._spans_multiple_rows(),
        )
        if (
            any('\\"' in line for line in self.record_lines)
            and not spans_multiple_rows
            and (cells := self._parse_backslash_escapes())
        ):
            return cells
        first_line = self._resize_record(1)[0].rstrip("\n")
        unquoted_cells, lenient_cells = first_line.split(self.separator), self._parse_unescaped_quotes(first_line)
        # A multiline cell must not be truncated to its first line.
        may_be_unquoted = not self.uses_quoting and (line_count == 1 or spans_multiple_rows or self.separator in "\t|")
        is_truncated = not self.record_lines[0].endswith("\n") and first_line.count('"') % 2 and self.separator in ",;"
        if len(lenient_cells) == self.column_count and lenient_cells != unquoted_cells and line_count == 1:
            return lenient_cells
        if (
            len(unquoted_cells) == self.column_count
            and may_be_unquoted
            and not is_truncated
            and (parsed_cells is None or spans_multiple_rows or line_count == 1)
        ):
            return unquoted_cells
        if (
            parsed_cells is None
            and len(unquoted_cells) > self.column_count
            and self.may_contain_separator
            and not self.uses_quoting
        ):
            return unquoted_cells
        if parsed_cells is not None and not spans_multiple_rows:
            self._resize_record(line_count)
            return parsed_cells
        raise SemshiftError(f"{location}: a quote is stray or not closed, or the file is truncated.")

    def _resize_record(self, line_count: int) -> list[str]:
        """Move lines to or from `pushback_lines` until `record_lines` has `line_count` lines, and return it."""
        while len(self.record_lines) > line_count:
            self.pushback_lines.appendleft(self.record_lines.pop())
        while len(self.record_lines) < line_count:
            self.record_lines.append(self.pushback_lines.popleft())
        return self.record_lines

    def _parse_backslash_escapes(self) -> list[str] | None:
        """Reparse the record with backslash-escaped quotes, as R and MySQL write them. Return None on failure."""
        self._resize_record(0)
        try:
            cells = next(self._create_reader("\\"))
        except csv.Error:
            return None
        return (
            cells
            if len(cells) == self.column_count and not (len(self.record_lines) > 1 and self._spans_multiple_rows())
            else None
        )

    def _parse_unescaped_quotes(self, line: str) -> list[str]:
        """Split a line whose quoted cells contain quotes that are not doubled."""
        separator_regex = re.escape(self.separator)
        cells = re.findall(rf'(?:"(.*?)"|([^{separator_regex}]*)){separator_regex}', line + self.separator)
        return [quoted_cell or unquoted_cell for quoted_cell, unquoted_cell in cells]
