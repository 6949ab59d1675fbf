"""Intervals for the screening's change points, from a bootstrap over the clusters of the permutation design."""

import numpy as np
from scipy import sparse

from semshift.corpus.permutation_design import PermutationDesign
from semshift.stats.change_points import compute_date_interval
from semshift.uses.sampling import Uses

_RESAMPLE_COUNT = 60  # few, because every term is resampled


def estimate_date_intervals(
    uses: Uses, projections: np.ndarray, selected_segments: np.ndarray, period_count: int, design: PermutationDesign
) -> np.ndarray:
    """Return the earliest and latest start of each word's segment. Each draw fits a step along the word's shift.

    Args:
        uses: The sampled uses of the words.
        projections: The result of `compute_held_out_projections`.
        selected_segments: The start and end period of each word's new use, shape (word_count, 2).
        period_count: The number of periods.
        design: Supplies the clusters that are resampled.
    """
    word_count, starts = len(selected_segments), uses.document_offsets[:-1]
    cluster_ids, columns = np.unique(design.get_clusters(uses.units[starts]), return_inverse=True)
    draws = np.random.default_rng(0).standard_exponential((len(cluster_ids), _RESAMPLE_COUNT), np.float32)
    rows, shape = (uses.words * period_count + uses.periods)[starts], (word_count * period_count, len(cluster_ids))
    # A transient change is dated without the periods after it.
    weights = uses.weights * (uses.periods < selected_segments[uses.words, 1])
    period_weights, period_sums = (
        (sparse.coo_array((np.add.reduceat(values, starts), (rows, columns)), shape) @ draws).reshape(
            word_count, period_count, -1
        )
        for values in (weights, weights * projections)
    )
    cumulative_weights, cumulative_sums = period_weights.cumsum(1), period_sums.cumsum(1)
    earlier_weights, total_weights = cumulative_weights[:, :-1], cumulative_weights[:, -1:]
    rises = cumulative_sums[:, -1:] * earlier_weights / np.maximum(total_weights, 1e-9) - cumulative_sums[:, :-1]
    z_scores = rises / np.sqrt(np.maximum(earlier_weights * (total_weights - earlier_weights), 1e-9))
    change_points = np.where((earlier_weights > 0) & (period_weights[:, 1:] > 0), z_scores, -np.inf).argmax(1) + 1
    return compute_date_interval(np.vstack([selected_segments[:, 0], change_points.T])).T
