"""Date assignment for non-tabular files: from the documents' metadata if it has dates, otherwise from the paths."""

from collections.abc import Collection, Iterator
from itertools import chain

from semshift.corpus.readers.dates import MISSING_VALUES, parse_year
from semshift.corpus.readers.document import Document, InputFile
from semshift.corpus.readers.path_dates import extract_path_dates, extract_path_periods
from semshift.corpus.settings import DataSettings
from semshift.errors import SemshiftError

DOCUMENT_SAMPLE_SIZE = 30
FileDocuments = Iterator[tuple[InputFile, Document]]


def assign_document_dates(
    file_documents: FileDocuments, file_names: Collection[str], data_settings: DataSettings, period_names: set[str]
) -> FileDocuments:
    """Assign each document the date from its metadata or from its file's path.

    Args:
        file_documents: The (file, document) pairs to date.
        file_names: The relative paths of all input files.
        data_settings: The data settings. With `data.date_column`, the documents are passed through unchanged.
        period_names: Updated in place with the dates and period names that the paths contain.

    Yields:
        The (file, document) pairs, with dates assigned.
    """
    if data_settings.date_column:
        yield from file_documents
        return
    sample_documents, has_metadata_dates = [], False
    for file, document in file_documents:
        sample_documents.append((file, document))
        has_metadata_dates = document.date.casefold() not in MISSING_VALUES and not data_settings.groups
        if has_metadata_dates or len(sample_documents) == DOCUMENT_SAMPLE_SIZE:
            break
    if not has_metadata_dates and len(file_names) == 1:
        raise SemshiftError(
            f"{data_settings.path} is one text without dates, and change needs two periods. "
            "Provide a directory with a file for each period, "
            "a table with the columns date and text, or the texts' dates as data.dates=FILE. "
            "If the file has dates, name their field with data.date_column=NAME."
        )
    path_dates = (
        _extract_reliable_path_dates(file_names, data_settings)
        if has_metadata_dates
        else extract_path_periods(file_names, data_settings)
    )
    period_names.update(path_dates.values())
    # Once a document's own date contradicts its path, the numbers in the paths may be ids, and date nothing.
    has_conflict = False
    # Once a path contradicts a document's own date, the numbers in the paths may be ids, so they date nothing.
    has_conflict = has_metadata_dates and _contradicts_path(document.date, path_dates.get(file.name, ""))
    for file, document in chain(sample_documents, file_documents):
        path_date = path_dates.get(file.name, "")
        metadata_date = "" if not has_metadata_dates or document.date.casefold() in MISSING_VALUES else document.date
        has_conflict = has_conflict or _contradicts_path(metadata_date, path_date)
        source = "the files" if metadata_date or has_conflict else "the paths"
        file.detected_schema["dates"] = source + ", which disagree with the numbers in the paths" * has_conflict
        yield file, document._replace(date=metadata_date or ("" if has_conflict else path_date))


def _extract_reliable_path_dates(file_names: Collection[str], data_settings: DataSettings) -> dict[str, str]:
    """Return the path dates only if every path has a plausible one. Otherwise the numbers are ids."""
    try:
        dates = extract_path_dates(file_names, data_settings.path)
    except SemshiftError:
        return {}
    return dates if len(dates) == len(file_names) and all(parse_year(date) >= 1500 for date in dates.values()) else {}


def _contradicts_path(metadata_date: str, path_date: str) -> bool:
    # A path may give the first year of a decade.
    return bool(path_date and metadata_date) and not -1 <= parse_year(metadata_date) - parse_year(path_date) < 10
