import unicodedata

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import semshift
from semshift.corpus.loading import load_corpus
from semshift.corpus.settings import DataSettings
from semshift.corpus.tokenization import normalize_token, split_sentences, split_words
from semshift.errors import SemshiftError
from semshift.storage.cache import Cache


def tokenize_text(text, tokenizer="words"):
    return [normalize_token(token, tokenizer) for token in split_words(pl.Series([text]), tokenizer)[0]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Cafe\u0301 CAFÉ", "café café"),
        ("हिन्दी भाषा।", "हिन्दी भाषा"),
        ("اللُّغَةُ الفُصْحَى", unicodedata.normalize("NFC", "اللُّغَةُ الفُصْحَى")),
        ("Don’t don't 'tis", "don't don't tis"),
        ("L’état qu'il", "l' état qu' il"),
        ("ΟΔΟΣ Москва İstanbul", "οδος москва istanbul"),
        ("ﬁrſt hy\xadphen well-known 1990 b2b", "first hyphen well-known 1990 b2b"),
        ("Voͤgel uͤber Uͤbel", "vögel über übel"),
        ("Isıtma DIŞİŞLERİ Iraq", "ısıtma dışişleri iraq"),
        ("καλὸς καλός ἄνθρωπός πότε ποτέ où", "καλός καλός ἄνθρωπος πότε ποτέ où"),
        ("جمـــيل جمیل على علي", "جمیل جمیل على علی"),
        ('ד"ר ד״ר ח"כים ב"הארץ" ג\'ון', "ד״ר ד״ר ח״כים ב הארץ ג׳ון"),
        ("jusqu'ici il·lusió ARMA·VIRVM", "jusqu' ici il·lusió arma virvm"),
    ],
)
def test_tokens_are_normalized_in_each_script(text, expected):
    assert tokenize_text(text) == expected.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ILIK ılık Irmak ırmak kır kir Internet", "ılık ılık ırmak ırmak kır kir internet"),
        ("In " + "this mill " * 9 + "ın", "in " + "this mill " * 9 + "ın"),
        ("يك کوه یک كوه", "یک کوه یک کوه"),
        ("في كل بيت " * 9 + "فی", "في كل بيت " * 9 + "في"),
        ("سړي سړی ښځې", "سړي سړی ښځې"),
    ],
    ids=["Turkish", "English", "Persian", "Arabic", "Pashto"],
)
def test_letter_equivalences_are_inferred_from_the_corpus(text, expected):
    table = semshift.read(pl.DataFrame({"year": [1, 2], "text": [text] * 2}))
    assert table["words"][0].to_list() == expected.split()


def test_text_is_split_at_sentence_boundaries():
    sentences = split_sentences('Mr. Lee left the U.S. today. "Why?" she\nasked\n\nNext। Last', "words")
    assert [text.strip() for text in sentences] == [
        "Mr. Lee left the U.S. today.",
        '"Why?"',
        "she\nasked",
        "Next।",
        "Last",
    ]


TEXT_STRATEGY = st.text("aZéñÅüßжЙάकि한 .!?\n'’-_1", max_size=60)


@given(TEXT_STRATEGY)
def test_tokens_are_invariant_to_unicode_composition_and_apostrophe_style(text):
    assert (
        tokenize_text(unicodedata.normalize("NFD", text))
        == tokenize_text(text)
        == tokenize_text(text.replace("’", "'"))
    )


@given(TEXT_STRATEGY, st.sampled_from([1, 200]), st.sampled_from(["words", "whitespace"]))
def test_splitting_into_sentences_loses_no_word(text, repeat_count, tokenizer):
    sentences = split_sentences(text * repeat_count, tokenizer)
    assert tokenize_text(" ".join(sentences), tokenizer) == tokenize_text(text * repeat_count, tokenizer)


def test_tibetan_requires_a_tokenizer():
    text = "ཆུ་བོ་ཆེན་པོ་རེད།"
    table = pl.DataFrame({"year": [1, 2], "text": [text] * 2})
    with pytest.raises(SemshiftError, match="without spaces"):
        load_corpus(DataSettings(), Cache(), table)
    assert set(load_corpus(DataSettings(), Cache(), table, list).words) == set(text)
    assert load_corpus(DataSettings(), Cache(), table, lambda sentence: [sentence[0]]).words == [text[0]]


@given(TEXT_STRATEGY, st.sampled_from(["words", "whitespace"]))
def test_spans_and_index_resolve_to_each_word(text, tokenizer):
    table = pl.DataFrame({"year": [1, 2], "text": [f"a {text}", f"{text} a"]})
    corpus = load_corpus(DataSettings(tokenizer=tokenizer), Cache(), table)
    for word_id, word in enumerate(corpus.words):
        assert corpus.get_positions(word_id).tolist() == np.flatnonzero(corpus.tokens == word_id).tolist()
        assert {
            normalize_token(corpus.around(position)[1], tokenizer) for position in corpus.get_positions(word_id)
        } == {word}


def test_custom_tokenizer_spans_never_match_inside_another_word():
    table = pl.DataFrame({"year": [1, 2], "text": ["Far from Élan, it was 18 m", "Other"], "by": ["me", None]})
    corpus = load_corpus(
        DataSettings(), Cache(), table, lambda text: ["far", "élan", "be", "m"] if "18" in text else [text]
    )
    assert [corpus.around(position)[1] for position in range(4)] == ["Far", "Élan", "", "m"]
    assert corpus.around(3)[0].endswith("18 ") and corpus.document_metadata["by"][0] == "me"
