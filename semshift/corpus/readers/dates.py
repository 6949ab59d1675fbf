"""Parsing of dates in common formats into (year, month, day), with 0 for an unspecified component."""

import calendar
import re
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from dateutil import parser

from semshift.corpus.readers.month_names import parse_localized_date

MISSING_VALUES = frozenset(
    ["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "n.d.", "nd", "undated", "unknown", "?", "-"]
) | {"n.d", "[n.d.]", "s.d.", "[s.d.]", "s.a.", "[s.a.]", "o.j.", "no date", "0001-01-01"}
MIN_YEAR, MAX_YEAR = -3500, 2100
# Years that data sets write for an unknown date. `assign_periods` excludes them if no other date is near.
UNKNOWN_YEAR_CODES = frozenset([0, -1, -8, -9, -77, -88, -98, -99, 888, 999, -999, 7777, 8888, 9998, 9999, -9999])
_TIME_REGEX = r"(?:[T, ]+\d{1,2}:?\d\d.*)?"
_COMPACT_DATE_REGEX = r"(\d{4})(\d\d)(\d\d)(?:\.0|T.*|[0-2]\d[0-5]\d(?:[0-5]\d)?)?"
_YEAR_PATTERN = re.compile(r"(-?\d{1,4})(?:[.,]0+|s)?|(\d{4}) ?[-–_/] ?\d{4}")
_ERA_PATTERN = re.compile(r"(\d{1,4}) ?(bce?|ce|ad)", re.IGNORECASE)
_QUARTER_PATTERN = re.compile(r"(\d{4})[- _]?q([1-4])|q([1-4])[- _/]?(\d{4})", re.IGNORECASE)
_YEAR_FIRST_PATTERN = re.compile(rf"(-?\d{{4}})[-/._](\d\d?)(?:[-/._](\d\d?){_TIME_REGEX})?|{_COMPACT_DATE_REGEX}")
_EAST_ASIAN_PATTERN = re.compile(r"(\d{4}) ?[年년] ?(?:(\d\d?) ?[月월] ?(?:(\d\d?) ?[日일].*)?)?")
_YEAR_LAST_PATTERN = re.compile(rf"(\d\d?)[-/.] ?(?:(\d\d?)[-/.] ?)?(\d{{4}}){_TIME_REGEX}")

_APPROXIMATION_PATTERN = re.compile(
    r"(?i)[\[\]()?©~]|\.$|\b(?:c|ca|circa|approx|about|around|probably|between|um|vers|early|mid|late)(?![a-z])[.-]?"
)
_SEASON_OR_MONTH_REGEX = (
    r"(?:spring|summer|autumn|fall|winter|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)"
)
# A year with seasons, a range of months, or a second year.
_YEAR_RANGE_PATTERN = re.compile(
    rf"(?i)(?:{_SEASON_OR_MONTH_REGEX}\W*){{0,2}}(\d{{4}})(?:'s|-|(?: ?{_SEASON_OR_MONTH_REGEX}(?: \d\d?)?\W*){{0,2}}"
    rf"(?: ?(?:[-–/,]|or|and|to|(?<=-)) ?(?P<end>\d{{1,4}})(?: {_SEASON_OR_MONTH_REGEX})?)?)"
)


class Date(NamedTuple):
    """A calendar date whose `month` and `day` are 0 if unspecified."""

    year: int
    month: int = 0
    day: int = 0

    def __str__(self) -> str:
        return f"{self.year}" + "".join(f"-{component:02}" for component in self[1:] if component)

    def is_valid(self) -> bool:
        """Return whether the month and day exist in the proleptic Gregorian calendar or are unspecified."""
        days_in_month = calendar.monthrange(2000 + self.year % 400, self.month)[1] if 1 <= self.month <= 12 else 0
        return 0 <= self.month <= 12 and self.day <= days_in_month


@lru_cache(100_000)
def parse_date_interpretations(text: str) -> tuple[Date | None, Date | None]:
    """Parse `text` under both day-month orders.

    Returns:
        The day-first and the month-first interpretation. Each is None if it is not a valid date.
    """
    text = text.strip().replace("−", "-")
    if (match := _YEAR_LAST_PATTERN.fullmatch(text)) and match[2]:
        first_number, second_number, year = map(int, match.groups())
        dates: list[Date | None] = [Date(year, second_number, first_number), Date(year, first_number, second_number)]
    else:
        dates = [_parse_unambiguous_date(text)] * 2
    day_first, month_first = (date if date and date.is_valid() else None for date in dates)
    if not (day_first or month_first) and len(text) < 60:
        exact_text = _APPROXIMATION_PATTERN.sub("", text).strip()
        if exact_text != text and re.search(r"\d{3}", text):
            return parse_date_interpretations(exact_text)
        day_first = month_first = _parse_year_range(text)
    return day_first, month_first


def _parse_year_range(text: str) -> Date | None:
    """Return the first year of a range such as `1912-13`, `Spring 1990`, `1988 Jul-Aug` or the decade `185-`."""
    if re.fullmatch(r"[12]\d\d[-uxX]", text):
        return Date(10 * int(text[:3]))
    match = _YEAR_RANGE_PATTERN.fullmatch(text)
    is_ascending = match and (not match["end"] or match["end"] > match[1][-len(match["end"]) :])
    return Date(int(match[1])) if match and (is_ascending or re.search("[a-z]", text)) else None


def _parse_unambiguous_date(text: str) -> Date | None:
    if match := _YEAR_PATTERN.fullmatch(text):
        return Date(int(match[1] or match[2]))
    if match := _YEAR_FIRST_PATTERN.fullmatch(text):
        return Date(*(int(component) for component in match.groups() if component))
    if match := _YEAR_LAST_PATTERN.fullmatch(text):
        return Date(int(match[3]), int(match[1]))
    if match := re.fullmatch(r"((?:1[5-9]|20)\d\d)(0[1-9]|1[0-2])(?:\.0)?", text):
        return Date(int(match[1]), int(match[2]))
    if match := _QUARTER_PATTERN.fullmatch(text):
        return Date(int(match[1] or match[4]), 3 * int(match[2] or match[3]) - 2)
    if match := _ERA_PATTERN.fullmatch(text):
        return Date(int(match[1]) * (-1 if match[2][0] in "bB" else 1))
    if match := _EAST_ASIAN_PATTERN.fullmatch(text):
        return Date(*(int(component) for component in match.groups() if component))
    if re.fullmatch(r"\d(\.\d+)?[eE]\+?\d\d?", text):
        # R and spreadsheets write round numbers in scientific notation.
        return _parse_unambiguous_date(str(float(text))) if float(text) < 1e15 else None
    if match := re.fullmatch(r"(-?\d{9}|-?[1-3]\d{9})(\.\d+)?|(1\d{9})\d{3}", text):
        return Date(*(datetime(1970, 1, 1) + timedelta(seconds=int(match[1] or match[3]))).timetuple()[:3])
    if english_date := _parse_english_date(text):
        return english_date
    return Date(*components) if (components := parse_localized_date(text)) else None


def is_full_date(text: str) -> bool:
    """Return whether `text` is a date with a four-digit year."""
    return bool(re.search(r"\d{4}", text)) and any(parse_date_interpretations(text))


def is_possible_year(year: int) -> bool:
    """Return whether `year` is in range, is of the Buddhist era, or is a code for an unknown date."""
    return MIN_YEAR <= year <= MAX_YEAR or 2400 <= year < 2600 or year in UNKNOWN_YEAR_CODES


def parse_year(text: str) -> int:
    """Return the year of the date in `text`, or 0 if `text` is not a date."""
    return next((date.year for date in parse_date_interpretations(text) if date), 0)


def _parse_english_date(text: str) -> Date | None:
    words, years = re.findall(r"[^\W\d_]{3,}", text), re.findall(r"\d{4}", text)
    if not any(parser.parserinfo().month(word) for word in words):
        return None
    try:
        # Parsing with two different default days shows whether the text specifies a day.
        parsed_date, control_date = (
            parser.parse(text, default=datetime(2000, 1, day), ignoretz=True) for day in (1, 2)
        )
    except (ValueError, OverflowError):
        return None
    day = parsed_date.day if parsed_date == control_date else 0
    return Date(parsed_date.year, parsed_date.month, day) if f"{parsed_date.year:04}" in years else None
