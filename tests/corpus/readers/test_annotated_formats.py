"""CoNLL-U, vertical and COHA formats."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from semshift.errors import SemshiftError
from tests.support.readers import read_documents, read_texts, write_file


def format_conllu_sentence(*tokens):
    return "".join("\t".join([*token.split("/"), *"_" * 7]) + "\n" for token in tokens) + "\n"


TREEBANK = (
    "# newdoc id = walk\n# meta::dateCreated = 1901-02-03\n# genre = diary\n# sent_id = 1\n# text = Ging zum See.\n"
    + format_conllu_sentence(
        "1/Ging/gehen", "2-3/zum/_", "2/zu/zu", "3/dem/der", "3.1/ging/gehen", "4/See/See", "5/./."
    )
    + "# sent_id = 2\n# genre = diary\n"
    + format_conllu_sentence("1/New York/_", "2/ruft/rufen")
    + "# sent_id = 3\n# newdoc id = ride\n# meta::dateCreated = 1999\n# genre = news\n"
    + format_conllu_sentence("1/Fuhr/fahren")
)


@pytest.mark.parametrize("name", ["a.conllu", "a.txt"])
def test_conllu_keeps_sentences_documents_and_dates(tmp_path, name):
    path = write_file(tmp_path / name, TREEBANK)
    assert read_texts(path) == [("1901-02-03", "Ging zum See. | New York ruft"), ("1999", "Fuhr")]
    assert read_texts(path, lemmas=True)[0][1] == "gehen zu der See. | New York rufen"
    assert read_texts(path, tokenizer="whitespace")[0][1] == "Ging zu dem See . | New_York ruft"
    assert [(document.id, document.metadata) for document in read_documents(path, where={"genre": "news"})] == [
        ("ride", {"dateCreated": "1999", "genre": "news"})
    ]


def test_a_new_date_starts_a_document_in_conllu(tmp_path):
    sentences = [
        f"# year = {year}\n" + format_conllu_sentence(f"1/{word}/_")
        for year, word in [(1900, "a"), (1900, "b"), (1950, "c")]
    ]
    path = write_file(tmp_path / "a.conllu", "".join(sentences))
    assert read_texts(path) == [("1900", "a | b"), ("1950", "c")]
    with pytest.raises(SemshiftError, match="has no lemmas"):
        read_texts(path, lemmas=True)
    with pytest.raises(SemshiftError, match=r"a\.conllu, line 10: expected a token"):
        read_texts(write_file(path, "".join(sentences) + "1 d _ _\n"))


VERTICAL_CORPUS = """<corpus>
<text id="t1" year="1880" author="A &amp; B">
<s>
Geese\tNNS\tgoose-n
flew\tVBD\tfly-v
<g/>
!\tSENT\t!-x
</s>
<s>
<name type="x">
Zyx\tNP\t<unknown>
</name>
waited\tVBD\twait-v
</s>
</text>
<text id="t2" year="1980">
<s>
Planes\tNNS\tplane-n
</s>
</text>
</corpus>
"""


@pytest.mark.parametrize("name", ["a.vrt", "a.txt", "a.xml"])
def test_vertical_files_give_text_lemmas_and_metadata(tmp_path, name):
    path = write_file(tmp_path / name, VERTICAL_CORPUS)
    assert read_texts(path) == [("1880", "Geese flew! | Zyx waited"), ("1980", "Planes")]
    assert read_texts(path, lemmas=True) == [("1880", "goose fly! | Zyx wait"), ("1980", "plane")]
    first_document, second_document = read_documents(path)
    assert (first_document.id, first_document.metadata["author"]) == (
        "t1",
        "A & B",
    ) and "author" not in second_document.metadata


@pytest.mark.parametrize("id_columns", ["", "31\t5\t"], ids=["three columns", "five columns"])
def test_coha_token_files_give_text_and_lemmas(tmp_path, id_columns):
    rows = ["@@31\t\tfo", "Carts\tcart\tnn2", *["@\t@\tii"] * 10, "did\tdo\tvdd", "n't\tn't\txx", "<p>\t<p>\tnull"]
    for name in ("news_1870_31.txt", "news_1970_32.txt"):
        write_file(tmp_path / name, "".join(f"{id_columns}{row}\r\n" for row in [*rows, "Rain\train\tnn1"]))
    assert read_texts(tmp_path)[0] == ("1870", "Carts | didn't | Rain")
    assert read_texts(tmp_path, lemmas=True)[1] == ("1970", "cart | don't | rain")


def test_coha_text_is_dated_by_its_sources_table(tmp_path):
    write_file(tmp_path / "text/w_fic.txt", "@@31 Carts @ @ @ @ @ @ @ @ @ @ rolled <p> Ann 's dog\n@@32 Cars\n")
    sources_path = write_file(tmp_path / "sources.txt", "textID\tyear\tgenre\n32\t1970\tFIC\n31\t1870\tFIC\n")
    assert read_texts(tmp_path / "text", dates=str(sources_path)) == [
        ("1870", "Carts | rolled | Ann's dog"),
        ("1970", "Cars"),
    ]


def test_line_prefix_is_parsed_as_id_or_date(tmp_path):
    write_file(tmp_path / "days/sitting_1999-01-05.txt", "s.u1\tWe begin. [[Noise]]\ns.u2\tI object.\n")
    write_file(tmp_path / "days/sitting_2009-01-05.txt", "t.u1\tWe end.\n")
    assert read_texts(tmp_path / "days")[:2] == [("1999-01-05", "We begin."), ("1999-01-05", "I object.")]
    assert [document.id for document in read_documents(tmp_path / "days")] == ["s.u1", "s.u2", "t.u1"]
    assert read_texts(write_file(tmp_path / "a.txt", "1900\tWe begin.\n2000\tWe end.\n")) == [
        ("1900", "We begin."),
        ("2000", "We end."),
    ]


SENTENCES_STRATEGY = st.lists(
    st.lists(st.text("abé語#1", min_size=1, max_size=4), min_size=1, max_size=5), min_size=1, max_size=9
)


@given(SENTENCES_STRATEGY, st.integers(150, 400))
def test_chunking_preserves_tokens_and_sentence_boundaries(tmp_path_factory, sentences, chunk_length):
    directory = tmp_path_factory.getbasetemp()
    treebank = "".join(
        format_conllu_sentence(*(f"{index}/{word}/_" for index, word in enumerate(words, 1))) for words in sentences
    )
    vertical = "".join("<s>\n" + "".join(f"w{word}\tX\n" for word in words) + "</s>\n" for words in sentences)
    with pytest.MonkeyPatch.context() as patches:
        patches.setattr("semshift.corpus.readers.decoding.TEXT_CHUNK_LENGTH", 2 * chunk_length)
        dated_texts = read_texts(write_file(directory / "a.conllu", "# date = 1900\n" + treebank))
        assert " | ".join(text for _, text in dated_texts) == " | ".join(map(" ".join, sentences))
        dated_texts = read_texts(write_file(directory / "a.vrt", '<doc date="1900">\n' + vertical))
        assert " | ".join(text for _, text in dated_texts).replace("w", "") == " | ".join(map(" ".join, sentences))


def test_conllu_sentences_keep_their_own_metadata(tmp_path):
    sentences = (
        f"# speaker = {name}\n" + format_conllu_sentence(f"1/{word}/_")
        for name, word in zip("ABBA", "wxyz", strict=True)
    )
    path = write_file(tmp_path / "a.conllu", "# newdoc id = talk\n# date = 1990\n" + "".join(sentences))
    assert read_texts(path, where={"speaker": "B"}) == [("1990", "x | y")]
    assert [document.id for document in read_documents(path)] == ["talk"] * 3
