"""Each table format and directory layout gives the reference corpus or a descriptive error."""

import bz2
import gzip
import json
import lzma
import zipfile
from datetime import date

import pandas as pd
import polars as pl
import pytest

from semshift.errors import SemshiftError
from tests.support.readers import (
    SAMPLE_CSV,
    SAMPLE_FRAME,
    SAMPLE_ROWS,
    load_document_texts,
    load_test_corpus,
    write_file,
)

EXPECTED_TEXTS = [("1990", "the café open all night"), ("1991", "null and nan stay")]
JSON_ROWS = [json.dumps({"year": year, "text": text}) for year, text in SAMPLE_ROWS]
CONTENT_BY_FILE_NAME = {
    "clean.csv": SAMPLE_CSV,
    "semicolons.csv": SAMPLE_FRAME.write_csv(separator=";"),
    "tabs.tsv": SAMPLE_FRAME.write_csv(separator="\t"),
    "tabs.txt": SAMPLE_FRAME.write_csv(separator="\t"),
    "unquoted.tsv": 'year\ttext\n1990\t"The café open all night\n1991\tNull and nan stay."\n',
    "mark.csv": "\ufeff" + SAMPLE_CSV,
    "crlf.csv": SAMPLE_CSV.replace("\n", "\r\n"),
    "cr.csv": SAMPLE_CSV.replace("\n", "\r"),
    "empty rows.csv": "\n" + SAMPLE_CSV.replace("\n1991", "\n\n,\n1991") + ",\n",
    "title.csv": "Speeches, by year\nExported today\n\n" + SAMPLE_CSV,
    "header.csv": SAMPLE_CSV.replace("year,text", " YEAR , Text "),
    "names.csv": SAMPLE_CSV.replace("year,text", "Publication Date,body"),
    "floats.csv": SAMPLE_CSV.replace("1990", "1990.0").replace("1991", "1991.0"),
    "trailing.csv": SAMPLE_CSV.replace("stay.", "stay.,,"),
    "a.csv.gz": gzip.compress(SAMPLE_CSV.encode()),
    "a.csv.bz2": bz2.compress(SAMPLE_CSV.encode()),
    "A.CSV.XZ": lzma.compress(SAMPLE_CSV.encode()),
    "lines.jsonl": "\ufeff" + "\r\n\r\n".join(JSON_ROWS),
    "array.json": "[\n" + ",\n".join(JSON_ROWS) + "]",
}


@pytest.mark.parametrize("name", CONTENT_BY_FILE_NAME)
def test_format_variant_matches_the_reference_csv(tmp_path, name):
    assert load_document_texts(write_file(tmp_path / name, CONTENT_BY_FILE_NAME[name])) == EXPECTED_TEXTS


def test_binary_tables_archives_globs_and_frames_match_the_reference(tmp_path):
    dated_frame = SAMPLE_FRAME.with_columns(year=pl.Series([date(1990, 5, 1), date(1991, 1, 31)]))
    dated_frame.write_parquet(tmp_path / "a.parquet")
    dated_frame.write_excel(tmp_path / "dates.xlsx", position="B3")
    SAMPLE_FRAME.write_excel(tmp_path / "years.xlsx")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("export/a.csv", SAMPLE_CSV)
        archive.writestr("__MACOSX/export/._a.csv", b"\0")
    SAMPLE_FRAME[:1].write_csv(tmp_path / "part2.csv")
    SAMPLE_FRAME[1:].write_csv(tmp_path / "part10.csv")
    paths = [tmp_path / name for name in ("a.parquet", "dates.xlsx", "years.xlsx", "a.zip", "part*.csv")]
    for source in (
        *paths,
        SAMPLE_FRAME,
        dated_frame.lazy(),
        pd.DataFrame([*SAMPLE_ROWS, (None, None)], columns=["Year", "Text"]),
    ):
        assert load_document_texts(source) == EXPECTED_TEXTS


def test_options_select_columns_encoding_and_rows(tmp_path):
    path = write_file(
        tmp_path / "a.csv", (SAMPLE_CSV.replace("year,text", "wann,was,land") + "1992,Other,DE\n").encode("cp1252")
    )
    with pytest.raises(SemshiftError, match=r"a\.csv, near line 2: the text is not UTF-8.*data\.encoding"):
        load_test_corpus(path)
    with pytest.raises(SemshiftError, match=r"no text column among 'wann', 'was', 'land'.*data\.text_column"):
        load_test_corpus(path, encoding="cp1252")
    assert (
        load_document_texts(path, encoding="cp1252", text_column="WAS", date_column="wann", where={"land": ["", "FR"]})
        == EXPECTED_TEXTS
    )


def test_very_long_cell_preserves_every_word(tmp_path):
    corpus = load_test_corpus(write_file(tmp_path / "a.csv", f"year,text\n1990,{'word ' * 300_000}last\n1991,other\n"))
    assert dict(zip(corpus.words, corpus.word_counts, strict=True)) == {"word": 300_000, "last": 1, "other": 1}


