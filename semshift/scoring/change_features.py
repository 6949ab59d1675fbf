"""Features of a word's uses along its shift: their variance, and any confounder."""

from typing import NamedTuple

import numpy as np

from semshift.embeddings.trajectories import unit
from semshift.scoring.settings import ScoreSettings
from semshift.scoring.stratification import is_confounded
from semshift.uses.sampling import Uses


class ChangeFeatures(NamedTuple):
    """The features of each word's change. Each array has one entry per word.

    Attributes:
        directional_variance: The variance of the old uses along the shift.
        total_variance: The variance of the uses in all directions, averaged over both sides.
        centroid_distance: The distance between the mean of the new uses and the mean of all words.
        shift_relative_error: The standard error of the shift's length, divided by that length.
        confounder_index: The index of the first column whose changing composition explains the shift, or -1.
    """

    directional_variance: np.ndarray
    total_variance: np.ndarray
    centroid_distance: np.ndarray
    shift_relative_error: np.ndarray
    confounder_index: np.ndarray


def compute_change_features(
    uses: Uses,
    embeddings: np.ndarray,
    held_out_projections: np.ndarray,
    confounder_groups: list[np.ndarray],
    selected_segments: np.ndarray,
    settings: ScoreSettings,
) -> ChangeFeatures:
    """Compute the features of each word's change.

    Args:
        uses: The sampled uses of the words.
        embeddings: The embedding of each use, minus its drift and the mean of all words.
        held_out_projections: The result of `compute_held_out_projections`.
        confounder_groups: For each candidate confounder, the group index of each use.
        selected_segments: The start and end period of each word's new use, shape (word_count, 2).
        settings: The options of `score`.
    """
    side_indices, word_count = _compute_side_indices(uses, selected_segments), len(selected_segments)
    is_new = side_indices % 2 == 1
    pooling = uses.build_pooling_matrix(side_indices, 2 * word_count)
    side_weights = np.maximum(pooling.sum(1), 1e-9)

    def compute_side_means(values: np.ndarray) -> np.ndarray:
        """Compute the weighted means of the old and the new uses, shape (word_count, 2, ...)."""
        return ((pooling @ values).T / side_weights).T.reshape(word_count, 2, *values.shape[1:])

    centroids = compute_side_means(embeddings)
    shifts = centroids[:, 1] - centroids[:, 0]
    projections = np.einsum("ud,ud->u", embeddings, unit(shifts)[uses.words])
    directional_variance = compute_side_means(projections**2)[:, 0] - compute_side_means(projections)[:, 0] ** 2
    total_variance = (compute_side_means(np.einsum("ud,ud->u", embeddings, embeddings)) - (centroids**2).sum(2)).mean(1)
    unit_residuals = np.bincount(
        uses.document_group_indices,
        uses.weights
        / side_weights[side_indices]
        * (projections - compute_side_means(projections).ravel()[side_indices]),
    )
    shift_relative_error = np.sqrt(
        np.bincount(uses.words[uses.document_offsets[:-1]], unit_residuals**2) / ((shifts**2).sum(1) + 1e-12)
    )
    confounder_index = np.full(word_count, -1)
    for column_index, group_indices in reversed(list(enumerate(confounder_groups))):
        confounder_index[is_confounded(uses, held_out_projections, is_new, group_indices, settings.left_within)] = (
            column_index
        )
    centroid_distance = np.linalg.norm(centroids[:, 1], axis=1)
    return ChangeFeatures(
        directional_variance, total_variance, centroid_distance, shift_relative_error, confounder_index
    )


def _compute_side_indices(uses: Uses, selected_segments: np.ndarray) -> np.ndarray:
    """Return twice each use's word index, plus 1 inside the word's segment."""
    segment_starts, segment_ends = selected_segments[uses.words].T
    return 2 * uses.words + ((segment_starts <= uses.periods) & (uses.periods < segment_ends))


def compute_held_out_projections(uses: Uses, embeddings: np.ndarray, selected_segments: np.ndarray) -> np.ndarray:
    """Project each use onto the shift estimated without its unit, so that no use biases its own projection."""
    side_indices = _compute_side_indices(uses, selected_segments)
    side_pooling = uses.build_pooling_matrix(side_indices, 2 * len(selected_segments))
    side_weights = np.maximum(side_pooling.sum(1), 1e-9)
    pooling, unit_sides = uses.document_pooling_matrix, side_indices[uses.document_offsets[:-1]]
    unit_weights, flat_centroids = pooling.sum(1)[:, None], side_pooling @ embeddings / side_weights[:, None]
    held_out_centroids = (
        flat_centroids[unit_sides] * side_weights[unit_sides, None] - pooling @ embeddings
    ) / np.maximum(side_weights[unit_sides, None] - unit_weights, 1e-3)
    directions = (
        unit(held_out_centroids - flat_centroids[unit_sides ^ 1])
        * np.where(unit_sides % 2, 1, -1).astype(np.float32)[:, None]
    )
    midpoints = np.einsum("bd,bd->b", directions, held_out_centroids + flat_centroids[unit_sides ^ 1]) / 2
    return (
        np.einsum("ud,ud->u", embeddings, directions[uses.document_group_indices])
        - midpoints[uses.document_group_indices]
    )
