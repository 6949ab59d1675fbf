from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from semshift.corpus.periods import assign_periods
from semshift.corpus.readers.dates import Date, parse_date_interpretations
from semshift.corpus.readers.unix_timestamps import convert_timestamp_to_date, detect_timestamp_unit
from semshift.corpus.settings import DataSettings
from semshift.errors import SemshiftError


def assign_period_labels(dates, token_counts=None, **options):
    periods = assign_periods(dates, np.array(token_counts or [1] * len(dates)), DataSettings(**options), "a.csv")
    return [periods.labels[index] if index >= 0 else None for index in periods.document_periods]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1990.0", (1990,)),
        ("1066", (1066,)),
        ("-44", (-44,)),
        ("44 BC", (-44,)),
        ("1950s", (1950,)),
        ("1950-1959", (1950,)),
        ("1990-05", (1990, 5)),
        ("5/1990", (1990, 5)),
        ("1990-Q3", (1990, 7)),
        ("1600-02-29T23:59:59-05:00", (1600, 2, 29)),
        ("May 1990", (1990, 5)),
        ("Sept. 3rd, 1783", (1783, 9, 3)),
        ("Wed Oct 10 20:19:24 +0000 2018", (2018, 10, 10)),
        ("1539202764", (2018, 10, 10)),
    ],
)
def test_common_date_formats_are_parsed(text, expected):
    assert parse_date_interpretations(text) == (Date(*expected),) * 2


@pytest.mark.parametrize("text", ["1/2/90", "3 May 90", "1990-02-30", "1990-13-01", "33000", "May", "soon", "1990.5x"])
def test_incomplete_or_invalid_dates_are_not_parsed(text):
    assert parse_date_interpretations(text) == (None, None)


@given(st.dates(date(1000, 1, 1)))
def test_dates_round_trip_through_each_format(day):
    expected = Date(day.year, day.month, day.day)
    for date_format in ("%Y-%m-%d", "%Y/%m/%d 10:30", "%Y%m%d", "%d %B %Y", "%b %d, %Y", "%d-%b-%Y"):
        assert parse_date_interpretations(day.strftime(date_format)) == (expected, expected)
    assert (
        parse_date_interpretations(day.strftime("%d.%m.%Y"))[0]
        == parse_date_interpretations(day.strftime("%m/%d/%Y 1:00 PM"))[1]
        == expected
    )


def test_ambiguous_day_and_month_order_requires_date_order():
    ambiguous_dates = ["01/02/1990", "03/04/1991"]
    assert assign_period_labels(ambiguous_dates) == ["1990", "1991"]
    with pytest.raises(SemshiftError, match=r"'01/02/1990' can be read two ways.*data\.date_order"):
        assign_period_labels(ambiguous_dates, period="month")
    assert assign_period_labels(ambiguous_dates, period="month", date_order="month_first") == ["1990-01", "1991-03"]
    assert assign_period_labels([*ambiguous_dates, "13/04/1991"], period="month") == ["1990-02", "1991-04", "1991-04"]
    with pytest.raises(SemshiftError, match="Write all dates one way"):
        assign_period_labels(["13/01/1990", "01/13/1991"])


def test_period_options_assign_expected_labels():
    years = ["1993", "1999", "2003", "2014"]
    assert assign_period_labels(years, period=10) == ["1993", "1993", "2003", "2013"]
    assert assign_period_labels(years, period=10, start=1990, end=2010) == ["1990", "1990", "2000", None]
    assert assign_period_labels(years, boundaries=[1995, "2003-01-01"]) == [None, "1995", "2003-01-01", "2003-01-01"]
    assert assign_period_labels(years, [30, 10, 10, 10], equal_periods=2) == ["1993", "1999", "1999", "1999"]
    assert assign_period_labels(["-50", "-41", "5"], period=10) == ["-50", "-50", "0"]
    assert assign_period_labels(["1990-03-31", "1990-04-01"], period="quarter") == ["1990-Q1", "1990-Q2"]
    assert assign_period_labels(["Late", "early", "other"], groups=["early", "late"]) == ["late", "early", None]
    with pytest.raises(SemshiftError, match="needs months"):
        assign_period_labels(years, period="month")


@pytest.mark.parametrize("years", ["98 99 00 01", "98 99 0 1", "50 20", "1998 99", "80s 90s 00s"])
def test_two_digit_years_with_ambiguous_century_are_rejected(years):
    with pytest.raises(SemshiftError, match=r"century.*data\.groups"):
        assign_period_labels(years.split())


def test_ordinals_and_ancient_years_are_not_two_digit_years():
    for years in ([str(index) for index in range(25, 71)], ["14", "79", "117", "1600"]):
        assert assign_period_labels(years) == years
    assert assign_period_labels(["00", "98"], groups=[98, "00"]) == ["00", "98"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2e3", (2000,)),
        ("946684799", (1999, 12, 31)),
        ("-631152000", (1950, 1, 1)),
        ("19900531120000", (1990, 5, 31)),
        ("7. Jänner 1931", (1931, 1, 7)),
        ("mardi 1er août 1944", (1944, 8, 1)),
        ("5 de mayo de 1862", (1862, 5, 5)),
        ("12 апреля 1961 г.", (1961, 4, 12)),
        ("Okt. 1989", (1989, 10)),
        ("1964年10月10日", (1964, 10, 10)),
        ("listopad 1989", (1989,)),  # November in Czech, October in Croatian
    ],
)
def test_numeric_and_localized_date_formats_are_parsed(text, expected):
    assert parse_date_interpretations(text) == (Date(*expected),) * 2


@given(st.lists(st.dates(date(1, 1, 2), date(2099, 12, 31))), st.sampled_from([1, 1000, 10**6, 10**9]))
def test_unix_timestamp_unit_is_detected_for_any_year(days, ticks_per_second):
    days = [date(2001, 2, 3), *days]
    cells = [
        str(((day - date(1970, 1, 1)).days * 86_400 + 3_600) * ticks_per_second)
        for day in days
        if ticks_per_second < 10**9 or day.year > 1700
    ]
    assert detect_timestamp_unit("when", cells) == ticks_per_second
    assert {convert_timestamp_to_date(cell, ticks_per_second) for cell in cells} == {
        str(day) for day in days if ticks_per_second < 10**9 or day.year > 1700
    }


def test_years_and_compact_dates_are_not_unix_timestamps():
    assert (
        detect_timestamp_unit("timestamp", ["1990", "2000"])
        is detect_timestamp_unit("timestamp", ["19900531", "199005311200"])
        is None
    )
    assert detect_timestamp_unit("timestamp", ["86400", "31536000"]) == 1
