"""Joins fixed phrases: pairs that account for many of their words' occurrences in some era, applied repeatedly."""

import re
from itertools import product

import numpy as np

from semshift.corpus.index import MASKED_TOKEN_ID
from semshift.corpus.preprocessing.settings import TermSettings
from semshift.corpus.preprocessing.vocabulary_builder import VocabularyBuilder
from semshift.runtime.resources import map_in_threads
from semshift.runtime.simd import compile_inline_kernel

_MAX_PARTITION_PAIRS = 40_000_000


def join_phrases(builder: VocabularyBuilder, settings: TermSettings, ignores_punctuation: bool = False) -> None:
    """Add a term for each fixed phrase, and replace its occurrences in `builder.tokens`."""
    corpus = builder.corpus
    token_counts = corpus.period_token_counts
    period_eras = np.unique(
        (np.cumsum(token_counts) - token_counts / 2) * settings.eras // token_counts.sum(), return_inverse=True
    )[1]
    sentence_eras = np.append(period_eras, -1).astype(np.int32)[corpus.sentence_periods]
    is_adjacent = np.ones(len(builder.tokens), bool) if ignores_punctuation else _compute_adjacency(builder)
    for _ in range(settings.phrase_rounds):
        pair_keys, strengths = _find_fixed_pairs(builder, is_adjacent, sentence_eras, settings)
        phrase_ids = np.array([_add_phrase(builder, *divmod(key, 1 << 32)) for key in pair_keys.tolist()], np.int32)
        _join_pairs(builder, is_adjacent, pair_keys, strengths, phrase_ids)


def join_split_compounds(builder: VocabularyBuilder, word_term_ids: np.ndarray) -> None:
    """Count "long term" as "long-term" in all periods, because removing punctuation has split it in some.

    Args:
        builder: The vocabulary so far.
        word_term_ids: The term id of each surface word.
    """
    corpus, compound_ids = builder.corpus, {}
    for word_id, word in reversed(list(enumerate(corpus.words))):  # The most frequent spelling is written last.
        parts = [corpus.word_ids.get(part, -1) for part in re.split(r"[-']", word)]
        if len(parts) == 2 and min(parts) >= 0:
            left_id, right_id = word_term_ids[parts].tolist()
            compound_ids[(left_id << 32) + right_id] = word_id
    pair_keys = np.array(sorted(compound_ids), np.int64)
    word_ids = np.array([compound_ids[key] for key in pair_keys.tolist()], int)
    strengths, term_ids = corpus.word_counts[word_ids].astype(float), word_term_ids[word_ids].astype(np.int32)
    _join_pairs(builder, np.ones(len(builder.tokens), bool), pair_keys, strengths, term_ids)


def _compute_adjacency(builder: VocabularyBuilder) -> np.ndarray:
    """Return whether each token follows the previous one with no punctuation between them."""
    spans, is_adjacent = builder.corpus.token_spans, np.zeros(len(builder.tokens), bool)

    def fill_chunk(_: slice, token_range: slice) -> None:
        is_adjacent[token_range][1:] = spans[token_range][1:, 0] <= spans[token_range][:-1, 1] + 1

    builder.map_chunks(fill_chunk, spans)
    return is_adjacent


def _join_pairs(
    builder: VocabularyBuilder,
    is_adjacent: np.ndarray,
    pair_keys: np.ndarray,
    strengths: np.ndarray,
    phrase_ids: np.ndarray,
) -> None:
    pair_offsets, sentence_starts = (
        np.searchsorted(pair_keys >> 32, np.arange(len(builder.words) + 1)),
        builder.corpus.sentence_starts,
    )
    pair_arrays = pair_offsets, (pair_keys & 0xFFFFFFFF).astype(np.int32), strengths, phrase_ids
    builder.map_chunks(
        lambda sentence_range, _: _replace_pairs(
            builder.tokens, is_adjacent, sentence_starts[sentence_range.start : sentence_range.stop + 1], *pair_arrays
        )
    )


def _add_phrase(builder: VocabularyBuilder, left_id: int, right_id: int) -> int:
    is_name = builder.term_kinds.get(left_id) == builder.term_kinds.get(right_id) == "name"
    spelling = " ".join(
        builder.capitalized_forms.get(term_id, builder.words[term_id]) for term_id in (left_id, right_id)
    )
    return builder.add_term(spelling, "name" if is_name else "phrase")


