"""Validation and disambiguation of document ids, so that only parts of one document share an id."""

from collections.abc import Iterable, Mapping

from semshift.corpus.readers.columns import ColumnMapping
from semshift.corpus.readers.dates import MISSING_VALUES


def has_document_ids(columns: ColumnMapping, rows: Iterable[Mapping[str, str]]) -> bool:
    """Return whether the id column identifies documents in the sampled `rows`.

    A document has one date. If an id occurs with two dates, the column identifies something else, such as speakers.
    """
    dates_by_id: dict[str, str] = {}
    for row in rows:
        document_id, date = row.get(columns.id_column or "", "").strip(), row.get(columns.date_column or "", "").strip()
        if document_id.casefold() not in MISSING_VALUES and date and dates_by_id.setdefault(document_id, date) != date:
            return False
    return True


class IdDisambiguator:
    """A record of auto-detected ids. An id that recurs in another file or with another date is a different document."""

    def __init__(self) -> None:
        self._origin_by_id: dict[str, int] = {}

    def disambiguate_id(self, document_id: str, file_prefix: str, date: str) -> str:
        """Return `document_id`, with `file_prefix` and `date` appended if it first occurred with different ones."""
        origin = hash((file_prefix, date))
        return (
            document_id
            if self._origin_by_id.setdefault(document_id, origin) == origin
            else f"{document_id} ({file_prefix}{date})"
        )
