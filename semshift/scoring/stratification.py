"""Stratification by a metadata column, and detection of columns that confound a change."""

import numpy as np

from semshift.corpus.groups import DocumentGroups
from semshift.corpus.permutation_design import PermutationDesign
from semshift.scoring.settings import ScoreSettings
from semshift.stats.significance import Z_90
from semshift.uses.sampling import Uses


def remove_stratum_effects(uses: Uses, vectors: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Translate `vectors` so that a word's mean in each stratum equals its overall mean. `strata` is per unit."""

    def compute_group_means(keys: np.ndarray) -> np.ndarray:
        unique_keys, cell_indices = np.unique(keys, return_inverse=True)
        pooling = uses.build_pooling_matrix(cell_indices, len(unique_keys))
        return (pooling @ vectors / pooling.sum(1)[:, None])[cell_indices]

    return vectors - compute_group_means((uses.words << 32) + strata[uses.units]) + compute_group_means(uses.words)


def compute_composition_shift(
    design: PermutationDesign, groups: DocumentGroups, unit_token_counts: np.ndarray
) -> float:
    """Compute the largest proportion of the text that changes group at any split, in excess of chance.

    The chance level is the maximum over 20 permutations of the units' period labels.
    """
    is_dated, period_count = design.unit_periods >= 0, design.unit_periods.max() + 1

    def compute_max_shift(unit_periods: np.ndarray) -> float:
        cell_indices = (
            groups.document_group_indices[design.first_documents[is_dated]] + 1
        ) * period_count + unit_periods
        token_counts = np.bincount(
            cell_indices, unit_token_counts[is_dated], (len(groups.names) + 1) * period_count
        ).reshape(-1, period_count)
        tokens_before = np.cumsum(token_counts, 1)[:, :-1]
        tokens_after = token_counts.sum(1, keepdims=True) - tokens_before
        return (
            np.abs(
                tokens_before / np.maximum(tokens_before.sum(0), 1) - tokens_after / np.maximum(tokens_after.sum(0), 1)
            )
            .sum(0)
            .max()
            / 2
        )

    rng = np.random.default_rng(0)
    return compute_max_shift(design.unit_periods[is_dated]) - max(
        compute_max_shift(rng.permutation(design.unit_periods[is_dated])) for _ in range(20)
    )


def compute_period_variance_explained(
    design: PermutationDesign, groups: DocumentGroups, unit_token_counts: np.ndarray
) -> float:
    """Compute the proportion of the token-weighted variance of the period that lies between the groups."""
    is_dated = design.unit_periods >= 0
    group_indices, weights = (
        groups.document_group_indices[design.first_documents[is_dated]] + 1,
        unit_token_counts[is_dated],
    )
    centered_periods = design.unit_periods[is_dated] - np.average(design.unit_periods[is_dated], weights=weights)
    between_squares = np.bincount(group_indices, weights * centered_periods) ** 2 / np.maximum(
        np.bincount(group_indices, weights), 1
    )
    return between_squares.sum() / (weights * centered_periods**2).sum()


def find_candidate_confounders(
    groupings: dict[str, DocumentGroups],
    design: PermutationDesign,
    unit_token_counts: np.ndarray,
    settings: ScoreSettings,
) -> list[DocumentGroups]:
    """Select the metadata columns whose composition changes over time, in descending order of that change."""
    # Consecutive groups, such as presidents, each span too little time to show a change within them.
    shifts = {
        name: compute_composition_shift(design, groups, unit_token_counts)
        for name, groups in groupings.items()
        if compute_period_variance_explained(design, groups, unit_token_counts) <= settings.most_time
    }
    names = sorted((name for name in shifts if shifts[name] >= settings.mix_shift), key=lambda name: -shifts[name])
    return [groupings[name] for name in names[: settings.most_columns]]


def is_confounded(
    uses: Uses, projections: np.ndarray, is_new: np.ndarray, group_indices: np.ndarray, max_remaining_ratio: float
) -> np.ndarray:
    """Test, for each word, whether the changing composition of the groups explains its shift.

    Args:
        uses: The sampled uses of the words.
        projections: Each use's projection onto its word's shift.
        is_new: True for the uses in the changed segment.
        group_indices: The group of each use, or -1.
        max_remaining_ratio: The shift within the groups must be below this proportion of the overall shift, and
            significantly smaller than the overall shift.
    """
    unique_keys, cell_indices = np.unique((uses.words << 32) + group_indices + 1, return_inverse=True)
    weights, sums = (
        np.bincount(2 * cell_indices + is_new, use_values, 2 * len(unique_keys)).reshape(-1, 2)
        for use_values in (uses.weights, uses.weights * projections)
    )
    word_indices = unique_keys >> 32

    def sum_by_word(values: np.ndarray) -> np.ndarray:
        return np.bincount(word_indices, values)

    old_means, new_means = (
        sum_by_word(sums[:, side]) / np.maximum(sum_by_word(weights[:, side]), 1e-9) for side in (0, 1)
    )
    # The precision of a group's shift is proportional to the harmonic mean of its weights on the two sides.
    precision, cell_means = weights.prod(1) / weights.sum(1), sums / np.maximum(weights, 1e-9)
    total_precision = np.maximum(sum_by_word(precision), 1e-9)
    within_shift = sum_by_word(precision * (cell_means[:, 1] - cell_means[:, 0])) / total_precision
    variance = np.bincount(
        uses.words, uses.weights * (projections - cell_means[cell_indices, is_new.astype(int)]) ** 2
    ) / sum_by_word(weights.sum(1))
    return (
        (within_shift < max_remaining_ratio * (new_means - old_means))
        & (within_shift + Z_90 * np.sqrt(variance / total_precision) < new_means - old_means)
        & (total_precision > 1)
    )