def _find_fixed_pairs(
    builder: VocabularyBuilder, is_adjacent: np.ndarray, sentence_eras: np.ndarray, settings: TermSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted keys of the fixed pairs, and the association strength of each."""
    corpus, counts = builder.corpus, builder.count_terms(sentence_eras)
    total_counts = counts.sum(1)
    is_common = total_counts > settings.common * total_counts.sum()
    is_joinable = total_counts >= settings.phrase_uses
    is_joinable[[term_id for term_id, kind in builder.term_kinds.items() if kind in ("form", "number")]] = False

    # To bound memory in a large corpus, an era's pairs are counted in partitions, by their left word.
    partition_count = 1 + int(counts.sum(0).max()) // _MAX_PARTITION_PAIRS

    def find_era_pairs(job: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        era, partition = job
        era_counts = counts[:, era].astype(float)
        right_mask = is_joinable & (era_counts >= settings.phrase_uses)
        left_mask = right_mask & (np.arange(len(era_counts)) % partition_count == partition)
        pair_keys = np.empty(int(era_counts[left_mask].sum()), np.int64)
        pair_keys = pair_keys[
            : _collect_pair_keys(
                builder.tokens,
                is_adjacent,
                corpus.sentence_starts,
                sentence_eras,
                era,
                left_mask,
                right_mask,
                pair_keys,
            )
        ]
        pair_keys, pair_counts = _count_frequent_keys(pair_keys, settings.phrase_uses)
        left_ids, right_ids = np.divmod(pair_keys, 1 << 32)
        min_shares, max_shares = np.sort([pair_counts / era_counts[left_ids], pair_counts / era_counts[right_ids]], 0)
        is_fixed = (min_shares >= settings.mutual) | (
            (max_shares >= settings.one_sided) & ~is_common[left_ids] & ~is_common[right_ids]
        )
        is_fixed &= (pair_counts * era_counts.sum() >= settings.lift * era_counts[left_ids] * era_counts[right_ids]) & (
            left_ids != right_ids
        )
        return pair_keys[is_fixed], (min_shares * max_shares)[is_fixed]

    pair_keys, strengths = map(
        np.concatenate,
        zip(*map_in_threads(find_era_pairs, product(range(counts.shape[1]), range(partition_count))), strict=True),
    )
    order = np.argsort(-strengths, kind="stable")
    pair_keys, strongest_indices = np.unique(pair_keys[order], return_index=True)
    return pair_keys, strengths[order][strongest_indices]


def _count_frequent_keys(pair_keys: np.ndarray, min_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the keys that occur at least `min_count` times, and their counts. `pair_keys` is sorted in place."""
    pair_keys.sort()
    candidates = pair_keys[: max(len(pair_keys) - min_count + 1, 0)]
    is_frequent = candidates == pair_keys[min_count - 1 :]
    is_frequent[1:] &= candidates[1:] != candidates[:-1]
    return candidates[is_frequent], np.searchsorted(pair_keys, candidates[is_frequent], "right") - np.flatnonzero(
        is_frequent
    )


@compile_inline_kernel
def _find_next_position(tokens: np.ndarray, is_adjacent: np.ndarray, position: int, end: int) -> int:
    """Return the position of the next term, or -1 if there is none or punctuation precedes it."""
    position += 1
    while position < end and tokens[position] == MASKED_TOKEN_ID:
        position += 1
    return position if position < end and is_adjacent[position] else -1


@compile_inline_kernel
def _collect_pair_keys(
    tokens: np.ndarray,
    is_adjacent: np.ndarray,
    sentence_starts: np.ndarray,
    sentence_eras: np.ndarray,
    era: int,
    left_mask: np.ndarray,
    right_mask: np.ndarray,
    pair_keys: np.ndarray,
) -> int:
    pair_count = 0
    for sentence_index in range(len(sentence_eras)):
        if sentence_eras[sentence_index] == era:
            for position in range(sentence_starts[sentence_index], sentence_starts[sentence_index + 1]):
                if tokens[position] != MASKED_TOKEN_ID and left_mask[tokens[position]]:
                    next_position = _find_next_position(
                        tokens, is_adjacent, position, sentence_starts[sentence_index + 1]
                    )
                    if next_position >= 0 and right_mask[tokens[next_position]]:
                        pair_keys[pair_count] = (np.int64(tokens[position]) << 32) + tokens[next_position]
                        pair_count += 1
    return pair_count


@compile_inline_kernel
def _find_pair_index(
    tokens: np.ndarray, position: int, next_position: int, pair_offsets: np.ndarray, right_ids: np.ndarray
) -> int:
    """Return the index of the pair of terms at two positions, or -1.

    The pairs of a left term start at its entry in `pair_offsets`, and are sorted by `right_ids`.
    """
    low, high = pair_offsets[tokens[position]], pair_offsets[tokens[position] + 1] if next_position >= 0 else 0
    while low < high:
        middle = (low + high) // 2
        if right_ids[middle] == tokens[next_position]:
            return middle
        low, high = (middle + 1, high) if right_ids[middle] < tokens[next_position] else (low, middle)
    return -1


@compile_inline_kernel
def _replace_pairs(
    tokens: np.ndarray,
    is_adjacent: np.ndarray,
    sentence_starts: np.ndarray,
    pair_offsets: np.ndarray,
    right_ids: np.ndarray,
    strengths: np.ndarray,
    phrase_ids: np.ndarray,
) -> None:
    """Replace each fixed pair with its phrase id. Of two overlapping pairs, the stronger one is joined."""
    for sentence_index in range(len(sentence_starts) - 1):
        end = sentence_starts[sentence_index + 1]
        for position in range(sentence_starts[sentence_index], end):
            if tokens[position] == MASKED_TOKEN_ID:
                continue
            next_position = _find_next_position(tokens, is_adjacent, position, end)
            pair_index = _find_pair_index(tokens, position, next_position, pair_offsets, right_ids)
            if pair_index >= 0:
                overlapping_index = _find_pair_index(
                    tokens,
                    next_position,
                    _find_next_position(tokens, is_adjacent, next_position, end),
                    pair_offsets,
                    right_ids,
                )
                if overlapping_index < 0 or strengths[overlapping_index] <= strengths[pair_index]:
                    tokens[position], tokens[next_position] = phrase_ids[pair_index], MASKED_TOKEN_ID
