"""Helpers for tables that mark a target word in its text with start and end offsets."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from semshift.corpus.readers.columns import ColumnMapping, normalize_cell
from semshift.corpus.readers.document import FilePath
from semshift.corpus.readers.formats import TableFormat, detect_format
from semshift.corpus.readers.records import LocatedRows
from semshift.corpus.settings import DataSettings
from semshift.errors import SemshiftError, require

_MIN_SPANS_FOR_VALIDATION = 5
MAX_WORD_LENGTH = 200  # characters


class TargetSpan(NamedTuple):
    """A text and the character offsets of its target word, `text[start:end]`."""

    text: str
    start: int
    end: int

    def split_context(self) -> tuple[str, str, str]:
        """Return the left context, the target word and the right context."""
        return self.text[: self.start], self.text[self.start : self.end], self.text[self.end :]


def read_table_rows(name: str, path: FilePath, data_settings: DataSettings) -> tuple[ColumnMapping, LocatedRows]:
    """Open a file as a table, and raise a SemshiftError if its format is not tabular.

    Args:
        name: The file's name relative to the input directory.
        path: The file or archive member.
        data_settings: The settings with the encoding and the column options.

    Returns:
        The column mapping and an iterator of (location, row) pairs.
    """
    file, file_format = detect_format(name, path, data_settings)
    if not isinstance(file_format, TableFormat):
        raise SemshiftError(f"{path} is {file_format.name}, and data={data_settings.name} takes tables.")
    return file_format.reader(file, lambda header: ColumnMapping(header, data_settings, "text"))


def resolve_required_columns(columns: ColumnMapping, source: object, **roles: str) -> dict[str, str]:
    """Find a column for each role, and raise a SemshiftError if one is missing.

    Args:
        columns: The table's column mapping.
        source: The table's name in error messages.
        **roles: For each role, its space-separated candidate column names in order of priority.

    Returns:
        The column name for each role.
    """
    columns_by_role = {role: find_first_column(columns, names) for role, names in roles.items()}
    missing_names = ", ".join(repr(roles[role].split()[0]) for role, name in columns_by_role.items() if name is None)
    require(
        not missing_names,
        f"{source}: found no column {missing_names} among {', '.join(map(repr, columns.header[:40]))}.",
    )
    return {role: str(name) for role, name in columns_by_role.items()}


def find_first_column(columns: ColumnMapping, names: str) -> str | None:
    """Return the first of the space-separated `names` that is a column of the table, or None."""
    return next(filter(None, (columns.resolve_column("", name) for name in names.split())), None)


def skip_empty_rows(rows: LocatedRows) -> Iterator[tuple[str, Mapping[str, str]]]:
    """Filter out the rows whose cells are all blank."""
    return ((location, row) for location, row in rows if any(map(str.strip, row.values())))


class OffsetValidator:
    """A validator for individual offset pairs, which also detects a different offset convention in a whole file."""

    def __init__(self) -> None:
        self.span_count = self.truncated_count = 0
        self.misaligned_locations: list[str] = []

    def parse_span(self, location: str, text: str, start: Any, end: Any) -> TargetSpan:
        """Validate one pair of offsets and record whether it aligns with word boundaries.

        Args:
            location: The row's position, for error messages.
            text: The text that contains the target word.
            start: The zero-based character offset of the word, as a cell value.
            end: The exclusive end offset, as a cell value.

        Returns:
            The span, without leading or trailing whitespace.
        """
        offset_texts = [normalize_cell(offset) for offset in (start, end)]
        require(
            all(map(str.isdecimal, offset_texts)), f"{location}: the offsets {start!r} and {end!r} are not integers."
        )
        start_offset, end_offset = map(int, offset_texts)
        require(
            start_offset < end_offset <= len(text) and text[start_offset:end_offset].strip(),
            f"{location}: the offsets {start_offset} and {end_offset} mark no word in a text of "
            f"{len(text):,} characters. Offsets count characters from 0, and the end offset is exclusive.",
        )
        word = text[start_offset:end_offset]
        require(
            len(word) <= MAX_WORD_LENGTH, f"{location}: the offsets mark {len(word):,} characters, too many for a word."
        )
        start_offset, end_offset = start_offset + len(word) - len(word.lstrip()), start_offset + len(word.rstrip())
        self.span_count += 1
        self.truncated_count += _has_case(text[end_offset : end_offset + 1]) and not _has_case(
            text[end_offset + 1 : end_offset + 2]
        )
        if _has_case(text[start_offset - 1 : start_offset]) and _has_case(text[start_offset]):
            self.misaligned_locations.append(f"{location}, which marks {word[:30]!r}")
        return TargetSpan(text, start_offset, end_offset)

    def validate_alignment(self, source: object) -> list[str]:
        """Raise a SemshiftError that names `source` if the spans parsed so far are systematically misaligned.

        Returns:
            A list with one warning if some spans start inside a word, and otherwise an empty list.
        """
        if self.span_count >= _MIN_SPANS_FOR_VALIDATION:
            require(
                len(self.misaligned_locations) < self.span_count / 4,
                f"{len(self.misaligned_locations):,} of {self.span_count:,} offsets start inside a word, as in "
                f"{''.join(self.misaligned_locations[:1])}. They must count characters, not bytes, and from 0.",
            )
            require(
                self.truncated_count < 0.9 * self.span_count,
                f"{source}: the offsets end a letter before their words do. The end offset must be exclusive.",
            )
        return [
            f"{len(self.misaligned_locations):,} uses start inside a word, as in {location}."
            for location in self.misaligned_locations[:1]
        ]


def _has_case(character: str) -> bool:
    """Return whether `character` is cased. Uncased scripts often omit spaces or attach particles to a word."""
    return character.lower() != character.upper()
