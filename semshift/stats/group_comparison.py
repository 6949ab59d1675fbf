"""Permutation tests of whether a word changes differently between groups of documents, or always differs."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from semshift.stats.permutation import estimate_tail_p_value

PERMUTATION_COUNT, _MIN_PERMUTATIONS = 199, 20
# Student's t allows for an estimated variance and for slight non-normality.
_MAX_DEGREES_OF_FREEDOM = 80
_MIN_DOCUMENTS = 3  # Documents that contain the word, per group and side of the change point.


class GroupDifference(NamedTuple):
    """The differences between groups of documents in the use of a word.

    Attributes:
        size: The squared difference between the groups' shifts in excess of noise, divided by the variance of the uses.
        p_value: The p-value for a difference between the shifts.
        max_shift_group_index: The index of the group that shifts furthest along the common change.
        always_p_value: The p-value for a difference between the groups' means over all periods.
    """

    size: float
    p_value: float
    max_shift_group_index: float
    always_p_value: float


def permute_group_labels(group_labels: np.ndarray, block_indices: np.ndarray, seed: int) -> np.ndarray:
    """Permute the clusters' group labels within each block.

    Returns:
        The labels, shape (cluster_count, PERMUTATION_COUNT + 1). Column 0 holds the observed labels.
    """
    rng, order = np.random.default_rng(seed), np.argsort(block_indices, kind="stable")
    permuted_labels = np.empty((len(group_labels), PERMUTATION_COUNT + 1), np.int8)
    permuted_labels[:, 0] = group_labels
    for permutation_index in range(1, PERMUTATION_COUNT + 1):
        permuted_labels[order, permutation_index] = group_labels[
            np.lexsort((rng.random(len(group_labels)), block_indices))
        ]
    return permuted_labels


def compute_word_difference(
    embeddings: np.ndarray,
    sums: np.ndarray,
    weights: np.ndarray,
    periods: np.ndarray,
    segment: np.ndarray,
    permuted_labels: np.ndarray,
    group_count: int,
) -> GroupDifference:
    """Test one word, along a direction that does not depend on the group labels.

    Args:
        embeddings: The embedding of each of the word's uses, shape (use_count, dim).
        sums: The weighted sum of each unit's embeddings, shape (unit_count, dim).
        weights: The total weight of each unit.
        periods: The period of each unit.
        segment: The (start, end) of the word's changed segment.
        permuted_labels: Each unit's row of the result of `permute_group_labels`.
        group_count: The number of groups.
    """
    is_new = (segment[0] <= periods) & (periods < segment[1])
    if is_new.all() or not is_new.any():
        return GroupDifference(*[np.nan] * 4)
    shift = sums[is_new].sum(0) / weights[is_new].sum() - sums[~is_new].sum(0) / weights[~is_new].sum()
    # Remove each period's mean, which all groups share.
    period_indicators = (periods == np.unique(periods)[:, None]).astype(np.float32)
    residuals = sums - weights[:, None] * (
        period_indicators.T @ (period_indicators @ sums / (period_indicators @ weights)[:, None])
    )
    projections = residuals @ shift / (np.linalg.norm(shift) + 1e-12)
    unit_statistics = np.column_stack(
        [np.ones_like(weights), weights, projections**2, (residuals**2).sum(1), projections, residuals]
    )

    group_statistics = [
        _compute_one_vs_rest_statistics(unit_statistics, permuted_labels == group, is_new)
        for group in range(group_count if group_count > 2 else 1)
    ]
    z_scores, orthogonal_contrasts, mean_contrasts, squared_differences = np.stack(group_statistics, 1)
    if not z_scores[:, 0].any():
        return GroupDifference(*[np.nan] * 4)
    # One test is along the common shift, where a change in one group is most detectable. The other covers the
    # orthogonal directions, so it is independent of the first.
    degrees_of_freedom = min(_MAX_DEGREES_OF_FREEDOM, len(weights) - 1)
    scaled_z_scores = np.abs(z_scores) / np.maximum(z_scores[:, 1:].std(1, keepdims=True), 0.5)
    fisher_statistics = _convert_to_surprisal(scaled_z_scores, degrees_of_freedom, 2) + _convert_to_surprisal(
        _standardize_contrasts(orthogonal_contrasts), degrees_of_freedom
    )
    level_statistics = _convert_to_surprisal(_standardize_contrasts(mean_contrasts), degrees_of_freedom)
    has_enough_data = z_scores.any(0)
    variance = ((embeddings - embeddings.mean(0)) ** 2).sum(1).mean() + 1e-12
    effect_size = max((squared_differences[:, 0] - squared_differences[:, 1:].mean(1)).max(), 0) / variance
    leading_group = int(z_scores[:, 0].argmax()) if group_count > 2 else int(z_scores[0, 0] < 0)
    p_value, always_p_value = (
        _estimate_p_value(statistics[has_enough_data]) for statistics in (fisher_statistics, level_statistics)
    )
    return GroupDifference(effect_size, p_value, leading_group, always_p_value)


def _standardize_contrasts(contrasts: np.ndarray) -> np.ndarray:
    """Convert each group's contrasts to z-scores under permutation, or to -inf where it has too little data.

    The fourth root of a sum of squares is approximately normal.
    """
    roots, is_valid = contrasts**0.25, contrasts > 0
    counts = np.maximum(is_valid[:, 1:].sum(1, keepdims=True), 1)
    deviations = roots - roots[:, 1:].sum(1, keepdims=True) / counts
    scales = np.sqrt(((deviations * is_valid)[:, 1:] ** 2).sum(1, keepdims=True) / counts)
    return np.where(is_valid & (counts >= _MIN_PERMUTATIONS), deviations / (scales + 1e-12), -np.inf)


def _convert_to_surprisal(z_scores: np.ndarray, degrees_of_freedom: int, tail_count: int = 1) -> np.ndarray:
    """Return -log of the approximate p-value of the largest z-score among the groups, for each permutation."""
    return -np.log(tail_count * stdtr(degrees_of_freedom, -z_scores.max(0)) + 1e-300)


def _estimate_p_value(statistics: np.ndarray) -> float:
    """Compare the observed statistic, at index 0, with the permuted ones. Surprisals have an exponential tail."""
    return estimate_tail_p_value(statistics[1:].copy(), statistics[0]) if len(statistics) > _MIN_PERMUTATIONS else 1.0


def _compute_one_vs_rest_statistics(
    unit_statistics: np.ndarray, is_member: np.ndarray, is_new: np.ndarray
) -> np.ndarray:
    """Compare one group with all the others, for each permutation.

    Returns:
        Four rows: the z-score along the common shift, the contrast of the shifts orthogonal to it, the contrast of the
        means, and the squared difference of the shifts.
    """
    mean_differences, variances, has_enough_data = [], [], True
    for side_mask in ~is_new, is_new:
        side_statistics = unit_statistics[side_mask]
        member_sums = side_statistics.T @ is_member[side_mask].astype(np.float32)  # (column, permutation)
        complement_sums = side_statistics.sum(0)[:, None] - member_sums
        member_scale, complement_scale = 1 / np.maximum(member_sums[1], 1e-6), 1 / np.maximum(complement_sums[1], 1e-6)
        mean_differences.append(member_sums[4:] * member_scale - complement_sums[4:] * complement_scale)
        variances.append(member_sums[2:4] * member_scale**2 + complement_sums[2:4] * complement_scale**2)
        has_enough_data = has_enough_data & (np.minimum(member_sums[0], complement_sums[0]) >= _MIN_DOCUMENTS)
    projection_variance, variance = np.abs(variances[0] + variances[1]) + 1e-12
    shift_differences, level_differences = (
        mean_differences[1] - mean_differences[0],
        mean_differences[1][1:] + mean_differences[0][1:],
    )
    squared_differences = (shift_differences[1:] ** 2).sum(0)
    orthogonal_contrasts = np.maximum(squared_differences - shift_differences[0] ** 2, 0) / np.abs(
        variance.astype(float) - projection_variance + 1e-12
    )
    return has_enough_data * np.array(
        [
            shift_differences[0] / np.sqrt(projection_variance),
            orthogonal_contrasts,
            (level_differences**2).sum(0) / variance,
            squared_differences,
        ],
        float,
    )
