"""Assigns documents to periods, by date or by group name."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np

from semshift.corpus.readers.columns import normalize_cell
from semshift.corpus.readers.dates import UNKNOWN_YEAR_CODES, Date, parse_date_interpretations
from semshift.corpus.readers.period_names import require_unambiguous_century, sort_period_names
from semshift.corpus.settings import DATE_OPTIONS, MAX_PERIODS, DataSettings
from semshift.errors import SemshiftError, require

MIN_RECOMMENDED_PERIOD_TOKENS = 20_000
MIN_YEAR_CODE_DISTANCE = 500  # in years from every other date
YEAR_RANGE_PATTERN = re.compile(r"(\d{4}) ?[-–_/] ?(\d{4})")
PeriodKey = tuple[int, str] | None  # a period's ordinal and label, or None for an excluded date


@dataclass
class PeriodAssignment:
    """The periods of a corpus, and the period of each document.

    Attributes:
        labels: The period labels, in chronological order.
        document_periods: The period index of each document, or -1 where it is in no period.
        notes: Messages for the user about excluded documents and about empty or small periods.
    """

    labels: list[str]
    document_periods: np.ndarray
    notes: list[str]


def assign_periods(
    dates: Sequence[str], token_counts: np.ndarray, settings: DataSettings, source: object
) -> PeriodAssignment:
    """Assign each document to a period.

    Args:
        dates: The date of each document, as written in the input.
        token_counts: The number of tokens in each document.
        settings: The `data` options.
        source: The name of the input, for error messages.
    """
    date_ids: dict[str, int] = {}
    document_date_ids = np.array([date_ids.setdefault(date, len(date_ids)) for date in dates])
    date_strings = list(date_ids)
    unknown_dates = [] if settings.groups else _find_unknown_date_codes(date_strings)
    is_known = np.array([date_string not in unknown_dates for date_string in date_strings])
    date_token_counts = np.bincount(document_date_ids, token_counts)[is_known]
    known_keys = iter(_compute_period_keys(list(compress(date_strings, is_known)), date_token_counts, settings, source))
    period_keys = [next(known_keys) if is_known_date else None for is_known_date in is_known]
    used_keys = sorted({key for key in period_keys if key})
    require(
        len(used_keys) >= 2,
        f"{source}: the text falls in {len(used_keys)} period{'s' * (not used_keys)} "
        f"(dates such as {date_strings[0]!r}), and change needs two. "
        "Check data.period, data.start, data.end, data.groups and data.date_column.",
    )
    require(
        len(used_keys) <= MAX_PERIODS,
        f"{len(used_keys):,} periods are over the limit of {MAX_PERIODS:,}. Raise data.period.",
    )
    period_indices = {key: index for index, key in enumerate(used_keys)}
    document_periods = np.array([period_indices[key] if key else -1 for key in period_keys], np.int32)[
        document_date_ids
    ]
    labels = [label for _, label in used_keys]

    notes = []
    if undated_count := int((~is_known[document_date_ids]).sum()):
        codes = ", ".join(unknown_dates[:5])
        notes.append(f"Left out {undated_count:,} documents without a date: {codes} cannot be years of this corpus.")
    if excluded_count := int((document_periods < 0).sum()) - undated_count:
        notes.append(f"Left out {excluded_count:,} documents that fall outside the periods asked for.")
    if empty_count := max(
        used_keys[-1][0] - used_keys[0][0] + 1, len(settings.groups or settings.boundaries or [])
    ) - len(used_keys):
        notes.append(f"Left out {empty_count:,} periods that have no text.")
    period_token_counts = np.bincount(document_periods + 1, token_counts)[1:]
    small_periods = [
        label
        for label, token_count in zip(labels, period_token_counts, strict=True)
        if token_count < MIN_RECOMMENDED_PERIOD_TOKENS
    ]
    if small_periods and not settings.kind.has_provided_uses:
        notes.append(
            f"{len(small_periods)} of {len(labels)} periods are thin, "
            f"with under {MIN_RECOMMENDED_PERIOD_TOKENS:,} tokens "
            f"({', '.join(small_periods[:5])}{', ...' * (len(small_periods) > 5)}). "
            "Only large changes of frequent words can show there. "
            "Raise data.period, set data.equal_periods, or add text."
        )
    return PeriodAssignment(labels, document_periods, notes)


def _find_unknown_date_codes(date_strings: list[str]) -> list[str]:
    """Return the dates, such as -99 and 9999, whose year is a code for an unknown value and far from all others."""
    years = {text: date.year for text in date_strings if (date := parse_date_interpretations(text)[0])}
    known_years = set(years.values()) - UNKNOWN_YEAR_CODES
    return [
        text
        for text, year in years.items()
        if year in UNKNOWN_YEAR_CODES
        and min((abs(year - known_year) for known_year in known_years), default=0) > MIN_YEAR_CODE_DISTANCE
    ]


def _are_disjoint_year_ranges(date_strings: list[str]) -> bool:
    matches = [YEAR_RANGE_PATTERN.fullmatch(date_string) for date_string in sorted(date_strings)]
    # A range such as 1909-1910 is one session or season.
    ranges = [match.groups() for match in matches if match and int(match[2]) - int(match[1]) > 1]
    return len(ranges) == len(matches) and all(earlier[1] <= later[0] for earlier, later in pairwise(ranges))


def _compute_period_keys(
    date_strings: list[str], token_counts: np.ndarray, settings: DataSettings, source: object
) -> list[PeriodKey]:
    if settings.groups or not all(any(parse_date_interpretations(date_string)) for date_string in date_strings):
        keys_by_name = {
            normalize_cell(period_name): (index, period_name)
            for index, period_name in enumerate(sort_period_names(date_strings, settings.groups, source))
        }
        settings.reject_options(
            DATE_OPTIONS, f"the periods of {source} have names, such as {date_strings[0]!r}, and no dates."
        )
        return [keys_by_name.get(normalize_cell(date_string)) for date_string in date_strings]

    if _are_disjoint_year_ranges(date_strings) and not set(settings.get_non_default_options()) & set(DATE_OPTIONS):
        return [(sorted(date_strings).index(date_string), date_string) for date_string in date_strings]
    require_unambiguous_century(date_strings, source)
    candidate_keys = [
        _compute_dated_period_keys(dates, token_counts, settings, source)
        for dates in parse_date_candidates(date_strings, settings, source)
    ]
    if candidate_keys[0] != candidate_keys[-1]:
        raise_ambiguous_date_order(date_strings, source)
    return candidate_keys[0]


def parse_date_candidates(date_strings: list[str], settings: DataSettings, source: object) -> list[list[Date]]:
    """Parse the dates in each order, day first or month first, that they and `data.date_order` allow.

    Args:
        date_strings: The dates as written in the input.
        settings: The `data` options.
        source: The name of the input, for error messages.

    Returns:
        One list of dates, or two (day first, then month first) if both orders are valid and give different dates.
    """
    interpretations = [parse_date_interpretations(date_string) for date_string in date_strings]
    invalid_dates = [
        next(
            (date_string for date_string, pair in zip(date_strings, interpretations, strict=True) if not pair[index]),
            None,
        )
        for index in (0, 1)
    ]
    order_indices = [
        index
        for index, order_name in enumerate(("day_first", "month_first"))
        if settings.date_order in (None, order_name)
    ]
    candidates = [
        [pair[index] or Date(0) for pair in interpretations] for index in order_indices if not invalid_dates[index]
    ]
    if not candidates:
        causes = [
            f"{invalid_dates[index]!r} cannot have the {('day', 'month')[index]} first" for index in order_indices
        ]
        raise SemshiftError(f"{source}: {', and '.join(causes)}. Write all dates one way, or check data.date_order.")
    return candidates[:1] if candidates[0] == candidates[-1] else candidates


def raise_ambiguous_date_order(date_strings: list[str], source: object) -> None:
    """Raise a `SemshiftError` that names `source` and the first date that is valid in both orders."""
    example = next(
        date_string for date_string in date_strings if len(set(parse_date_interpretations(date_string))) == 2
    )
    raise SemshiftError(
        f"{source}: dates such as {example!r} can be read two ways. "
        "Add data.date_order=day_first or data.date_order=month_first."
    )


def _compute_dated_period_keys(
    dates: list[Date], token_counts: np.ndarray, settings: DataSettings, source: object
) -> list[PeriodKey]:
    first_year = min(dates).year if settings.start is None else settings.start
    last_year = max(dates).year if settings.end is None else settings.end
    in_range_mask = [first_year <= date.year <= last_year for date in dates]
    start_dates = []
    if settings.boundaries:
        start_dates = _parse_boundaries(settings.boundaries)
    elif settings.equal_periods:
        start_dates = _compute_equal_boundaries(dates, token_counts * in_range_mask, settings.equal_periods)
    first_days = [_get_first_day(start_date) for start_date in start_dates]

    def compute_period_key(date: Date) -> PeriodKey:
        if start_dates:
            period_index = bisect_right(first_days, _get_first_day(date)) - 1
            return (period_index, str(start_dates[period_index])) if period_index >= 0 else None
        if isinstance(settings.period, int):
            period_index = (date.year - first_year) // settings.period
            return period_index, str(first_year + period_index * settings.period)
        require(
            date.month,
            f"{source}: data.period={settings.period} needs months, and the date {date} has none. "
            "Use years, as in data.period=1.",
        )
        if settings.period == "month":
            return 12 * date.year + date.month, str(Date(date.year, date.month))
        quarter = (date.month + 2) // 3
        return 4 * date.year + quarter, f"{date.year}-Q{quarter}"

    return [
        compute_period_key(date) if is_in_range else None
        for date, is_in_range in zip(dates, in_range_mask, strict=True)
    ]


def _get_first_day(date: Date) -> Date:
    return Date(date.year, date.month or 1, date.day or 1)


def _parse_boundaries(boundaries: list) -> list[Date]:
    start_dates = []
    for boundary in boundaries:
        day_first_date, month_first_date = parse_date_interpretations(str(boundary))
        if day_first_date is None or day_first_date != month_first_date:
            raise SemshiftError(f"data.boundaries: write {boundary!r} as a year, or as in 1990-05-31.")
        start_dates.append(day_first_date)
    require(
        start_dates == sorted(set(start_dates)),
        "data.boundaries must list the first date of each period, in rising order.",
    )
    return start_dates


def _compute_equal_boundaries(dates: list[Date], token_counts: np.ndarray, period_count: int) -> list[Date]:
    """Return the start dates of periods with about equal token counts. Documents of one date stay together."""
    tokens_by_date: dict[Date, float] = {}
    for date, token_count in sorted(zip(dates, token_counts, strict=True)):
        if token_count:
            tokens_by_date[date] = tokens_by_date.get(date, 0) + token_count
    date_token_counts = np.array(list(tokens_by_date.values()))
    period_indices = (
        (np.cumsum(date_token_counts) - date_token_counts / 2) * period_count // max(date_token_counts.sum(), 1)
    )
    return [list(tokens_by_date)[index] for index in np.unique(period_indices, return_index=True)[1]]
