"""`semshift inspect` and `semshift.read`."""

import json
import zipfile

import polars as pl
import pytest

import semshift
from semshift.corpus import preview
from semshift.corpus.settings import DataSettings
from tests.support.processes import run_command

CSV_CONTENT = "nr,year,body\na,1990,Rain fell. Oats grew!\nb,1991,[deleted]\nc,2003,Wind rose\nd,2020,Too late\n"
WITHOUT_TORCH = "import sys; sys.modules['torch'] = None"


def test_read_gives_the_sentences_of_the_periods(tmp_path):
    (tmp_path / "a.csv").write_text(CSV_CONTENT)
    table = semshift.read(tmp_path / "a.csv", id_column="nr", period=10, end=2010)
    assert table["document", "date", "period", "text", "words"].rows() == [
        ("a", "1990", "1990", "Rain fell.", ["rain", "fell"]),
        ("a", "1990", "1990", "Oats grew!", ["oats", "grew"]),
        ("c", "2003", "2000", "Wind rose", ["wind", "rose"]),
    ]
    assert semshift.read(pl.read_csv(tmp_path / "a.csv"), tokenizer=str.split)["words"][0].to_list() == [
        "Rain",
        "fell.",
    ]


@pytest.mark.parametrize(
    ("options", "message"), [({"data": "ukwa"}, "no text"), ({"data": "corpus"}, "needs data.path")]
)
def test_read_needs_text(options, message):
    with pytest.raises(semshift.SemshiftError, match=message):
        semshift.read(**options)


def test_inspect_prints_a_preview_and_writes_no_files(tmp_path):
    (tmp_path / "a.csv").write_text(CSV_CONTENT)
    output = run_command(
        "inspect", "data=corpus", "data.path=a.csv", "data.period=20", prelude=WITHOUT_TORCH, cwd=tmp_path
    )
    assert output.count("Read 1 file as CSV: text from 'body', dates from 'year'.") == 1
    assert output.count("Left out 1 rows or files without text.") == 1
    lines = [line.split() for line in output.split("\n")]
    assert ["1990", "oats", "grew"] in [line[-3:] for line in lines]
    assert ["1990", "2", "6"] in lines and ["2010", "1", "2"] in lines
    assert {path.suffix for path in tmp_path.iterdir()} == {".csv", ".py"}


def test_inspect_prints_the_periods_of_vector_files(run_main, tmp_path, capsys):
    (tmp_path / "1990.vec").write_text("rain 1 2\noats 2 1\nwind 1 0\n")
    (tmp_path / "2000.vec").write_text("oats 1 2\nrain 2 1\n")
    run_main("inspect", "data=vectors", "data.path=*.vec")
    output = " ".join("".join(capsys.readouterr()).split())
    assert "1990 3 rain, oats, wind 2000 2 oats, rain" in output
    assert "3 words with 2 dimensions, of which 2 occur in every period." in output


@pytest.mark.parametrize("as_rows", [True, False])
def test_preview_reads_only_the_start_of_a_zip(tmp_path, monkeypatch, as_rows):
    monkeypatch.setattr(preview, "BATCH_CHARACTER_COUNT", 1000)
    text = "Rain fell on the oats.\n\n" * 20
    row = json.dumps({"year": 1990, "text": text}) + "\n"
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("1990.txt", (row if as_rows else text) * 5000 + "The end")
        archive.writestr("2000.txt", row if as_rows else text)
    path.write_bytes(path.read_bytes().replace(b"The end", b"Damaged"))
    corpus_preview = preview.preview_corpus(DataSettings(path=str(path)))
    assert not corpus_preview.is_complete and corpus_preview.sentences["text"].unique().to_list() == [
        "Rain fell on the oats."
    ]
    with pytest.raises(semshift.SemshiftError, match=r"a\.zip/1990\.txt .* corrupt"):
        semshift.read(path)


def test_zip_may_mix_formats_and_auxiliary_files_are_ignored(tmp_path):
    pl.DataFrame({"year": [1990], "text": ["Rain"]}).write_parquet(tmp_path / "a.parquet")
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(tmp_path / "a.parquet", "top/part10.parquet")
        archive.writestr("top/part9.csv", "year,text\n2000,Wind\n")
        for name in "top/README.md", "top/.notes", "__MACOSX/top/part9.csv":
            archive.writestr(name, "Ignored")
    assert semshift.read(tmp_path / "a.zip")["text"].to_list() == ["Wind", "Rain"]
