"""Extraction of dates from file paths. Each number is evaluated against the same position in the other paths."""

import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from semshift.corpus.readers.dates import MAX_YEAR, Date, parse_date_interpretations
from semshift.corpus.readers.discovery import strip_compression_suffix
from semshift.corpus.readers.period_names import sort_period_names
from semshift.corpus.settings import DATE_OPTIONS, DataSettings
from semshift.errors import SemshiftError

MAX_YEAR_SPAN = 200
_MONTH_REGEX, _DAY_REGEX = r"(?:0?[1-9]|1[0-2])", r"(?:0?[1-9]|[12]\d|3[01])"
_DATE_PATTERN = re.compile(
    rf"""(?<!\d)(?:
        (?P<parts>\d{{4}}(?:[-_./]{_MONTH_REGEX}[-_./]{_DAY_REGEX} | [-_.](?:0[1-9]|1[0-2])(?![kKM](?![a-z]))
            | /(?:0[1-9]|1[0-2])(?=/)))
      | (?P<compact>(?:1[5-9]|20)\d{{6}})(?:\d{{4}}|\d{{6}})?
      | (?P<quarter>\d{{4}}[-_]?[Qq][1-4])
      | (?P<year_last>\d\d?[-.]\d\d?[-.]\d{{4}})
      | (?P<month>(?:1[5-9]|20)\d\d(?:0[1-9]|1[0-2]))
      | (?P<year>\d{{4}})
    )(?!\d)""",
    re.VERBOSE,
)


class DateCandidate(NamedTuple):
    """A substring of a path that may be its date."""

    # (index of the date's first number in the path, count of numbers in the path).
    number_position: tuple[int, int]
    text: str
    date: Date
    # A full date outranks a directory named after a year, which outranks a number inside a name.
    priority: int


def strip_extension(name: str) -> str:
    """Remove the compression suffix and the extension. A numeric suffix, as in `1990.05`, is not an extension."""
    path = Path(name).with_name(strip_compression_suffix(Path(name)).name)
    return (path if path.suffix[1:2].isdigit() else path.with_suffix("")).as_posix()


def get_top_level_name(name: str) -> str:
    """Return the first directory of a relative path, or the file's stem if there is no directory."""
    return strip_extension(name).partition("/")[0]


def extract_path_dates(file_names: Collection[str], source: object) -> dict[str, str]:
    """Extract the date from each path that contains one.

    Args:
        file_names: The relative paths of all input files.
        source: The input's name in error messages.

    Returns:
        The unparsed date for each name that has one.

    Raises:
        SemshiftError: If a path contains two equally likely dates.
    """
    paths = {name: strip_extension(name) for name in file_names}
    candidates_by_name = {name: _find_date_candidates(path) for name, path in paths.items()}
    path_counts_by_number_count = Counter(len(re.findall(r"\d+", path)) for path in paths.values())
    date_counts_by_position: Counter[tuple[int, int]] = Counter()
    path_counts_by_date: Counter[Date] = Counter()
    for candidates in candidates_by_name.values():
        date_counts_by_position.update({candidate.number_position for candidate in candidates})
        path_counts_by_date.update({candidate.date for candidate in candidates})
    # The positions at which every path with the same count of numbers has a date.
    positions = {key for key, count in date_counts_by_position.items() if count == path_counts_by_number_count[key[1]]}

    dates = {}
    for name, candidates in candidates_by_name.items():
        candidates = [item for item in candidates if path_counts_by_date[item.date] < len(paths)] or candidates
        candidates = [item for item in candidates if item.number_position in positions] or candidates
        if candidates:
            dates[name] = _select_best_candidate(candidates, name, source).text
    return dates


def _select_best_candidate(candidates: list[DateCandidate], name: str, source: object) -> DateCandidate:
    max_priority = max(candidate.priority for candidate in candidates)
    first_candidate, *other_candidates = (candidate for candidate in candidates if candidate.priority == max_priority)
    for other_candidate in other_candidates:
        is_date_range = (
            first_candidate.date < other_candidate.date
            and other_candidate.date.year - first_candidate.date.year <= MAX_YEAR_SPAN
        )
        range_match = re.search(
            rf"{re.escape(first_candidate.text[-2:])}(?:\W+|_|_?to_?){re.escape(other_candidate.text[:2])}", name
        )
        if other_candidate.date != first_candidate.date and not (is_date_range and range_match):
            raise SemshiftError(
                f"{source}: the date of {name} could be {first_candidate.text} or {other_candidate.text}. "
                "Rename the files, or provide a table with the columns file and date as data.dates=FILE."
            )
    return first_candidate


