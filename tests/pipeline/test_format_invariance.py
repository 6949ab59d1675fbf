"""The ranking is independent of the input format."""

import re

from polars.testing import assert_frame_equal

import semshift
from tests.support.samples import FAST_OPTIONS, make_topic_table


def split_sentences(text):
    return re.split(r"(?<=\.) ", text)


def format_tei(year, text):
    header = f"<teiHeader><profileDesc><creation><date when='{year}'/></creation></profileDesc></teiHeader>"
    return f"<TEI>{header}<text><body><p>{text}<note>An editor speaks.</note></p></body></text></TEI>"


def format_conllu(year, text):
    lines = ["# newdoc", f"# date = {year}"]
    for sentence in split_sentences(text):
        tokens = enumerate(re.findall(r"\w+|\.", sentence), 1)
        lines += [
            f"# text = {sentence}",
            *(f"{index}\t{token}\t_\tX\t_\t_\t0\tdep\t_\t_" for index, token in tokens),
            "",
        ]
    return "\n".join(lines) + "\n"


def format_html(year, text):
    body = "".join(f"<p>{sentence}</p>" for sentence in split_sentences(text))
    return f"<html><head><meta name='date' content='{year}'></head><body><nav>Home</nav>{body}</body></html>"


def test_table_tei_conllu_and_html_give_identical_rankings(tmp_path):
    table = make_topic_table(documents_per_year=12)
    table.write_csv(tmp_path / "a.csv")
    expected = semshift.rank(tmp_path / "a.csv", **FAST_OPTIONS).ranking
    assert expected["word"][0] in ("shifter", "visitor")
    for suffix, format_document in {"xml": format_tei, "conllu": format_conllu, "html": format_html}.items():
        (directory := tmp_path / suffix).mkdir()
        for document_index, (year, text) in enumerate(table["year", "text"].rows()):
            (directory / f"text{document_index}.{suffix}").write_text(format_document(year, text))
        assert_frame_equal(semshift.rank(directory, **FAST_OPTIONS).ranking, expected, check_exact=True)