def test_rows_without_date_or_text_are_counted(tmp_path):
    corpus = load_test_corpus(
        write_file(tmp_path / "a.csv", SAMPLE_CSV + "1992,\n,Undated\nn.d.,Too\n1993,123\n1995,Late\n")
    )
    assert corpus.skipped_counts == {"without text": 1, "without a date": 2, "without words": 1}
    assert "Left out 3 periods that have no text." in corpus.notes and "3 of 3 periods are thin" in corpus.notes[-1]


def test_original_sentences_and_ids_are_preserved():
    corpus = load_test_corpus(
        pl.DataFrame({"id": ["a", "b"], "year": [1, 2], "text": ["Mr. Żak’s  HERE! So\nis she.", "Fin"]})
    )
    assert [corpus.get_sentence(index) for index in range(3)] == ["Mr. Żak’s  HERE!", "So\nis she.", "Fin"]
    assert corpus.documents["id"][corpus.sentence_documents].to_list() == ["a", "a", "b"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "year,text\n", "holds no dated text"),
        ("a.csv", SAMPLE_CSV + "1992,One, two\n", "line 5: 3 cells, but the header has 2"),
        ("a.csv", SAMPLE_CSV + '1992,"Open\n1993,Next\n', "line 5: a quote"),
        ("a.csv", SAMPLE_CSV + "soon,Words\n", "line 5: 'soon' is not a date"),
        ("a.csv", "year,text,Text\n1990,a,b\n", "two columns are named"),
        ("a.csv", SAMPLE_CSV.replace("1991", "1990"), "falls in 1 period"),
        ("a.csv", SAMPLE_CSV.encode("utf-16"), "data.encoding=utf-16"),
        ("a.jsonl", JSON_ROWS[0] + "\n" + JSON_ROWS[1][:-5], "line 2: not valid JSON"),
        ("a.csv.gz", gzip.compress(SAMPLE_CSV.encode())[:-12], "truncated"),
        ("a.parquet", "PAR1 nothing", "not a complete Parquet"),
        ("a.xlsx", "nothing", "workbook"),
        ("a.zip", "nothing", "corrupt"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_invalid_table_error_names_file_and_cause(tmp_path, name, content, message):
    with pytest.raises(SemshiftError, match=message) as error:
        load_test_corpus(write_file(tmp_path / name, content))
    assert name in str(error.value)


@pytest.mark.parametrize(
    ("names", "expected_labels", "options"),
    [
        (["1990.txt", "1991.txt"], ["1990", "1991"], {}),
        (["2.txt", "10.txt"], ["2", "10"], {}),
        (["1990/a.txt", "1991/deep/b.txt"], ["1990", "1991"], {}),
        (["talk_1990-05-01.txt", "1991-Bush-1.txt"], ["1990", "1991"], {}),
        (["corpus2/lemma.txt", "corpus10/lemma.txt"], ["corpus2", "corpus10"], {}),
        (["before.txt", "after.txt"], ["before", "after"], {"groups": ["before", "after"]}),
    ],
)
def test_directory_layout_determines_periods(tmp_path, names, expected_labels, options):
    for name, (_, text) in zip([*names, ".DS_Store", "README.md"], SAMPLE_ROWS * 2, strict=True):
        write_file(tmp_path / name, text)
    assert load_test_corpus(tmp_path, **options).periods.labels == expected_labels
    assert dict(load_document_texts(tmp_path, **options)) == {
        label: text for label, (_, text) in zip(expected_labels, EXPECTED_TEXTS, strict=True)
    }


def test_unordered_file_names_require_groups(tmp_path):
    for name in ("before.txt", "after.txt"):
        write_file(tmp_path / name, "Words.")
    with pytest.raises(SemshiftError, match=r"data\.groups"):
        load_test_corpus(tmp_path)


def test_text_files_are_dated_by_a_metadata_table(tmp_path):
    for name, text in {
        "a.txt": SAMPLE_ROWS[0][1],
        "sub/b.txt": SAMPLE_ROWS[1][1],
        "c.txt": "Unlisted",
        "d.txt": "Other",
    }.items():
        write_file(tmp_path / name, text)
    dates_path = write_file(tmp_path / "dates.csv", "File;Date;Genre\na;1990;news\nb.txt;1991;news\nd.txt;1992;verse\n")
    options = {"dates": str(dates_path), "where": {"genre": "News"}}
    assert load_document_texts(tmp_path, **options) == EXPECTED_TEXTS
    assert load_test_corpus(tmp_path, **options).skipped_counts == {
        "outside data.where": 1,
        "that dates.csv does not list": 1,
    }
    write_file(dates_path, "file,date\nmissing.txt,1990\n")
    with pytest.raises(SemshiftError, match=r"lists 'missing\.txt'"):
        load_test_corpus(tmp_path, dates=str(dates_path))


def test_chunked_reading_does_not_split_words(tmp_path):
    write_file(tmp_path / "1990.txt", "seventy " * 400_001)
    write_file(tmp_path / "1991.txt.gz", gzip.compress(b"attack_nn the_DT 42\nU.S."))
    corpus = load_test_corpus(tmp_path, tokenizer="whitespace")
    assert corpus.words == ["seventy", "42", "U.S.", "attack_nn", "the_DT"] and corpus.word_counts[0] == 400_001
