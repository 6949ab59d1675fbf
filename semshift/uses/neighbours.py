"""Lookup and summation of the context terms of each use."""

import numpy as np

from semshift.corpus.diagnostics import ignores_sentence_boundaries
from semshift.corpus.index import MASKED_TOKEN_ID, DatedCorpus
from semshift.runtime.simd import LANE_COUNT, compile_inline_kernel, prefetch_row
from semshift.uses.sampling import Uses


def gather_neighbours(corpus: DatedCorpus, uses: Uses, window: int) -> np.ndarray:
    """Collect the ids of up to `window` terms on each side of each use.

    A surface word that occurs only in phrases has no term id, and gets a unique id after those of the terms.

    Returns:
        The ids, shape (use_count, 2, window): left then right, nearest first. The id is -1 outside the sentence and for
        the target term itself.
    """
    neighbour_ids = np.full((len(uses), 2, window), -1, np.int32)
    sentence_starts, sentence_ends = corpus.sentence_starts[uses.sentences], corpus.sentence_starts[uses.sentences + 1]
    if ignores_sentence_boundaries(corpus):
        documents = corpus.sentence_documents[uses.sentences]
        sentence_starts, sentence_ends = (corpus.sentence_starts[corpus.document_starts[documents + i]] for i in (0, 1))
    if uses.lengths is None:
        _fill_neighbour_ids(
            corpus.tokens, uses.positions, uses.positions + 1, sentence_starts, sentence_ends, neighbour_ids
        )
        return neighbour_ids
    _fill_neighbour_ids(
        corpus.surface_corpus.tokens,
        uses.positions,
        uses.positions + uses.lengths,
        sentence_starts,
        sentence_ends,
        neighbour_ids,
    )
    term_ids = corpus.unigram_term_ids[neighbour_ids]
    return np.where(neighbour_ids < 0, -1, np.where(term_ids < 0, len(corpus.word_counts) + neighbour_ids, term_ids))


def gather_content_neighbours(corpus: DatedCorpus, uses: Uses, max_frequency: float) -> np.ndarray:
    """Collect the term on each side of each use, or -1 if its relative frequency exceeds `max_frequency`."""
    neighbour_ids = gather_neighbours(corpus, uses, 1)[..., 0]
    neighbour_ids[corpus.word_counts.take(neighbour_ids, mode="clip") > max_frequency * corpus.token_count] = -1
    return neighbour_ids


@compile_inline_kernel
def _fill_neighbour_ids(
    tokens: np.ndarray,
    positions: np.ndarray,
    end_positions: np.ndarray,
    sentence_starts: np.ndarray,
    sentence_ends: np.ndarray,
    neighbour_ids: np.ndarray,
) -> None:
    for use_index, position in enumerate(positions):
        prefetch_row(tokens, positions[min(use_index + 8, len(positions) - 1)] // 16, (0,))
        for side in range(2):
            neighbour_position, neighbour_count = end_positions[use_index] if side else position - 1, 0
            while (
                neighbour_count < neighbour_ids.shape[2]
                and sentence_starts[use_index] <= neighbour_position < sentence_ends[use_index]
            ):
                if tokens[neighbour_position] != MASKED_TOKEN_ID:
                    neighbour_ids[use_index, side, neighbour_count] = (
                        tokens[neighbour_position] if tokens[neighbour_position] != tokens[position] else -1
                    )
                    neighbour_count += 1
                neighbour_position += 2 * side - 1


def sum_neighbour_rows(
    table: np.ndarray,
    neighbour_ids: np.ndarray,
    scales: np.ndarray | float = 1,
    block_indices: np.ndarray | None = None,
) -> np.ndarray:
    """Compute, for each use, the weighted sum of its neighbours' rows. Ids without a row are skipped.

    Args:
        table: One row per term, shape (term_count, dim), or (block_count, term_count, dim) with `block_indices`.
        neighbour_ids: The term ids, with one use per index of the first axis.
        scales: The weight of each window position.
        block_indices: The block of `table` for each window position.
    """
    window_shape = neighbour_ids.shape[1:]
    flat_block_indices = (
        np.broadcast_to(0 if block_indices is None else block_indices, window_shape).flatten().astype(np.int32)
    )
    weights = np.broadcast_to(np.asarray(scales, np.float32), window_shape).flatten()
    flat_neighbour_ids = np.ascontiguousarray(neighbour_ids.reshape(len(neighbour_ids), len(weights)), np.int32)
    sums = np.zeros((len(neighbour_ids), table.shape[-1]), np.float32)
    block_table = np.ascontiguousarray(table.reshape(-1, *table.shape[-2:])).view()
    block_table.flags.writeable = False  # Read-only like a memory-mapped table, so the kernel compiles once.
    _accumulate_rows(block_table, flat_neighbour_ids, weights, flat_block_indices, sums)
    return sums


@compile_inline_kernel
def _accumulate_rows(
    table: np.ndarray, neighbour_ids: np.ndarray, scales: np.ndarray, block_indices: np.ndarray, sums: np.ndarray
) -> None:
    for use_index in range(len(neighbour_ids)):
        prefetch_index = min(use_index + 2, len(neighbour_ids) - 1)
        for window_index in range(neighbour_ids.shape[1]):
            prefetch_row_index = block_indices[window_index] * table.shape[1] + min(
                neighbour_ids[prefetch_index, window_index], table.shape[1] - 1
            )
            for column_offset in range(0, table.shape[2], LANE_COUNT):
                prefetch_row(table, (prefetch_row_index * table.shape[2] + column_offset) // LANE_COUNT, (0,))
            word_id, block_index, scale = (
                neighbour_ids[use_index, window_index],
                block_indices[window_index],
                scales[window_index],
            )
            if 0 <= word_id < table.shape[1]:
                for dimension in range(table.shape[2]):
                    sums[use_index, dimension] += scale * table[np.uint32(block_index), np.uint32(word_id), dimension]
