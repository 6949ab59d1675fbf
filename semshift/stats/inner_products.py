"""Mean inner products between embeddings from different units, whose noise is independent."""

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from semshift.stats.bootstrap import MIN_DOCUMENTS, IntervalEstimate, UnitSums


def resample_inner_product(left: UnitSums, right: UnitSums, units: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Compute the mean inner product for each row of `weights`, whose columns correspond to the sorted `units`."""
    left_weights, right_weights = (weights[:, np.searchsorted(units, unit_sums.units)] for unit_sums in (left, right))
    _, left_shared_indices, right_shared_indices = np.intersect1d(left.units, right.units, return_indices=True)

    def sum_cross_unit_products(left_values: np.ndarray, right_values: np.ndarray) -> np.ndarray:
        all_pairs_sum = ((left_weights @ left_values) * (right_weights @ right_values)).sum(1)
        return all_pairs_sum - left_weights[:, left_shared_indices] ** 2 @ (
            left_values[left_shared_indices] * right_values[right_shared_indices]
        ).sum(1)

    return sum_cross_unit_products(left.weighted_sums, right.weighted_sums) / sum_cross_unit_products(
        left.weights[:, None], right.weights[:, None]
    )


def compute_cell_inner_products(left: UnitSums, right: UnitSums, unit_cells: np.ndarray, cell_count: int) -> np.ndarray:
    """Compute the mean inner product within each cell, or NaN where a side has fewer than `MIN_DOCUMENTS` units.

    Args:
        left: One term's embeddings, summed by unit.
        right: Those of the same or another term.
        unit_cells: The cell of every unit, or `cell_count` for a unit in none.
        cell_count: The number of cells.
    """
    shared_units, left_rows, right_rows = np.intersect1d(left.units, right.units, return_indices=True)
    left_pooling, right_pooling = (build_pooling_matrix(unit_cells[x.units], cell_count) for x in (left, right))
    shared_pooling = build_pooling_matrix(unit_cells[shared_units], cell_count)

    def sum_cross_unit_products(left_values: np.ndarray, right_values: np.ndarray) -> np.ndarray:
        all_pairs_sums = ((left_pooling @ left_values) * (right_pooling @ right_values)).sum(1)
        return all_pairs_sums - shared_pooling @ (left_values[left_rows] * right_values[right_rows]).sum(1)

    pair_weights = sum_cross_unit_products(left.weights[:, None], right.weights[:, None])
    is_valid = np.minimum(left_pooling.sum(1), right_pooling.sum(1)) >= MIN_DOCUMENTS
    return sum_cross_unit_products(left.weighted_sums, right.weighted_sums) / np.where(is_valid, pair_weights, np.nan)


def build_pooling_matrix(cells: np.ndarray, cell_count: int) -> sparse.csr_array:
    """Return the matrix that sums rows by their entry in `cells`, and drops those whose entry is `cell_count`."""
    return sparse.csr_array((np.ones(len(cells)), (cells, np.arange(len(cells)))), (cell_count + 1, len(cells)))[:-1]


def estimate_mean_distance(sums: UnitSums) -> IntervalEstimate:
    """Estimate the mean cosine distance between embeddings from different units, with a 90% interval.

    This U-statistic is unbiased at any sample size. The interval is from the jackknife over units.
    """
    if (unit_count := len(sums.units)) < MIN_DOCUMENTS:
        return IntervalEstimate()
    products = ((sums.weighted_sums.sum(0) - sums.weighted_sums) * sums.weighted_sums).sum(1)
    pair_weights = (sums.weights.sum() - sums.weights) * sums.weights
    replicates = (products.sum() - 2 * products) / (pair_weights.sum() - 2 * pair_weights)
    half_width = stdtrit(unit_count - 1, 0.95) * np.sqrt((unit_count - 1) * replicates.var())
    bounds = 1 - products.sum() / pair_weights.sum() + half_width * np.array([0, -1, 1])
    return IntervalEstimate(*bounds.round(4).tolist())
