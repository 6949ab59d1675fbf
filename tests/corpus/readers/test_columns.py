"""Metadata columns and document ids."""

import json

import pandas as pd
import polars as pl

from semshift.corpus.readers.discovery import find_files
from semshift.corpus.readers.document_reader import DocumentReader
from semshift.corpus.settings import DataSettings
from tests.support.readers import write_file


def read_documents(path, **options):
    return list(DocumentReader(DataSettings(path=str(path), **options)).read_files(find_files(str(path))))


def read_document_ids(path, **options):
    return [document.id for document in read_documents(path, **options)]


def test_metadata_columns_keep_their_names(tmp_path):
    expected = {"Year": "1990", "Party Name": "Green"}
    assert (
        read_documents(write_file(tmp_path / "a.csv", "Year,text, Party Name\n1990,Words,Green\n"))[0].metadata
        == expected
    )
    table = {"Year": [1990], "text": ["Words"], "Party Name": ["Green"]}
    for frame in (pl.DataFrame(table), pd.DataFrame(table)):
        assert next(DocumentReader(DataSettings()).read_frame(frame)).metadata == expected
    write_file(tmp_path / "texts/a.txt", "Words")
    dates_path = write_file(tmp_path / "dates.csv", "file,Year,Party Name\na.txt,1990,Green\n")
    assert read_documents(tmp_path / "texts", dates=str(dates_path))[0].metadata == {"file": "a.txt", **expected}


def test_duplicate_and_unnamed_columns_are_retained(tmp_path):
    (document,) = read_documents(write_file(tmp_path / "a.csv", ",year,text,tag,tag\n0,1990,Words,a,b\n"))
    assert document.metadata == {"column 1": "0", "year": "1990", "tag": "a", "tag (2)": "b"}


def test_key_that_first_occurs_in_a_late_record_is_retained(tmp_path):
    records = [{"year": 1990, "text": "Words"}] * 2000 + [{"year": 1991, "text": "Words", "genre": "verse"}]
    path = write_file(tmp_path / "a.jsonl", "\n".join(map(json.dumps, records)))
    assert read_documents(path)[-1].metadata == {"year": "1991", "genre": "verse"}


def test_only_rows_of_one_document_share_an_id(tmp_path):
    path = tmp_path / "a.csv"
    assert read_document_ids(write_file(path, "id,year,text\n3,1990,A\n3,1990,B\n,1990,C\nNA,1991,D\n")) == [
        "3",
        "3",
        "row 3",
        "row 4",
    ]
    assert read_document_ids(write_file(path, "title,year,text\nEditorial,1990,A\nEditorial,1990,B\n")) == ["1", "2"]
    assert read_document_ids(write_file(path, "PT,ID,year,text,UT\nJ,SALT,1990,A,W1\nJ,SALT,1990,B,W2\n")) == [
        "W1",
        "W2",
    ]
    write_file(path, "id,year,text\nann,1990,A\nann,1990,B\nann,1991,C\n")
    assert read_document_ids(path) == ["1", "2", "3"] and read_document_ids(path, id_column="id") == ["ann"] * 3


def test_ids_repeated_across_files_are_disambiguated(tmp_path):
    for name in ("a.csv", "b.csv"):
        write_file(tmp_path / name, "id,year,text\n1,1990,Words\n")
    assert read_document_ids(tmp_path) == ["1", "1 (b.csv:1990)"]
