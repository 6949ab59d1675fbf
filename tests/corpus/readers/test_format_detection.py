"""Unsupported formats are rejected by name, and supported formats give identical corpora."""

import numpy as np
import pytest

from semshift.errors import SemshiftError
from tests.support.readers import load_test_corpus, read_texts, write_file
from tests.support.samples import make_topic_table

UNSUPPORTED_CONTENT = {
    "Nexis": "\n   1 of 9 DOCUMENTS\n\n  The Post\n\nLENGTH: 2 words\n\nCarts roll.\n",
    "Web of Science": "FN Export\nVR 1.0\nPT J\nAB Carts roll.\nER\n",
    "RIS": "TY  - JOUR\nAB  - Carts roll.\nER  - \n",
    "MEDLINE": "PMID- 1\nAB  - Carts roll.\n",
    "BibTeX": "@article{a,\n title = {Carts}}\n",
    "Twitter archive": 'window.YTD.tweets.part0 = [{"tweet": {}}]',
    "mailbox": "From ida@example.org Mon Jan  1 00:00:00 2001\nSubject: Carts\n\nThey roll.\n",
    "subtitles": "1\n00:00:01,000 --> 00:00:02,000\nCarts roll.\n",
    "parse trees": "( (S (NP (NNS Carts)) (VP (VBP roll))))\n",
    "PDF": "%PDF-1.4\n",
    "LaTeX": "\\documentclass{book}\nCarts roll.\n",
    "tag after each word": "The/at carts/nns roll/vb ./.\n",
    "counts or word ids": "carts roll on\t1900\t4\t2\n",
    "counts or": "carts 12\nroll 7\non 3\n",
    "word ids": "31\t1\t77\n31\t2\t78\n",
    "ALTO": '<alto><String CONTENT="Carts"/></alto>',
    "MediaWiki": "<mediawiki><page><text>{{Carts}}</text></page></mediawiki>",
    "no running text": '<?xml version="1.0"?><counts><word n="3">carts</word></counts>',
    "no text column among 'wann', 'was'": "wann;was\n1900;Carts roll.\n",
    "numbers or records": '{"year": 1900, "text": "{\\"carts\\": [1, 2]}"}\n',
}


@pytest.mark.parametrize("format_name", UNSUPPORTED_CONTENT)
def test_unsupported_format_is_rejected_by_name(tmp_path, format_name):
    for name in ("1900.txt", "2000.txt"):
        write_file(tmp_path / name, UNSUPPORTED_CONTENT[format_name])
    with pytest.raises(SemshiftError, match=rf"1900\.txt.*{format_name}"):
        load_test_corpus(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "Speech, 1900\nFriends, neighbours\nWe came, we saw.",
        "Year,after year,the carts rolled on.\nAnd then they stopped.",
        "\tIndented once.\n\tIndented twice.",
        "1.\tWe meet again.\n2.\tWe part again.",
        "[Applause] We begin.",
        "<Laughter> We begin.",
        "Apollo 11",
        "One\nword\na\nline\n.",
        "ARROW shafts flew.",
        "Date: 1 May 1900\nText: We begin.",
        "IDA:\tWe meet again.\nBOB:\tWe part again.",
    ],
)
def test_prose_resembling_another_format_is_read(tmp_path, text):
    for name in ("1900.txt", "2000.txt"):
        write_file(tmp_path / name, text)
    assert read_texts(tmp_path)[0] == ("1900", " ".join(text.split()))


def format_conllu(year, text):
    sentences = (enumerate([*sentence.split(), "."], 1) for sentence in text.split(".")[:-1])
    blocks = ("".join(f"{index}\t{word}" + "\t_" * 8 + "\n" for index, word in sentence) for sentence in sentences)
    return f"# date = {year}\n" + "\n".join(blocks)


def test_the_same_text_gives_the_same_corpus_in_each_format(tmp_path):
    """Training and scoring depend only on the corpus digest and the period assignment."""
    table = make_topic_table(documents_per_year=3)
    header = "<teiHeader><profileDesc><creation><date when='{}'/></creation></profileDesc></teiHeader>"
    for name, year, text in table.rows():
        write_file(
            tmp_path / f"tei/{name}.xml", f"<TEI>{header.format(year)}<text><body><p>{text}</p></body></text></TEI>"
        )
        write_file(tmp_path / f"html/{name}.html", f"<html><meta name=date content={year}><body><p>{text}")
        write_file(tmp_path / f"conllu/{name}.conllu", format_conllu(year, text))
    expected = load_test_corpus(table)
    for format_name in ("tei", "html", "conllu"):
        corpus = load_test_corpus(tmp_path / format_name)
        assert corpus.digest == expected.digest and corpus.periods.labels == expected.periods.labels
        assert np.array_equal(corpus.periods.document_periods, expected.periods.document_periods)
