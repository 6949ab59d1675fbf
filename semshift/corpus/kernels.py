"""Compiled kernels that make a single pass over all tokens."""

import numpy as np

from semshift.corpus.parallel import run_period_partitions
from semshift.runtime.simd import compile_inline_kernel, compile_kernel
from semshift.storage.artifacts import release_mapped_pages


def count_tokens_by_period(
    tokens: np.ndarray, sentence_starts: np.ndarray, sentence_periods: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """Count the occurrences of each word in each period.

    Args:
        tokens: The word ids. Ids of `shape[0]` or more are skipped.
        sentence_starts: The token offset of each sentence, followed by the total.
        sentence_periods: The period of each sentence. Sentences with -1 are skipped.
        shape: The shape of the result, (word_count, period_count).
    """
    counts = np.zeros(shape[::-1], np.int32)
    run_period_partitions(
        lambda partition, partition_count: _count_partition(
            tokens, sentence_starts, sentence_periods, counts, partition, partition_count
        ),
        len(counts),
    )
    release_mapped_pages(tokens)
    return np.ascontiguousarray(counts.T)


@compile_inline_kernel
def _count_partition(
    tokens: np.ndarray,
    sentence_starts: np.ndarray,
    sentence_periods: np.ndarray,
    counts: np.ndarray,
    partition: int,
    partition_count: int,
) -> None:
    for sentence_index in range(len(sentence_periods)):
        period = sentence_periods[sentence_index]
        if period >= 0 and period % partition_count == partition:
            for position in range(sentence_starts[sentence_index], sentence_starts[sentence_index + 1]):
                if tokens[position] < counts.shape[1]:
                    counts[period, tokens[position]] += 1


@compile_inline_kernel
def fill_inverted_index(
    tokens: np.ndarray, first_word_id: int, write_offsets: np.ndarray, inverted_index: np.ndarray
) -> None:
    """Counting-sort the positions of a range of words into `inverted_index`.

    Args:
        tokens: The word ids.
        first_word_id: The start of the range.
        write_offsets: The start offset in `inverted_index` of each word in the range. Advanced in place.
        inverted_index: The output array.
    """
    for position in range(len(tokens)):
        relative_id = np.uint64(tokens[position] - first_word_id)
        if relative_id < len(write_offsets):
            inverted_index[write_offsets[relative_id]] = position
            write_offsets[relative_id] += 1


@compile_kernel
def find_spans(
    text_bytes: np.ndarray,
    text_lengths: np.ndarray,
    token_bytes: np.ndarray,
    token_lengths: np.ndarray,
    token_counts: np.ndarray,
) -> np.ndarray:
    """Locate each token in its sentence.

    Args:
        text_bytes: The concatenated sentences.
        text_lengths: The length of each sentence, in bytes.
        token_bytes: The concatenated tokens.
        token_lengths: The length of each token, in bytes.
        token_counts: The number of tokens in each sentence.

    Returns:
        Start and end byte offsets within the sentence, shape (token_count, 2).
    """
    spans = np.empty((len(token_lengths), 2), np.uint16)
    token_index = token_offset = sentence_offset = 0
    for sentence_index in range(len(token_counts)):
        offset = sentence_offset
        for _ in range(token_counts[sentence_index]):
            matched_length, token_length = 0, int(token_lengths[token_index])
            while matched_length < token_length:
                if text_bytes[offset + matched_length] == token_bytes[token_offset + matched_length]:
                    matched_length += 1
                else:
                    offset, matched_length = offset + 1, 0
            spans[token_index, 0], spans[token_index, 1] = (
                offset - sentence_offset,
                offset + token_length - sentence_offset,
            )
            offset, token_offset, token_index = offset + token_length, token_offset + token_length, token_index + 1
        sentence_offset += int(text_lengths[sentence_index])
    return spans
