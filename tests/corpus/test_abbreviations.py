import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import semshift
from semshift.corpus.abbreviations import AbbreviationDetector
from semshift.corpus.tokenization import MAX_SENTENCE_LENGTH, split_sentences


def read_sentences(*texts, **options):
    table = pl.DataFrame({"year": range(2000, 2000 + len(texts)), "text": texts})
    return semshift.read(table, **options)["text"].to_list()


@pytest.mark.parametrize(
    "texts",
    [
        ["I thank the hon. Lady. | She is right.", "Will the hon. Gentleman give way?"],
        ["Die Schale auf Taf. 12 ist rund. | Sie ist alt.", "Vergleiche Taf. IV und Taf. 7 damit."],
        [
            "We sell figs, nuts etc. and wine. | We buy salt etc. | We pay.",
            "We keep hens etc. in a shed etc. | We eat.",
        ],
        # Not abbreviations: the word also occurs without a period, ends a text, or precedes a common first word.
        ["I saw it. | Cats hid it well.", "We ate it. | Dogs left it alone."],
        ["Evde su var. | Ali geldi. | Tuz var.", "Yolda kar var. | Deniz yok. | Buz var."],
        ["The sky is red. | The sun set.", "A rose is red. | A bee came."],
        ["the sky is red. | birds sing. | wine is red. | cats purr", "a rose is red. | bees hum"],
    ],
)
def test_sentence_boundaries_exclude_abbreviations(texts):
    assert read_sentences(*(text.replace(" | ", " ") for text in texts)) == " | ".join(texts).split(" | ")


def test_abbreviation_does_not_merge_paragraphs_documents_or_token_lines():
    training_text = " ".join(f"See Abb. {figure_number} here." for figure_number in range(10, 30))
    assert read_sentences(training_text, "One Abb.\n\nTwo Abb.\n31 and Abb. ", "Three")[20:] == [
        "One Abb.",
        "Two Abb.\n31 and Abb.",
        "Three",
    ]
    assert read_sentences(training_text, "Abb.\n31", tokenizer="whitespace")[1:] == ["Abb.", "31"]


def test_learned_abbreviations_persist_across_batches():
    detector = AbbreviationDetector()
    detector.merge_false_splits(pl.Series(["See Abb. ", "12 and Abb. ", "13."]))
    assert detector.merge_false_splits(pl.Series(["Or Abb. ", "IV."])).to_list() == ["", "Or Abb. IV."]


@given(st.lists(st.sampled_from(["Abb. 12 ", "Abb. ", "Bild. ", "und ", "\n", "é? "])), st.sampled_from([1, 300]))
def test_merging_preserves_text_and_bounds_sentence_length(words, repeat_count):
    fragments = split_sentences("".join(words) * repeat_count, "words")
    merged_sentences = AbbreviationDetector().merge_false_splits(pl.Series(fragments)).to_list()
    assert "".join(merged_sentences) == "".join(fragments)
    assert max(map(len, merged_sentences)) <= max(MAX_SENTENCE_LENGTH, *map(len, fragments))
