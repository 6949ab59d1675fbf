"""The test for differences between groups of documents, applied to the uses of several words."""

import numpy as np

from semshift.stats.group_comparison import GroupDifference, compute_word_difference
from semshift.uses.sampling import Uses


def compute_group_differences(
    uses: Uses,
    embeddings: np.ndarray,
    segments: np.ndarray,
    permuted_labels: np.ndarray,
    unit_clusters: np.ndarray,
    group_count: int,
) -> GroupDifference:
    """Test each word for differences between the groups.

    Args:
        uses: The sampled uses of the words.
        embeddings: The embedding of each use, shape (use_count, dim).
        segments: The changed segment of each word, shape (word_count, 2).
        permuted_labels: The result of `permute_group_labels`.
        unit_clusters: Each unit's row in `permuted_labels`.
        group_count: The number of groups.

    Returns:
        A tuple whose fields are arrays with one entry per word.
    """
    unit_starts, word_indices = uses.document_offsets[:-1], np.arange(len(segments) + 1)
    sums, weights, periods = (
        uses.document_pooling_matrix @ embeddings,
        uses.document_pooling_matrix.sum(1),
        uses.periods[unit_starts],
    )
    cluster_indices, word_offsets, differences = (
        unit_clusters[uses.units[unit_starts]],
        np.searchsorted(uses.words[unit_starts], word_indices),
        [],
    )
    for segment, word_slice in zip(segments, map(slice, word_offsets[:-1], word_offsets[1:]), strict=True):
        word_embeddings = embeddings[uses.document_offsets[word_slice.start] : uses.document_offsets[word_slice.stop]]
        differences.append(
            compute_word_difference(
                word_embeddings,
                sums[word_slice],
                weights[word_slice],
                periods[word_slice],
                segment,
                permuted_labels[cluster_indices[word_slice]],
                group_count,
            )
        )
    return GroupDifference(*np.array(differences).T)
