"""The choice among several dates, and values that are not dates."""

import pytest

from semshift.corpus.readers.dates import Date, parse_date_interpretations
from semshift.errors import SemshiftError
from tests.corpus.readers.test_dates import assign_period_labels
from tests.support.readers import load_test_corpus, read_documents, read_texts, write_file


def write_table(directory, header, *rows):
    return write_file(directory / "a.csv", f"{header},text\n" + "".join(f"{row},Boats sail.\n" for row in rows))


def read_years(path, **options):
    return [parse_date_interpretations(document.date)[0].year for document in read_documents(path, **options)]


@pytest.mark.parametrize(
    ("header", "first_row", "second_row"),
    [
        ("yearOfBirth,Published", "1870,1900", "1860,2000"),
        ("last_updated,date_written", "2020-01-01,1900-05-05", "2019-01-01,2000-05-05"),
        ("created_at,publication_year", "2021-01-01,1900", "2020-01-01,2000"),
        ("scrape_date,user_created,posted", "2021-01-01,1890-01-01,1900-01-01", "2021-01-01,1990-01-01,2000-01-01"),
        ("Date,Month,Year", "30,Jan,1900", "2,Feb,2000"),
        ("date,year", "1/2/00,1900", "3/4/00,2000"),
        ("date,year", "-25567,1900", "10957,2000"),
        ("decade,year,time", "1890,1900,1030", "1990,2000,1545"),
        ("date,year", "1900-02-03,1900", "2000-01-01,2000"),
        ("date,created_at", "1900-02-03,", ",2000-01-01"),
        ("published,year", "true,1900", "false,2000"),
    ],
)
def test_date_of_the_text_is_selected(tmp_path, header, first_row, second_row):
    assert read_years(write_table(tmp_path, header, first_row, second_row)) == [1900, 2000]


@pytest.mark.parametrize(
    ("name", "content", "ranges"),
    [
        ("a.csv", "date,year,text\n2011-01-01,1900,A\n2012-01-01,1950,B\n", "2011 to 2012.*1900 to 1950"),
        ("a.csv", "written,published,text\n1900,1960,A\n1950,1990,B\n", "1900 to 1950.*1960 to 1990"),
        ("a.jsonl", '{"meta": {"year": 1900}, "date": "2011-01-01", "text": "A"}', "2011 to 2011.*1900 to 1900"),
        ("a.xml", "<r><date>2011</date><p>A</p><issued>1900</issued></r>", "2011 to 2011.*1900 to 1900"),
        ("a.xml", '<r><date type="a">2011</date><date type="b">1900</date><p>A</p></r>', "2011.*'date_b' .1900"),
        ("a.vrt", '<doc date="2011" year="1900">\nA\tX\ta\n</doc>\n', "2011 to 2011.*1900 to 1900"),
    ],
)
def test_disagreeing_dates_are_rejected_with_their_ranges(tmp_path, name, content, ranges):
    with pytest.raises(SemshiftError, match=f"the date could be.*{ranges}"):
        read_documents(write_file(tmp_path / name, content))


@pytest.mark.parametrize("header", ["birth_year,age", "update_date,age", "date,month"])
def test_only_an_option_selects_a_date_of_something_else(tmp_path, header):
    with pytest.raises(SemshiftError, match=r"do not show the year of the text"):
        read_documents(write_table(tmp_path, header, "12,3"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *[(text, (1790,)) for text in ("ca. 1790", "c1790", "[circa 1790?]", "um 1790", "(1790)", "1790.", "~1790")],
        *[(text, (1790,)) for text in ("179-", "[179-?]", "179u", "1790's", "early 1790s", "1790-", "1790 or 1791")],
        *[(text, (1912,)) for text in ("1912-13", "1912/13", "1912–18", "between 1912 and 1915", "1912 to 1913")],
        *[(text, (1990,)) for text in ("Spring 1990", "1990 Fall", "Winter 1990-91", "1990 Dec-1991 Jan")],
        *[(text, (1990,)) for text in ("1990 Sep 1-15", "Fall/Winter 1990")],
        ("1990 Jul-Aug", (1990, 7)),
        ("199005", (1990, 5)),
        ("[12 May 1790]", (1790, 5, 12)),
    ],
)
def test_catalogue_dates_are_parsed(text, expected):
    assert parse_date_interpretations(text) == (Date(*expected),) * 2


@pytest.mark.parametrize("text", ["1990-13", "199013", "before 1800", "c1", "Room 1990", "18th century"])
def test_other_text_with_numbers_is_no_date(text):
    assert parse_date_interpretations(text) == (None, None)


@pytest.mark.parametrize("code", ["-99", "9999", "-1", "0", "999.0", "9999-12-31", "0000-00-00"])
def test_codes_for_unknown_years_become_no_period(tmp_path, code):
    corpus = load_test_corpus(write_table(tmp_path, "year", 1900, code, 2000))
    assert corpus.periods.labels == ["1900", "2000"]
    assert any(note.startswith(f"Left out 1 documents without a date: {code}") for note in corpus.notes)


def test_codes_are_years_in_an_ancient_corpus():
    assert assign_period_labels(["-99", "-44", "120"]) == ["-99", "-44", "120"]


def test_year_ranges_are_period_labels():
    assert assign_period_labels(["1970-2015", "1929-1965"]) == ["1970-2015", "1929-1965"]
    assert assign_period_labels(["1850-1855", "1851-1860"]) == ["1850", "1851"]
    assert assign_period_labels(["1909/1910", "1910/1911"]) == ["1909", "1910"]


def test_numbers_in_names_never_override_or_complete_document_dates(tmp_path):
    for name, date in ("1601.xml", "1900"), ("1602.xml", ""), ("1603.xml", "1850"):
        write_file(tmp_path / name, f'<letter date="{date}"><p>Dear Ida</p></letter>')
    assert read_texts(tmp_path) == [("1900", "Dear Ida"), ("1850", "Dear Ida")]


def test_size_after_a_year_in_a_name_is_no_month(tmp_path):
    for name in "web_1900_10M.txt", "web_2000_10K.txt":
        write_file(tmp_path / name, "Boats sail.")
    assert [date for date, _ in read_texts(tmp_path)] == ["1900", "2000"]
