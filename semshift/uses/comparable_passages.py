"""Removes from the encoder's passages the case and punctuation that only some periods have."""

import numpy as np
import polars as pl

from semshift.corpus.diagnostics import get_neutralized_properties, ignores_sentence_boundaries
from semshift.corpus.index import DatedCorpus

_WINDOW_CHARACTERS = 100  # on each side, about half of a long sentence

type Passage = tuple[str, str, str]  # the left context, the target and the right context


def get_comparable_passage(corpus: DatedCorpus, position: int, length: int) -> Passage:
    """Return the result of `corpus.around`, without the properties that `terms.comparable` has neutralized."""
    left, target, right = corpus.around(position, length)
    if not ignores_sentence_boundaries(corpus):
        return left, target, right
    sentence = int(corpus.get_sentence_indices(np.array(position)))
    document = corpus.sentence_documents[sentence]
    start, end = corpus.document_starts[document : document + 2]
    # Twice the window, because removing punctuation shortens the text.
    for index in range(sentence - 1, start - 1, -1):
        if len(left) > 2 * _WINDOW_CHARACTERS:
            break
        left = f"{corpus.get_sentence(index)} {left}"
    for index in range(sentence + 1, end):
        if len(right) > 2 * _WINDOW_CHARACTERS:
            break
        right = f"{right} {corpus.get_sentence(index)}"
    neutralized = get_neutralized_properties(corpus)
    separator_pattern = r"[\p{P}\s]+" if "punctuation" in neutralized else r"\s+"
    parts = pl.Series([left, target, right]).str.replace_all(separator_pattern, " ")
    left, target, right = parts.str.to_lowercase() if "case" in neutralized else parts
    return left[-_WINDOW_CHARACTERS:], target, right[:_WINDOW_CHARACTERS]
