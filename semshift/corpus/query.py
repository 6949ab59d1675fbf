"""Parses a query into the surface words of a corpus: phrases, alternatives (`a|b`) and prefixes (`develop*`)."""

import numpy as np
import polars as pl

from semshift.corpus.index import DatedCorpus
from semshift.corpus.tokenization import normalize_token, split_words
from semshift.corpus.unicode_normalization import list_normalization_candidates

ALTERNATIVE_SEPARATOR = "|"  # between several spellings of one term
WILDCARD = "*"  # after a prefix


def split_alternatives(corpus: DatedCorpus, query: str) -> list[str]:
    """Split `query` at `|`, unless it is itself a word or term of the corpus."""
    is_literal = query in corpus.surface_corpus.word_ids or query in corpus.word_ids
    return [query] if is_literal else [alternative.strip() for alternative in query.split(ALTERNATIVE_SEPARATOR)]


def is_prefix(corpus: DatedCorpus, word: str) -> bool:
    """Return whether `word` is a prefix pattern, such as `develop*`.

    A token of the corpus that ends in `*`, which `data.tokenizer=whitespace` allows, is not a prefix pattern.
    """
    stem = word.removesuffix(WILDCARD)
    return stem not in ("", word) and WILDCARD not in stem and word not in corpus.surface_corpus.word_ids


def is_pattern(corpus: DatedCorpus, query: str) -> bool:
    """Return whether `query` has alternatives or a prefix, and can therefore match several terms."""
    return len(split_alternatives(corpus, query)) > 1 or any(is_prefix(corpus, word) for word in query.split())


def tokenize_query(corpus: DatedCorpus, query: str) -> list[str]:
    """Return the words of one alternative, normalized like those of the corpus. A prefix keeps its `*`."""
    return [_normalize_query_token(corpus, token) for token in _split_tokens(corpus, query)]


def find_word_ids(corpus: DatedCorpus, word: str) -> np.ndarray:
    """Return the ids in `corpus.surface_corpus.words` that a word from `tokenize_query` matches."""
    if not is_prefix(corpus, word):
        return corpus.get_variant_ids(word)
    stem = word.removesuffix(WILDCARD)
    return np.array(
        [word_id for word_id, candidate in enumerate(corpus.surface_corpus.words) if candidate.startswith(stem)], int
    )


def find_dropped_characters(corpus: DatedCorpus, query: str) -> str:
    """Return the distinct characters of `query` that belong to none of its tokens, other than whitespace and `|`."""
    dropped_characters = ""
    for alternative in split_alternatives(corpus, query):
        remainder = "".join(alternative.split())
        for token in _split_tokens(corpus, alternative):
            skipped_text, _, remainder = remainder.partition(token)
            dropped_characters += skipped_text
        dropped_characters += remainder
    return "".join(dict.fromkeys(dropped_characters))


def describe_absence(corpus: DatedCorpus, query: str) -> str:
    """Explain why `query` has no matches, as the predicate of a sentence."""
    dropped_characters = find_dropped_characters(corpus, query)
    if WILDCARD in dropped_characters:
        return "cannot be searched: * is supported only once in a word, after a prefix, as in 'develop*'"
    if dropped_characters:
        return (
            "cannot be searched: the corpus has no such token, and punctuation is not indexed. "
            f"Remove {dropped_characters!r}"
        )
    return "is absent from the corpus"


def _split_tokens(corpus: DatedCorpus, query: str) -> list[str]:
    """Return the tokens of `query` as substrings, in order."""
    tokens = []
    for segment in query.split():
        if segment.isalpha() or normalize_token(segment, "whitespace") in corpus.surface_corpus.word_ids:
            tokens.append(segment)
            continue
        segment_tokens = split_words(pl.Series([segment]), "words")[0].to_list()
        if is_prefix(corpus, segment):
            # A prefix can end inside a token, as `co-*` does, or follow another token, as in `l'ét*`.
            segment_tokens = (
                [*segment_tokens[:-1], segment_tokens[-1] + WILDCARD]
                if "".join(segment_tokens) + WILDCARD == segment
                else [segment]
            )
        tokens += segment_tokens
    return tokens


def _normalize_query_token(corpus: DatedCorpus, token: str) -> str:
    forms = ([] if corpus.is_case_folded else [normalize_token(token, "whitespace")]) + list_normalization_candidates(
        token
    )
    if is_prefix(corpus, token):
        return next((form for form in dict.fromkeys(forms) if len(find_word_ids(corpus, form))), forms[0])
    return next(
        (form for form in forms if form in corpus.surface_corpus.word_ids), list_normalization_candidates(token)[0]
    )
