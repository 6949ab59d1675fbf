"""Selection of the text and the date among several candidate fields, from their names and a sample of their values."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import wraps
from itertools import chain, combinations, filterfalse, islice, permutations

from semshift.corpus.readers.columns import find_column_name, is_date_name, rank_column_names
from semshift.corpus.readers.dates import MAX_YEAR, parse_year
from semshift.corpus.readers.document import Document, InputFile
from semshift.corpus.readers.unix_timestamps import convert_timestamp_to_date, detect_timestamp_unit
from semshift.errors import SemshiftError

Rows = Sequence[Mapping[str, str]]
DocumentSource = Callable[[InputFile], Iterator[Document]]
_PUBLICATION_NAME_PATTERN = re.compile(r"(?i)pub|filed|issued|written|decided")


def count_words(text: str) -> int:
    """Estimate the number of words in `text` from its length. Values such as codes and URLs count as 0."""
    return len(text) // 6 if text.count(" ") > 1 or not text.isascii() else 0


def select_text_field(word_counts: Counter[str], default_names: Sequence[str]) -> str | None:
    """Return the first of `default_names` with at least half as many words as the longest, or a quarter for `text`."""
    max_count = max((word_counts[name] for name in default_names), default=0)
    return next((name for name in default_names if (4 if name == "text" else 2) * word_counts[name] >= max_count), None)


def select_text_column(names: Sequence[str], rows: Rows) -> tuple[str | None, Counter[str]]:
    """Return the text column, or None if no name suggests text, and the word count of each column of prose."""
    word_counts: Counter[str] = Counter()
    default_names = rank_column_names(tuple(names), "text")
    for name in (*default_names, *filterfalse(is_date_name, names)):
        word_counts[name] = sum(count_words(cell) for cell in {row.get(name, "") for row in rows} if cell[:1] != "{")
    # Nested texts, such as replies and quotations, yield to the record's own.
    default_names = [name for name in default_names if "." not in name and word_counts[name]] or default_names
    return select_text_field(word_counts, default_names), word_counts


def select_date_column(names: Sequence[str], rows: Rows, source: object, record_prefix: str = "") -> str | None:
    """Return the column whose name and values suggest the date of the text, or None if there is none.

    Args:
        names: The column names.
        rows: A sample of the rows.
        source: The input's name in the error that is raised if several such columns disagree.
        record_prefix: The path of the object that holds the text, which says nothing about the kind of date.
    """
    candidates = [name for name in names if is_date_name(name.removeprefix(record_prefix), dates_text=True)]
    if candidates == ["year"]:  # the common case needs no parsing
        return "year"
    years = {name: column_years for name in candidates if (column_years := _parse_years(name, rows))}
    for name, other_name in permutations(list(years), 2):
        # A text is not created after its publication, so such a date is that of the database record.
        is_record_date = "creat" in name.lower() and _PUBLICATION_NAME_PATTERN.search(other_name)
        if is_record_date and sum(_subtract_years(years.get(name, {}), years.get(other_name, {}))) > 0:
            del years[name]
    for first_years, second_years in combinations(years.values(), 2):
        # Dates of one text, such as online and in print, can fall on either side of a new year.
        penalties = [5 if abs(gap) > 1 else abs(gap) for gap in _subtract_years(first_years, second_years)]
        if 2 * sum(penalties) > len(penalties):
            ranges = (f"{name!r} ({min(years[name].values())} to {max(years[name].values())})" for name in years)
            raise SemshiftError(
                f"{source}: the date could be {' or '.join(ranges)}, which disagree in the first records. "
                "Choose one with data.date_column=NAME."
            )
    return find_column_name(years, "date") or next(iter(years), None)


def _parse_years(name: str, rows: Rows) -> dict[int, int]:
    """Return the years of a column by row index, or nothing unless at least half of its values are dates."""
    cells = {index: cell for index, row in enumerate(rows) if (cell := row.get(name, "").strip()[:60])}
    if units_per_second := detect_timestamp_unit(name, list(cells.values())):
        cells = {index: convert_timestamp_to_date(cell, units_per_second) for index, cell in cells.items()}
    years = {index: year for index, cell in cells.items() if (year := parse_year(cell)) and year <= MAX_YEAR}
    # Short numbers are days of the month or two-digit years, and a decade is not expected to equal a year.
    is_coarse = all(abs(year) < 100 for year in years.values()) or name.lower() in ("time", "decade", "period")
    return {} if is_coarse or 2 * len(years) < len(cells) else years


def _subtract_years(years: dict[int, int], other_years: dict[int, int]) -> list[int]:
    return [year - other_years[index] for index, year in years.items() if index in other_years]


def select_document_dates(read_documents: DocumentSource) -> DocumentSource:
    """Decorate a reader, so that `select_date_column` picks the date from its documents' metadata."""

    @wraps(read_documents)
    def read_dated_documents(file: InputFile) -> Iterator[Document]:
        documents, data_settings = read_documents(file), file.data_settings
        is_date_set = data_settings.has_date_source or data_settings.dates
        sample = [] if is_date_set else list(islice(documents, 20))
        rows = [document.metadata for document in sample]
        name = select_date_column(list(dict.fromkeys(chain(*rows))), rows, file.path)
        for document in chain(sample, documents):
            date = (name and document.metadata.get(name, "").strip()) or document.date
            yield document if date == document.date else document._replace(date=date)

    return read_dated_documents
