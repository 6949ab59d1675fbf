"""Quoted and unquoted delimited files."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from semshift.corpus.readers.columns import ColumnMapping
from semshift.corpus.readers.delimited import read_delimited
from semshift.corpus.settings import DataSettings
from semshift.errors import SemshiftError
from tests.support.readers import write_file


def parse_rows(directory, content):
    path = write_file(directory / "quotes.csv", content)
    _, lines, _ = read_delimited(path, "utf-8", lambda header: ColumnMapping(header, DataSettings(), "text"))
    return [cells for _, cells in lines]


@pytest.mark.parametrize("separator", ",;\t|")
def test_unclosed_quote_does_not_merge_rows(tmp_path, separator):
    table = [["1900", '"Go on'], ["1950", "Calm"], ["2000", 'A pipe of 12"'], ["2001", '"Well" he said']]
    assert parse_rows(tmp_path, "".join(separator.join(row) + "\n" for row in [["year", "text"], *table])) == table


def test_last_column_may_contain_the_pipe_delimiter(tmp_path):
    actual_rows = parse_rows(tmp_path, 'year|text\n1900|Calm\n1901|A|B\n1902|"C|D\n1903|E\n')
    assert actual_rows[1:] == [["1901", "A|B"], ["1902", '"C|D'], ["1903", "E"]]
    with pytest.raises(SemshiftError, match="line 3: 3 cells, but the header has 2"):
        parse_rows(tmp_path, "text|year\nCalm|1900\nA|B|1901\n")


def test_unclosed_quote_in_a_quoted_table_raises(tmp_path):
    with pytest.raises(SemshiftError, match="line 3: a quote"):
        parse_rows(tmp_path, 'year,text\n1900,"One, two"\n1950,"Go on\n2000,A pipe of 12"\n')


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('"year","text"\n"1900","The "Old" way, again"\n', [["1900", 'The "Old" way, again']]),
        ('year,text\n1900,"The \\"Old\\" way,\nagain"\n', [["1900", 'The "Old" way,\nagain']]),
        ('"text"\t"year"\n"r1"\t"Calm"\t1900\n', [["Calm", "1900"]]),
        ('"text" "year"\n"1" "Calm sea" 1900\n', [["Calm sea", "1900"]]),
        (
            'year,text\n1900,"Some\n1,000 men"\n1901,"In\n1899, too"\n',
            [["1900", "Some\n1,000 men"], ["1901", "In\n1899, too"]],
        ),
        ('who|year|text\n"Al|1900|Calm"\n', [['"Al', "1900", 'Calm"']]),
    ],
    ids=["inner quotes", "backslashes", "row names", "spaces", "prose like rows", "across cells"],
)
def test_quoting_dialects_are_detected(tmp_path, content, expected):
    assert parse_rows(tmp_path, content) == expected


@given(st.lists(st.text('ab ",;|\t\n\\', min_size=1).map("x{}".format), min_size=1), st.sampled_from(",;\t|"))
def test_csv_writer_output_round_trips(tmp_path_factory, texts, separator):
    table, buffer = [[str(1900 + index), text] for index, text in enumerate(texts)], io.StringIO()
    csv.writer(buffer, delimiter=separator, lineterminator="\n").writerows([["year", "text"], *table])
    assert parse_rows(tmp_path_factory.getbasetemp(), buffer.getvalue()) == table


@given(st.lists(st.text('ab ",', min_size=1), min_size=1), st.sampled_from("\t|"))
def test_unquoted_table_preserves_rows_and_characters(tmp_path_factory, texts, separator):
    lines = [f"{index}{separator}{1900 + index}{separator}{text}\n" for index, text in enumerate(texts)]
    actual_rows = parse_rows(tmp_path_factory.getbasetemp(), f"id{separator}year{separator}text\n" + "".join(lines))
    assert [(year, text.replace('"', "").strip()) for _, year, text in actual_rows] == [
        (str(1900 + index), text.replace('"', "").strip()) for index, text in enumerate(texts)
    ]
