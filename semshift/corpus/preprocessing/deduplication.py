"""Masks duplicate documents, near duplicates and boilerplate sentences, so that each counts once."""

from functools import reduce

import numpy as np

from semshift.corpus.preprocessing.settings import TermSettings
from semshift.corpus.preprocessing.vocabulary_builder import VocabularyBuilder
from semshift.runtime.resources import get_cpu_count, map_in_threads
from semshift.runtime.simd import compile_inline_kernel, generate_random_bits, prefetch_row

_HASH_BASE = 1_000_000_007
_MAX_THREAD_COUNT = 4  # each thread hashes the whole text
_NO_BOUNDARIES = np.zeros(0, np.int64)


def mask_duplicates(builder: VocabularyBuilder, settings: TermSettings) -> dict[str, int]:
    """Mask the duplicates in `builder.tokens`.

    Returns:
        The numbers of masked `documents` and of additionally masked `sentences`.
    """
    corpus = builder.corpus
    sentence_starts, document_periods = corpus.sentence_starts, corpus.periods.document_periods
    sentence_lengths = np.diff(sentence_starts).astype(np.int32)
    shingle_counts, partition_count = (
        np.maximum(sentence_lengths - settings.shingle + 1, 1),
        min(get_cpu_count(), _MAX_THREAD_COUNT),
    )

    def count_repeated_shingles(order: np.ndarray, boundaries: np.ndarray) -> np.ndarray:
        """Count seen shingles. `order` indexes the ranges between `boundaries`, or sentences if those are empty."""
        bloom_filter = np.zeros(_compute_filter_size(len(builder.tokens)), np.uint64)

        def count_partition(partition: int) -> np.ndarray:
            entry_range = (
                len(bloom_filter) * partition // partition_count,
                len(bloom_filter) * (partition + 1) // partition_count,
            )
            hashes, seen_counts = (
                np.empty(sentence_lengths.max(), np.uint64),
                np.zeros(len(sentence_lengths), np.uint16),
            )
            _count_seen_shingles(
                builder.tokens,
                sentence_starts,
                order,
                boundaries,
                settings.shingle,
                bloom_filter,
                entry_range,
                hashes,
                seen_counts,
            )
            return seen_counts

        return reduce(np.add, map_in_threads(count_partition, range(partition_count)))

    # Keep the earliest occurrence of a document, because it dates the document's words.
    order = np.argsort(document_periods, kind="stable")[np.count_nonzero(document_periods < 0) :]
    seen_counts = count_repeated_shingles(order, np.array(corpus.document_starts, np.int64))
    seen_totals, shingle_totals = (
        np.add.reduceat(counts, corpus.document_starts[:-1], dtype=np.int32) for counts in (seen_counts, shingle_counts)
    )
    is_duplicate = seen_totals > settings.copied * shingle_totals
    is_dropped = is_duplicate[corpus.sentence_documents] & (seen_counts > 0)

    # Keep a random occurrence of a boilerplate sentence. Keeping the earliest would assign all boilerplate to the
    # first period, as if it had fallen out of use.
    order = np.flatnonzero(~is_dropped & (corpus.sentence_periods >= 0))
    np.random.default_rng(0).shuffle(order)
    is_boilerplate = count_repeated_shingles(order, _NO_BOUNDARIES) > settings.copied * shingle_counts
    builder.mask_sentences(is_dropped | is_boilerplate)
    duplicate_counts = {"documents": int(is_duplicate.sum()), "sentences": int(is_boilerplate.sum())}
    if any(duplicate_counts.values()):
        masked_share = (
            sentence_lengths[is_dropped | is_boilerplate].sum() / sentence_lengths[corpus.sentence_periods >= 0].sum()
        )
        builder.notes.append(
            f"Copies count once. Repeated documents: {duplicate_counts['documents']:,}; further repeated sentences: "
            f"{duplicate_counts['sentences']:,}; together {masked_share:.1%} of the text."
        )
    return duplicate_counts


