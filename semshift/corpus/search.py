"""Finds every occurrence of a word or phrase in the surface text."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from semshift.corpus.index import MASKED_TOKEN_ID, NUMBER_TERM, DatedCorpus
from semshift.corpus.query import (
    ALTERNATIVE_SEPARATOR,
    find_dropped_characters,
    find_word_ids,
    is_prefix,
    split_alternatives,
    tokenize_query,
)


@dataclass
class SearchMatches:
    """The matches of a query.

    Attributes:
        term: The query as the corpus spells it.
        positions: The position of each match's first token.
        sentence_indices: The sentence of each match.
        lengths: The length of each match, in tokens.
        is_counted: False in a duplicate, and where the word is a proper name.
    """

    term: str
    positions: np.ndarray
    sentence_indices: np.ndarray
    lengths: np.ndarray
    is_counted: np.ndarray


def search_corpus(corpus: DatedCorpus, query: str) -> SearchMatches:
    """Find the matches of `query`, including spelling variants and occurrences inside longer phrases.

    A separated proper name is matched by its capitalized form. A query with characters that the tokenizer would drop
    has no matches, and `describe_absence` lists those characters.
    """
    if corpus.provided_uses is not None and len(
        provided_positions := corpus.provided_uses.filter(pl.col("word") == query)["position"].to_numpy()
    ):
        provided_positions = provided_positions[corpus.get_period_indices(provided_positions) >= 0]
        return SearchMatches(
            query,
            provided_positions,
            corpus.get_sentence_indices(provided_positions),
            np.ones(len(provided_positions), int),
            np.ones(len(provided_positions), bool),
        )
    if find_dropped_characters(corpus, query):
        empty_array = np.zeros(0, np.int64)
        return SearchMatches(query, empty_array, empty_array, empty_array, empty_array.astype(bool))
    alternative_matches = [
        _search_alternative(corpus, alternative) for alternative in split_alternatives(corpus, query)
    ]
    corpus.release_memory()
    if len(alternative_matches) == 1:
        return alternative_matches[0]
    arrays = [
        np.concatenate(field_arrays)
        for field_arrays in list(zip(*(vars(matches).values() for matches in alternative_matches), strict=True))[1:]
    ]
    unique_indices = np.unique(arrays[0], return_index=True)[1]
    return SearchMatches(
        ALTERNATIVE_SEPARATOR.join(matches.term for matches in alternative_matches),
        *(array[unique_indices] for array in arrays),
    )


def _search_alternative(corpus: DatedCorpus, query: str) -> SearchMatches:
    words = tokenize_query(corpus, query)
    word_id_sets = [find_word_ids(corpus, word) for word in words]
    positions = (
        _find_sequences(corpus.surface_corpus, word_id_sets)
        if words and all(map(len, word_id_sets))
        else np.zeros(0, np.int64)
    )
    corpus.surface_corpus.release_memory()
    sentence_indices = corpus.get_sentence_indices(positions)
    is_dated = corpus.sentence_periods[sentence_indices] >= 0
    positions, sentence_indices = positions[is_dated], sentence_indices[is_dated]
    is_counted, term = (
        corpus.tokens[corpus.sentence_starts[sentence_indices]] != MASKED_TOKEN_ID,
        resolve_term(corpus, query),
    )
    ordinary_term = resolve_term(corpus, " ".join(words))
    if proper_name := corpus.proper_names.get(ordinary_term):
        is_name = _mark_names(corpus, positions, corpus.word_ids.get(ordinary_term, -1))
        if query == proper_name:
            return SearchMatches(
                proper_name,
                positions[is_name],
                sentence_indices[is_name],
                np.ones(is_name.sum(), int),
                is_counted[is_name],
            )
        is_counted &= ~is_name
    elif corpus.proper_names and len(words) == 1 and is_prefix(corpus, words[0]):
        ordinary_term_ids = corpus.unigram_term_ids[corpus.surface_corpus.tokens[positions]]
        has_name = np.isin(
            ordinary_term_ids, [corpus.word_ids[word] for word in corpus.proper_names if word in corpus.word_ids]
        )
        is_counted &= ~(has_name & _mark_names(corpus, positions, ordinary_term_ids))
    elif len(words) > 1 and (proper_name := _find_phrase_name(corpus, ordinary_term)):
        ordinary_term, lengths = proper_name.lower(), np.full(len(positions), len(words))
        term_ids = find_covering_terms(corpus, positions, lengths)
        is_name = np.isin(corpus.token_cases[positions + len(words) - 1], (1, 2))
        if ordinary_term in corpus.word_ids:
            is_name &= term_ids != corpus.word_ids[ordinary_term]
        is_name |= term_ids == corpus.word_ids[proper_name]
        # In any case, the query denotes the name if most matches are the name and there is no other term.
        if query == proper_name or (ordinary_term not in corpus.word_ids and 2 * is_name.sum() > len(is_name)):
            columns = positions, sentence_indices, lengths, is_counted
            return SearchMatches(proper_name, *(column[is_name] for column in columns))
        term, is_counted = ordinary_term, is_counted & ~is_name
    return SearchMatches(term, positions, sentence_indices, np.full(len(positions), len(words)), is_counted)


def _find_phrase_name(corpus: DatedCorpus, phrase: str) -> str | None:
    """Return the term of the kind `name` that spells `phrase` with capitals, if any."""
    names = (term for term, kind in corpus.term_kinds.items() if kind == "name" and term != term.lower())
    return next((name for name in names if name.lower() == phrase.lower()), None)


def _mark_names(corpus: DatedCorpus, positions: np.ndarray, ordinary_term_ids: np.ndarray | int) -> np.ndarray:
    """Return True where the token is capitalized and is not counted as the ordinary word."""
    return np.isin(corpus.token_cases[positions], (1, 2)) & (corpus.tokens[positions] != ordinary_term_ids)


def resolve_term(corpus: DatedCorpus, query: str) -> str:
    """Return the term that `query` denotes in any case or spelling, or else its words. No character is dropped."""
    if query in corpus.word_ids or find_dropped_characters(corpus, query):
        return query
    if len(alternatives := split_alternatives(corpus, query)) > 1:
        return ALTERNATIVE_SEPARATOR.join(resolve_term(corpus, alternative) for alternative in alternatives)
    words = []
    for word in tokenize_query(corpus, query):
        term_ids = corpus.unigram_term_ids[corpus.get_variant_ids(word)[:1]]
        has_term = len(term_ids) and term_ids[0] >= 0 and corpus.words[term_ids[0]] != NUMBER_TERM
        words.append(corpus.words[term_ids[0]] if has_term else word)
    normalized_query = " ".join(words) or query
    return (
        normalized_query
        if normalized_query in corpus.word_ids
        else corpus.phrase_spellings.get(normalized_query.lower(), normalized_query)
    )


def _find_sequences(surface_corpus: DatedCorpus, word_id_sets: list[np.ndarray]) -> np.ndarray:
    """Return the positions where one word of each set occurs in sequence within a sentence.

    Only the rarest set is looked up in the inverted index.
    """
    rarest_offset = int(np.argmin([surface_corpus.word_counts[word_ids].sum() for word_ids in word_id_sets]))
    start_positions = (
        np.sort(np.concatenate([surface_corpus.get_positions(word_id) for word_id in word_id_sets[rarest_offset]]))
        - rarest_offset
    )
    if len(word_id_sets) == 1:
        return start_positions
    start_positions = start_positions[
        (start_positions >= 0) & (start_positions + len(word_id_sets) <= len(surface_corpus.tokens))
    ]
    for offset, word_ids in enumerate(word_id_sets):
        start_positions = start_positions[np.isin(surface_corpus.tokens[start_positions + offset], word_ids)]
    return start_positions[
        surface_corpus.get_sentence_indices(start_positions)
        == surface_corpus.get_sentence_indices(start_positions + len(word_id_sets) - 1)
    ]


def get_term_ids(corpus: DatedCorpus, positions: np.ndarray) -> np.ndarray:
    """Return the term at each position, which may be a phrase that starts earlier; `MASKED_TOKEN_ID` in a duplicate."""
    corpus.surface_corpus.release_memory()
    term_ids = corpus.tokens[positions]
    masked_indices = np.flatnonzero(term_ids == MASKED_TOKEN_ID)
    head_positions, sentence_starts = (
        positions[masked_indices],
        corpus.sentence_starts[corpus.get_sentence_indices(positions[masked_indices])],
    )
    is_duplicate = corpus.tokens[sentence_starts] == MASKED_TOKEN_ID
    while (is_inside_phrase := (corpus.tokens[head_positions] == MASKED_TOKEN_ID) & ~is_duplicate).any():
        head_positions -= is_inside_phrase
    term_ids[masked_indices] = corpus.tokens[head_positions]
    corpus.release_memory()
    return term_ids


def find_covering_terms(corpus: DatedCorpus, positions: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return the single term that spans all tokens of each match, or `MASKED_TOKEN_ID` if there is none."""
    term_ids = get_term_ids(corpus, positions)
    for offset in range(1, lengths.max(initial=0)):
        longer_indices = np.flatnonzero(lengths > offset)
        term_ids[longer_indices[corpus.tokens[positions[longer_indices] + offset] != MASKED_TOKEN_ID]] = MASKED_TOKEN_ID
    return term_ids