def _find_date_candidates(path: str) -> list[DateCandidate]:
    """Return every substring of `path` that may be its date."""

    def get_number_position(position: int) -> tuple[int, int]:
        return len(re.findall(r"\d+", path[:position])), len(re.findall(r"\d+", path))

    candidates = []
    for match in _DATE_PATTERN.finditer(path):
        date_format = match.lastgroup or ""
        date_text = (
            f"{match[date_format][:4]}-{match[date_format][4:]}" if date_format == "month" else match[date_format]
        )
        if date_format == "year_last" and not any(parse_date_interpretations(date_text)):
            date_text = date_text[-4:]
        date = _parse_date(date_text) or _parse_date(date_text := date_text[:4] if date_format == "parts" else "")
        if not date or not 1000 <= date.year <= MAX_YEAR or _is_id(path[: match.start()], date):
            continue
        is_directory_name = match.start() == 0 and re.match(r"s?/", path[match.end() :])
        priority = 3 if date.day else 2 if date.month and date_format != "month" else 1 if is_directory_name else 0
        candidates.append(DateCandidate(get_number_position(match.start()), date_text, date, priority))

    base_name = path.rpartition("/")[2]
    if re.search(r"[^\W\d_]{3}", base_name) and (date := _parse_date(base_name)) and date.month:
        candidates.append(DateCandidate(get_number_position(len(path) - len(base_name)), base_name, date, 3))
    return candidates


def _parse_date(date_text: str) -> Date | None:
    day_first, month_first = parse_date_interpretations(date_text)
    return day_first or month_first


def _is_id(preceding_text: str, date: Date) -> bool:
    """Return whether a number is an id rather than a year, as in doc1024 or Project Gutenberg's pg1661."""
    return bool(re.search(r"(?i)(?<![a-z])pg[-_]?$", preceding_text)) or (
        preceding_text[-1:].isalpha() and date.year < 1500
    )


def extract_path_periods(file_names: Collection[str], data_settings: DataSettings) -> dict[str, str]:
    """Determine the date of each path, or else its period name, such as corpus1 for corpus1/a.txt.

    Args:
        file_names: The relative paths of all input files.
        data_settings: The data settings. With `data.groups`, every path uses its top-level name.

    Returns:
        The unparsed date or the period name for each file name.
    """
    top_level_names = {name: get_top_level_name(name) for name in file_names}
    if data_settings.groups:
        return top_level_names
    has_range_directories = all(re.match(r"\d{4}(s|[-_–]\d{4})/", name) for name in file_names)
    if has_range_directories and not set(data_settings.get_non_default_options()) & set(DATE_OPTIONS):
        return top_level_names
    dates = extract_path_dates(file_names, data_settings.path)
    if len(dates) == len(top_level_names) and len(set(dates.values())) > 1:
        return dates
    undated_names = [name for name in file_names if name not in dates]
    if all(
        (date := _parse_date(top_level_name)) and date.year <= MAX_YEAR and not re.fullmatch(r"\d{9,}", top_level_name)
        for top_level_name in top_level_names.values()
    ):
        return top_level_names
    name_templates = {re.sub(r"\d+", "0", top_level_name) for top_level_name in top_level_names.values()}
    if undated_names and len(dates) >= len(undated_names) and len(name_templates) > 1:
        raise SemshiftError(
            f"{data_settings.path}: {undated_names[0]} has no date in its path, as {next(iter(dates))} has. "
            "Rename or move it, or provide a table with the columns file and date as data.dates=FILE."
        )
    if not undated_names and len(name_templates) > 1:
        return dates
    sort_period_names(list(dict.fromkeys(top_level_names.values())), None, data_settings.path)
    return top_level_names
