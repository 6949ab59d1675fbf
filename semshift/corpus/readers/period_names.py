"""Chronological ordering of periods that have names or small numbers instead of dates."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from semshift.corpus.readers.columns import normalize_cell
from semshift.corpus.readers.dates import parse_date_interpretations
from semshift.corpus.readers.discovery import make_natural_sort_key
from semshift.errors import require

TWO_DIGIT_YEAR_PIVOT = 35  # the largest two-digit year that may belong to the 21st century


def sort_period_names(names: Sequence[str], groups: list | None, source: object) -> list[str]:
    """Sort period names chronologically.

    Args:
        names: The period names, which are ordered by the number that distinguishes them.
        groups: The value of `data.groups`. If set, it is returned as strings instead.
        source: The input's name in error messages.

    Raises:
        SemshiftError: If the names do not determine an order.
    """
    if groups:
        group_names = [str(group) for group in groups]
        require(
            len({normalize_cell(group) for group in group_names}) == len(group_names),
            "data.groups names a group twice.",
        )
        return group_names
    starts_with_number = all(name[:1].isdigit() for name in names)
    # Find the first numeric position at which the names differ.
    numbers = [re.findall(r"\d+", name)[: 1 if starts_with_number else None] for name in names]
    distinguishing_numbers = next(
        (set(column) for column in zip(*numbers, strict=False) if len(set(column)) > 1), set()
    )
    name_list = ", ".join(names[:6])
    require(
        all(int(number) < 1000 for number in distinguishing_numbers)
        and not re.search(r"(?i)\bpg[-_]?\d|\d-of-\d", name_list),
        f"{source}: the names {name_list} contain ids, not dates. Provide a table with the columns file and date as "
        "data.dates=FILE, put a year in each name, or list them in order in data.groups=[A,B].",
    )
    require(
        starts_with_number or len({re.sub(r"\d+", "0", name.casefold()) for name in names}) == 1,
        f"{source}: the names {name_list} do not show an order in time. Put a year in each, list them in order in "
        "data.groups=[A,B], or provide a table with the columns file and date as data.dates=FILE.",
    )
    require_unambiguous_century(distinguishing_numbers, source)
    return sorted(names, key=make_natural_sort_key)


def require_unambiguous_century(date_texts: Collection[str], source: object) -> None:
    """Raise a SemshiftError if the order of two-digit years depends on their century.

    Args:
        date_texts: The unparsed dates. Ordinals such as 1, 2 and 10 are accepted.
        source: The input's name in error messages.
    """
    texts_by_short_year = {
        int(match[1]): text for text in date_texts if (match := re.fullmatch(r"(\d\d?)(\.0|s)?", text))
    }
    if not texts_by_short_year:
        return
    short_years = sorted(texts_by_short_year)
    full_years = [
        date.year
        for text in date_texts
        if not re.fullmatch(r"\d\d?(\.0|s)?", text) and (date := parse_date_interpretations(text)[0])
    ]
    max_gap = max((later_year - earlier_year for earlier_year, later_year in pairwise(short_years)), default=0)
    wraps_century = max_gap >= 100 - short_years[-1] + short_years[0]
    spans_pivot = short_years[0] <= TWO_DIGIT_YEAR_PIVOT < short_years[-1] and max_gap > 5
    # If the other dates are ancient, 79 means AD 79.
    is_ambiguous = min(full_years) >= 1500 if full_years else wraps_century or spans_pivot
    require(
        not is_ambiguous,
        f"{source}: the century of years such as {texts_by_short_year[short_years[0]]!r} and "
        f"{texts_by_short_year[short_years[-1]]!r} is unknown. Write them "
        "with four digits or as in '79 AD', or list the periods in order in data.groups=[A,B].",
    )