def _compute_filter_size(token_count: int) -> int:
    """Return the entry count for 32 bits per shingle, or for at least 12 where that would exceed a gigabyte."""
    return min(token_count // 2 + 1024, max(1 << 27, token_count * 3 // 16))


@compile_inline_kernel
def _count_seen_shingles(
    tokens: np.ndarray,
    sentence_starts: np.ndarray,
    order: np.ndarray,
    boundaries: np.ndarray,
    shingle_size: int,
    bloom_filter: np.ndarray,
    entry_range: tuple[int, int],
    hashes: np.ndarray,
    seen_counts: np.ndarray,
) -> None:
    """Count the shingles of each sentence that occurred in an earlier range of sentences.

    A shingle sets four bits of one entry of `bloom_filter`. Each thread accesses only its `entry_range`.
    """
    for order_index in range(len(order)):
        first_sentence, end_sentence = (
            (boundaries[order[order_index]], boundaries[order[order_index] + 1])
            if len(boundaries)
            else (order[order_index], order[order_index] + 1)
        )
        if not len(boundaries):
            prefetch_row(sentence_starts, order[min(order_index + 4, len(order) - 1)] // 8, (0,))
            prefetch_row(tokens, sentence_starts[order[min(order_index + 2, len(order) - 1)]] // 16, (0,))
        hash_count = 0
        for is_inserting in range(2):
            for sentence_index in range(first_sentence, end_sentence):
                if not is_inserting or end_sentence - first_sentence > 1:
                    hash_count = _hash_shingles(
                        tokens,
                        sentence_starts[sentence_index],
                        sentence_starts[sentence_index + 1],
                        shingle_size,
                        bloom_filter,
                        entry_range,
                        hashes,
                    )
                for hash_index in range(hash_count):
                    entry_index, mask = _get_entry_index(hashes[hash_index], bloom_filter), np.uint64(0)
                    for shift in range(0, 24, 6):
                        mask |= np.uint64(1) << (hashes[hash_index] >> np.uint64(shift) & np.uint64(63))
                    if is_inserting:
                        bloom_filter[entry_index] |= mask
                    else:
                        seen_counts[sentence_index] += bloom_filter[entry_index] & mask == mask


@compile_inline_kernel
def _hash_shingles(
    tokens: np.ndarray,
    start: int,
    end: int,
    shingle_size: int,
    bloom_filter: np.ndarray,
    entry_range: tuple[int, int],
    hashes: np.ndarray,
) -> int:
    """Store the hashes of the shingles in `entry_range`, prefetch their entries, and return their count.

    A sentence shorter than `shingle_size` is one shingle.
    """
    shingle_size, rolling_hash, power, hash_count = min(shingle_size, end - start), 0, 1, 0
    for index in range(start, start + shingle_size):
        rolling_hash, power = rolling_hash * _HASH_BASE + tokens[index], power * _HASH_BASE
    for shingle_start in range(start, end - shingle_size + 1):
        hashes[hash_count] = generate_random_bits(rolling_hash + shingle_size * power)
        entry_index = np.int64(_get_entry_index(hashes[hash_count], bloom_filter))
        hash_count += int((entry_range[0] <= entry_index) & (entry_index < entry_range[1]))
        if shingle_start + shingle_size < end:
            rolling_hash = (
                rolling_hash * _HASH_BASE + tokens[shingle_start + shingle_size] - tokens[shingle_start] * power
            )
    for index in range(hash_count):
        prefetch_row(bloom_filter, np.int64(_get_entry_index(hashes[index], bloom_filter)) // 8, (0,))
    return hash_count


@compile_inline_kernel
def _get_entry_index(shingle_hash: np.uint64, bloom_filter: np.ndarray) -> np.uint64:
    return (shingle_hash >> np.uint64(32)) * np.uint64(len(bloom_filter)) >> np.uint64(32)
