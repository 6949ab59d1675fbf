"""Formatting of the date range of each period. A period's label usually gives only its start."""

from semshift.corpus.index import DatedCorpus
from semshift.corpus.periods import YEAR_RANGE_PATTERN
from semshift.corpus.readers.dates import Date, parse_date_interpretations

RANGE_SEPARATOR = "–"


def format_period_spans(corpus: DatedCorpus, years_per_period: int | None) -> list[str]:
    """Format the date range of each period, such as 1990–1999.

    Args:
        corpus: The corpus, divided into periods.
        years_per_period: The length of every period, or None if their lengths differ.

    Returns:
        One range for each period. The last ends with the year of its latest document.
    """
    labels = corpus.periods.labels
    if years_per_period == 1:
        return [YEAR_RANGE_PATTERN.sub(rf"\1{RANGE_SEPARATOR}\2", label) for label in labels]
    start_dates = [parse_date_interpretations(label)[0] or Date(0) for label in labels]
    end_years = (
        [start_date.year + years_per_period - 1 for start_date in start_dates]
        if years_per_period
        else [start_date.year - (start_date[1:] <= (1, 1)) for start_date in start_dates[1:]] + [0]
    )
    last_dates = corpus.documents["date"].filter(corpus.periods.document_periods == len(labels) - 1).unique()
    end_years[-1] = max(date.year for date_text in last_dates for date in parse_date_interpretations(date_text) if date)
    return [
        label if label == str(end_year) else f"{label}{RANGE_SEPARATOR}{end_year}"
        for label, end_year in zip(labels, end_years, strict=True)
    ]
