"""Graded change from use embeddings: the sum of the two measures that agree best with human judgements."""

import numpy as np

from semshift.uses.sampling import Uses

# This weight gives the two measures about equal variance across words.
_CENTROID_DISTANCE_WEIGHT = 2.0


def compute_graded_change(uses: Uses, vectors: np.ndarray, is_new: np.ndarray) -> float:
    """Add the mean cosine distance between old and new uses (APD) to the squared distance of their centroids.

    APD also detects senses with small proportions that appear or vanish. The centroid distance does not increase with a
    stable mixture of senses.

    Args:
        uses: The uses of one word.
        vectors: The embedding of each use, shape (use_count, dim).
        is_new: True for the uses in the changed segment.
    """
    centroids, variance, sampling_bias = [], 0.0, 0.0
    for side_mask in (~is_new, is_new):
        normalized_weights = uses.weights[side_mask] / uses.weights[side_mask].sum()
        centroids.append(normalized_weights @ vectors[side_mask])
        side_variance = normalized_weights @ ((vectors[side_mask] - centroids[-1]) ** 2).sum(1)
        variance += side_variance
        # The bias that sampling adds to the squared distance, which would favour rare words.
        sampling_bias += (
            side_variance
            * (normalized_weights @ normalized_weights)
            / max(1 - normalized_weights @ normalized_weights, 0.5)
        )
    squared_distance = ((centroids[1] - centroids[0]) ** 2).sum()
    return float((variance + squared_distance) / 2 + _CENTROID_DISTANCE_WEIGHT * (squared_distance - sampling_bias))
