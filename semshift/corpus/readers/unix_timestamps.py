"""Detection of Unix timestamp columns. It takes a whole column to infer the unit and to rule out years."""

import re
from datetime import date
from functools import lru_cache

from semshift.corpus.readers.dates import MISSING_VALUES

_NUMBER_PATTERN = re.compile(r"-?\d{1,19}(\.\d+)?([eE]\+?\d\d?)?")
_COMPACT_DATE_PATTERN = re.compile(r"(1[5-9]|20)\d\d(0[1-9]|1[0-2])([0-3]\d([0-2]\d[0-5]\d(\d\d)?)?)?(\.0)?")
_TIMESTAMP_COLUMN_PATTERN = re.compile(r"(?i)stamp|unix|epoch|utc")
_YEAR_1_TIMESTAMP, _YEAR_2100_TIMESTAMP = -62_135_596_800, 4_102_444_800
_EPOCH_ORDINAL = date(1970, 1, 1).toordinal()


def detect_timestamp_unit(column_name: str, cells: list[str]) -> int | None:
    """Detect whether a column contains Unix timestamps, and in which unit.

    Args:
        column_name: The column's name. A name such as `created_utc` lowers the minimum magnitude.
        cells: A sample of the column's cells.

    Returns:
        The number of units per second, or None if the cells are not timestamps.
    """
    cells = [cell.strip() for cell in cells if cell.strip().casefold() not in MISSING_VALUES]
    if not cells or not all(map(_NUMBER_PATTERN.fullmatch, cells)) or all(map(_COMPACT_DATE_PATTERN.fullmatch, cells)):
        return None
    timestamps = [float(cell) for cell in cells]
    if max(map(abs, timestamps)) < (1e5 if _TIMESTAMP_COLUMN_PATTERN.search(column_name) else 1e8):
        return None
    min_unit = max(min(timestamps) / _YEAR_1_TIMESTAMP, max(timestamps) / _YEAR_2100_TIMESTAMP)
    return next((unit for unit in (1, 10**3, 10**6, 10**9) if unit > min_unit), None)


def convert_timestamp_to_date(cell: str, units_per_second: int) -> str:
    """Convert a Unix timestamp to an ISO date in UTC. Return `cell` unchanged if it is not a valid timestamp."""
    seconds = float(cell) / units_per_second if _NUMBER_PATTERN.fullmatch(cell) else _YEAR_2100_TIMESTAMP
    return _format_epoch_day(int(seconds // 86_400)) if _YEAR_1_TIMESTAMP <= seconds < _YEAR_2100_TIMESTAMP else cell


def convert_day_count_to_date(cell: str, origin: str) -> str:
    """Convert a number of days since the ISO date `origin` to an ISO date. Return any other `cell` unchanged."""
    if not _NUMBER_PATTERN.fullmatch(cell):
        return cell
    days_since_epoch = float(cell) // 1 + date.fromisoformat(origin).toordinal() - _EPOCH_ORDINAL
    return convert_timestamp_to_date(f"{days_since_epoch * 86_400:.0f}", 1)


@lru_cache(100_000)
def _format_epoch_day(days_since_epoch: int) -> str:
    return date.fromordinal(_EPOCH_ORDINAL + days_since_epoch).isoformat()
