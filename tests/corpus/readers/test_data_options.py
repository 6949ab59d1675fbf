"""Each `data` option either takes effect or raises an error."""

import pytest

from semshift.corpus.loading import load_corpus
from semshift.corpus.settings import DataSettings
from semshift.embeddings.settings import EmbeddingSettings
from semshift.errors import SemshiftError
from semshift.storage.cache import Cache
from tests.support.readers import (
    SAMPLE_CSV,
    SAMPLE_FRAME,
    import_vector_periods,
    load_document_texts,
    load_test_corpus,
    write_file,
)

COLUMN_OPTIONS = {"text_column": "a", "date_column": "a", "id_column": "a", "split_column": "a", "where": {"a": 1}}
PERIOD_OPTIONS = {"period": 5, "boundaries": [1, 2], "equal_periods": 2}
DATE_OPTIONS = {"start": 1990, "end": 1991, "date_order": "day_first"}
VECTOR_OPTIONS = {"aligned": True, "allow_pickle": True, "url": "doi:other"}
SHEET_OPTION, ENCODING_OPTION = {"sheet": "a"}, {"encoding": "cp1252"}


def assert_options_rejected(load_input, options):
    for name, value in options.items():
        with pytest.raises(SemshiftError, match=rf"data\.{name}\b"):
            load_input(**{name: value})


def test_tables_reject_inapplicable_options(tmp_path):
    assert_options_rejected(
        lambda **options: load_test_corpus(write_file(tmp_path / "a.csv", SAMPLE_CSV), **options),
        COLUMN_OPTIONS | SHEET_OPTION | VECTOR_OPTIONS,
    )
    SAMPLE_FRAME.write_parquet(tmp_path / "a.parquet")
    assert_options_rejected(
        lambda **options: load_test_corpus(tmp_path / "a.parquet", **options), SHEET_OPTION | ENCODING_OPTION
    )
    assert_options_rejected(
        lambda **options: load_test_corpus(SAMPLE_FRAME, **options), SHEET_OPTION | ENCODING_OPTION | VECTOR_OPTIONS
    )
    assert_options_rejected(
        lambda **options: load_test_corpus(SAMPLE_FRAME, groups=[1990, 1991], **options), DATE_OPTIONS
    )
    assert_options_rejected(
        lambda **options: load_corpus(DataSettings(**options), Cache(), SAMPLE_FRAME), {"path": "a.csv"}
    )
    assert_options_rejected(
        lambda **options: load_corpus(DataSettings(**options), Cache(), SAMPLE_FRAME, list), {"tokenizer": "whitespace"}
    )


def test_text_files_reject_inapplicable_options(tmp_path):
    for name in ("c1.txt", "c2.txt"):
        write_file(tmp_path / "texts" / name, "Words.")
    assert_options_rejected(
        lambda **options: load_test_corpus(tmp_path / "texts", **options),
        COLUMN_OPTIONS | SHEET_OPTION | VECTOR_OPTIONS | PERIOD_OPTIONS | DATE_OPTIONS,
    )
    dates_path = str(write_file(tmp_path / "dates.csv", "file,year\nc1,1990\nc2,1991\n"))
    assert_options_rejected(
        lambda **options: load_test_corpus(tmp_path / "texts", dates=dates_path, **options),
        COLUMN_OPTIONS | SHEET_OPTION,
    )


def test_demo_corpus_rejects_inapplicable_options():
    def load_input(**options):
        return load_corpus(DataSettings(name="sotu", **options), Cache())

    assert_options_rejected(load_input, {"dates": "a.csv", "text_column": "a"} | SHEET_OPTION | ENCODING_OPTION)
    assert_options_rejected(lambda **options: load_input(equal_periods=4, **options), {"period": 10})


def test_vector_files_reject_inapplicable_options(tmp_path):
    text_options = {"dates": "a.csv", "tokenizer": "whitespace", "url": "doi:other"}
    dated_file_names, undated_file_names = ["1990.vec", "1991.vec"], ["t1.vec", "t2.vec"]
    assert_options_rejected(
        lambda **options: import_vector_periods(tmp_path / "a", dated_file_names, **options),
        COLUMN_OPTIONS | SHEET_OPTION | PERIOD_OPTIONS | text_options,
    )
    assert_options_rejected(
        lambda **options: import_vector_periods(tmp_path / "b", undated_file_names, **options), DATE_OPTIONS
    )
    assert_options_rejected(
        lambda **options: import_vector_periods(tmp_path / "a", dated_file_names, groups=[1990, 1991], **options),
        DATE_OPTIONS,
    )


def test_column_options_apply_to_tables_with_txt_suffix(tmp_path):
    write_file(tmp_path / "saved1.txt", "KIND\tAB\tPY\nARTICLE\tLate\t2010\nBOOK\tEarly\t1990\n")
    write_file(tmp_path / "saved2.txt", "KIND\tAB\tPY\nBOOK\tAlso\t1990\n")
    assert load_document_texts(tmp_path, text_column="AB", date_column="PY") == [
        ("2010", "late"),
        ("1990", "early"),
        ("1990", "also"),
    ]
    with pytest.raises(SemshiftError, match="no text column among 'KIND', 'AB', 'PY'"):
        load_test_corpus(tmp_path / "saved1.txt")


def test_unknown_embedding_method_error_lists_the_methods():
    with pytest.raises(SemshiftError, match=r"embedding\.name=kernel is not one of: dbe, .*twec"):
        EmbeddingSettings(name="kernel")
