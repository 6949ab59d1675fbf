"""Following the advice of an error message makes the input readable."""

import re

import pytest

from semshift.errors import SemshiftError
from tests.support.readers import load_test_corpus, write_file

TEXT = "Boats sail by."


def format_table(header, *rows):
    return {"a.csv": f"{header}\n" + "".join(f"{row},{TEXT}\n" for row in rows)}


def format_files(template, *names):
    return {name: template.format(TEXT) for name in names or ("1900.txt", "2000.txt")}


DATE_TABLE = "file,date\n{},1900\n{},2000\n"
MAIL = "From: ida\nSubject: a\n\nCafé"
# Each case has its files, a part of the message, and the options that follow it.
CASES = [
    (format_table("date,year,text", "2011,1900", "2015,2000"), "data.date_column=NAME", {"date_column": "year"}),
    (format_table("birth_year,text", 1900, 2000), "data.date_column=NAME", {"date_column": "birth_year"}),
    (format_table("date,wann,text", "soon,1900", "late,2000"), "data.date_column=NAME", {"date_column": "wann"}),
    (format_table("date,text", "old", "new"), "data.groups=[A,B]", {"groups": ["old", "new"]}),
    (format_table("year,rede", 1900, 2000), "data.text_column=NAME", {"text_column": "rede"}),
    (format_table("year,text,rede", "1900,1", "2000,2"), "data.text_column=NAME", {"text_column": "rede"}),
    (format_table("date,text", 100, 36600), "data.date_origin=1899-12-30", {"date_origin": "1899-12-30"}),
    (format_table("date,text", -25500, 10957), "data.date_origin=1970-01-01", {"date_origin": "1970-01-01"}),
    (format_table("date,text", -21900, 14700), "data.date_origin=1960-01-01", {"date_origin": "1960-01-01"}),
    (format_table("date,text", 98, "01"), "data.groups=[A,B]", {"groups": ["98", "01"]}),
    (
        {"a.json": f'{{"a": [{{"on": 1900, "b": {{"rede": "{TEXT}"}}}}, {{"on": 2000, "b": {{"rede": "{TEXT}"}}}}]}}'},
        "among 'a.on', 'a.b.rede'. Specify it with data.text_column=NAME",
        {"text_column": "a.b.rede", "date_column": "a.on"},
    ),
    (
        {"a.xml": f"<a><b on='1900'><p>{TEXT}</p></b><b on='2000'><p>{TEXT}</p></b></a>"},
        "data.date_column=NAME",
        {"date_column": "on"},
    ),
    (format_files("<a><b>Boats</b></a>"), "data.text_column=NAME", {"text_column": "b"}),
    (format_files("<a><b>{} 1 < 2</b></a>"), "data.reader=text", {"reader": "text"}),
    (format_files("<a><p>{} Café au lait</p></a>"), "data.encoding=cp1252", {"encoding": "cp1252"}),
    (format_files("Café"), "data.encoding=cp1252", {"encoding": "cp1252"}),
    (format_files(MAIL), "data.encoding=cp1252", {"encoding": "cp1252"}),
    (format_files("a/DT b/NN c/VB d/NN"), "data.tokenizer=whitespace", {"tokenizer": "whitespace"}),
    (format_files("{}", "old.txt", "new.txt"), "data.groups=[A,B]", {"groups": ["old", "new"]}),
    (format_files("{}", "pg1400.txt", "pg1661.txt"), "data.groups=[A,B]", {"groups": ["pg1400", "pg1661"]}),
    (format_files("{}", "pg1400.txt", "pg1661.txt"), "data.dates=FILE", {"dates": DATE_TABLE}),
    (format_files("{}", "1850_vol_1900.txt", "1860_vol_1890.txt"), "data.dates=FILE", {"dates": DATE_TABLE}),
    (format_files("{}", "1990.txt", "notes.txt"), "data.dates=FILE", {"dates": DATE_TABLE}),
]


@pytest.mark.parametrize(("files", "advice", "options"), CASES, ids=[advice[-24:] for _, advice, _ in CASES])
def test_advice_works_when_followed(tmp_path, files, advice, options):
    for name, content in files.items():
        write_file(tmp_path / "texts" / name, content.encode("cp1252"))
    with pytest.raises(SemshiftError, match=re.escape(advice)):
        load_test_corpus(tmp_path / "texts")
    if "dates" in options:
        options = {"dates": str(write_file(tmp_path / "dates.csv", DATE_TABLE.format(*files)))}
    assert load_test_corpus(tmp_path / "texts", **options).periods.labels == options.get("groups", ["1900", "2000"])
