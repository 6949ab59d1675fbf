"""The projection onto directions with high variance between words and little ordinary drift."""

import numpy as np
from scipy.linalg import eigh

from semshift.embeddings.trajectories import unit
from semshift.scoring.centering import CenteredTrajectories, compute_weighted_mean


def fit_discriminant_projection(
    centered: CenteredTrajectories, residual: np.ndarray, direction_count: int
) -> np.ndarray:
    """Fit a discriminant analysis of the words' centroids against their ordinary shifts.

    A word that gains a sense shifts toward other words' centroids. A word that follows current events shifts in the
    same directions as many others.

    Args:
        centered: The centered trajectories of the words.
        residual: Their displacements minus the predicted drift, shape (word_count, period_count, dim).
        direction_count: The number of directions to retain.

    Returns:
        The projection matrix, shape (dim, direction_count).
    """
    dim, total_weights = residual.shape[2], centered.weights.sum(1)
    is_frequent = total_weights >= np.median(total_weights)
    is_early = np.cumsum(centered.weights, 1) - centered.weights / 2 < total_weights[:, None] / 2
    half_means = [
        compute_weighted_mean(residual, centered.weights * half_mask)[is_frequent]
        for half_mask in (is_early, ~is_early)
    ]
    shifts, centroids = unit(half_means[0] - half_means[1]), unit(centered.centroid[is_frequent])
    centroids -= centroids.mean(0)
    # The identity has the weight of `dim` words, and prevents overfitting to a small vocabulary.
    eigenvalues, eigenvectors = eigh(centroids.T @ centroids + np.eye(dim), shifts.T @ shifts + np.eye(dim))
    projection = (eigenvectors * np.sqrt(eigenvalues))[:, -direction_count:]
    return (projection * np.linalg.norm(centroids) / (np.linalg.norm(centroids @ projection) or 1)).astype(np.float32)
