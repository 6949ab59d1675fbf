"""Dates in the paths of texts and of vector files."""

import pytest

from semshift.errors import SemshiftError
from tests.support.readers import import_vector_periods, load_document_texts, load_test_corpus, write_file


@pytest.mark.parametrize(
    "label_by_path",
    [
        {"0001_1975.txt": "1975", "0002_1820.txt": "1820"},
        {"0999_1975.txt": "1975", "1000_1820.txt": "1820", "1001_1821.txt": "1821"},
        {"sn85010101/1911/02/03/ed-1/ocr.txt": "1911", "sn86020202/1888/12/31/ed-1/ocr.txt": "1888"},
        {"1204/1911-02-03.txt": "1911", "1377/1888-12-31.txt": "1888"},
        {"news_1920_1844.txt": "1920", "fic_1830_52110.txt": "1830"},
        {"1950/1201.txt": "1950", "1960/1102.txt": "1960"},
        {"1950s/1954-01-02.txt": "1950", "1960s/1961-01-02.txt": "1960"},
        {"scan2021_1950.txt": "1950", "scan2021_1900.txt": "1900"},
        {"task2020_c1.txt": "task2020_c1", "task2020_c2.txt": "task2020_c2"},
        {"c1/1500.txt": "c1", "c1/7.txt": "c1", "c2/8.txt": "c2"},
        {"800.txt": "800", "1066.txt": "1066"},
        {"a_19500102.txt": "1950", "b_31.12.1960.txt": "1960", "197005.txt": "1970", "3 May 1980.txt": "1980"},
    ],
    ids=lambda label_by_path: next(iter(label_by_path)),
)
def test_period_is_parsed_from_the_path(tmp_path, label_by_path):
    for name in label_by_path:
        write_file(tmp_path / name, "Words.")
    corpus = load_test_corpus(tmp_path)
    labels = [corpus.periods.labels[index] for index in corpus.periods.document_periods]
    assert dict(zip(corpus.documents["id"], labels, strict=True)) == label_by_path


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["pg1400.txt", "pg1661.txt"], "ids, not dates.*data.dates"),
        (["1260.txt", "4300.txt"], "ids, not dates"),
        (["DEU18720_One.txt", "DEU19011_Two.txt"], "ids, not dates"),
        (["1850_vol_1900.txt", "1860_vol_1890.txt"], "could be 1850 or 1900"),
        (["1990.txt", "1991.txt", "notes.txt"], "notes.txt has no date"),
        (["98.txt", "99.txt", "00.txt"], "century"),
        (["news_95.txt", "news_05.txt"], "century"),
    ],
)
def test_ambiguous_paths_are_rejected_for_text_and_vectors(tmp_path, names, message):
    with pytest.raises(SemshiftError, match=message):
        import_vector_periods(tmp_path, names)
    with pytest.raises(SemshiftError, match=message):
        load_test_corpus(tmp_path)


def test_vector_file_periods_are_parsed_and_sorted(tmp_path):
    assert import_vector_periods(tmp_path / "a", ["0001_1990.vec", "0002_1850.vec"]) == ["1850", "1990"]
    assert import_vector_periods(tmp_path / "b", ["t10/model.vec", "t9/model.vec"]) == ["t9", "t10"]
    ambiguous_names = ["01-02-1990.vec", "02-01-1990.vec"]
    assert (
        import_vector_periods(tmp_path / "c", [ambiguous_names[0], "03-02-1990.vec"], date_order="month_first")[1]
        == "1990-03-02"
    )
    with pytest.raises(SemshiftError, match="two ways"):
        import_vector_periods(tmp_path / "d", ambiguous_names)


def test_brackets_in_a_directory_name_are_not_glob_syntax(tmp_path):
    write_file(tmp_path / "d[1]/a [x].csv", "year,text\n1990,One\n1991,Two\n")
    write_file(tmp_path / "d1/a.csv", "year,text\n1990,Other\n1991,Other\n")
    for pattern in ("d[1]/*.csv", "d[1]/* [x].csv"):
        assert load_document_texts(tmp_path / pattern) == [("1990", "one"), ("1991", "two")]
