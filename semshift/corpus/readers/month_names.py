"""Parsing of dates with non-English month names, using Babel's locale data."""

# ruff: noqa: SIM905
import re
from collections import defaultdict
from functools import cache

_LOCALE_NAMES = (
    "af ar bg ca cs cy da de de_AT el es et eu fa fi fr ga gl he hi hr hu id is it lt lv mk ms nb nl pl pt ro ru sk "
    "sl sq sr sr_Latn sv sw tr uk"
).split()
_WORDS_FOR_YEAR = ("года", "року", "roku", "anno")
_WORD_PATTERN = re.compile(r"[^\s\d.,/()'’_-]+")


@cache
def _load_calendar_names() -> tuple[dict[str, set[int]], dict[str, set[int]], set[str]]:
    """Return the month numbers for each full name and for each abbreviation, and the set of weekday names."""
    from babel import Locale

    months_by_width: dict[str, dict[str, set[int]]] = {"wide": defaultdict(set), "abbreviated": defaultdict(set)}
    day_names = set(_WORDS_FOR_YEAR)
    for locale in map(Locale.parse, _LOCALE_NAMES):
        for context in ("format", "stand-alone"):
            for width, months_by_name in months_by_width.items():
                for month_number, name in locale.months[context][width].items():
                    for word in _WORD_PATTERN.findall(name.casefold())[-1:]:
                        months_by_name[word].add(month_number)
                day_names.update(
                    word for name in locale.days[context][width].values() for word in _WORD_PATTERN.findall(name)
                )
    return dict(months_by_width["wide"]), dict(months_by_width["abbreviated"]), {day.casefold() for day in day_names}


def parse_localized_date(text: str) -> tuple[int, int, int] | None:
    """Parse a date that contains a non-English month name.

    Returns:
        (year, month, day) with 0 for an unknown component, or None if `text` is not such a date. Only the year is set
        if the name denotes different months in different languages, as "listopad" does.
    """
    text = re.sub(r"\d\d?:\d\d.*", "", text.casefold())
    numbers, words = sorted(re.findall(r"\d+", text), key=len), _WORD_PATTERN.findall(text)
    if not words or list(map(len, numbers)) not in ([4], [1, 4], [2, 4]):
        return None
    full_names, abbreviated_names, day_names = _load_calendar_names()
    month_names = [word for word in words if word in full_names] or [
        word for word in words if word in abbreviated_names and len(word) > 2
    ][-1:]
    if not month_names or any(len(word) > 3 and word not in day_names and word not in month_names for word in words):
        return None
    month_numbers = full_names.get(month_names[-1]) or abbreviated_names[month_names[-1]]
    day = int(numbers[0]) if len(numbers) == 2 else 0
    return (int(numbers[-1]), min(month_numbers), day) if len(month_numbers) == 1 else (int(numbers[-1]), 0, 0)
