"""Means over occurrences with 90% bootstrap intervals. The sampling unit is the document."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from semshift.stats.significance import Z_90

MIN_DOCUMENTS = 5
_RESAMPLE_COUNT = 400


class UnitSums(NamedTuple):
    """Weighted sums over occurrences, with one row for each unit of the permutation design.

    Attributes:
        units: The index of each unit.
        periods: The period index of each unit.
        weights: The total weight of each unit's occurrences.
        weighted_sums: The weighted sum of the values of each unit's occurrences.
    """

    units: np.ndarray
    periods: np.ndarray
    weights: np.ndarray
    weighted_sums: np.ndarray

    def select_rows(self, row_mask: np.ndarray) -> "UnitSums":
        """Return the rows for which `row_mask` is True."""
        return UnitSums(*(column[row_mask] for column in self))


class IntervalEstimate(NamedTuple):
    """A point estimate and the bounds of its 90% interval. All are None if there is too little data."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


def draw_bootstrap_weights(unit_count: int) -> np.ndarray:
    """Draw the weights of a Bayesian bootstrap, with a fixed seed.

    Returns:
        Weights of shape (1 + resample_count, unit_count). Row 0 is all ones, and represents the observed sample.
    """
    return np.vstack(
        [np.ones(unit_count), np.random.default_rng(0).standard_exponential((_RESAMPLE_COUNT, unit_count))]
    )


def compute_widening_factor(unit_count: np.ndarray | int) -> np.ndarray:
    """Return the factor by which a bootstrap interval from few units is too narrow, relative to Student's t."""
    count = np.maximum(unit_count, 2)
    return stdtrit(count - 1, 0.95) / Z_90 * np.sqrt((count + 1) / (count - 1))


def estimate_interval(statistics: np.ndarray, document_count: int, max_magnitude: float = np.inf) -> IntervalEstimate:
    """Estimate a 90% interval from bootstrap replicates.

    Args:
        statistics: The statistic for each row of `draw_bootstrap_weights`. May contain NaN.
        document_count: The number of resampled documents.
        max_magnitude: The absolute value to which the estimate and its bounds are clipped.

    Returns:
        The estimate. Its fields are None if the observed statistic is NaN, or over 5% of `statistics` are.
    """
    if np.isnan(statistics).mean() > 0.05 or np.isnan(statistics[0]):
        return IntervalEstimate()
    low, median, high = np.nanquantile(statistics[1:], [0.05, 0.5, 0.95])
    estimate_and_bounds = statistics[0] + compute_widening_factor(document_count) * np.array(
        [0, low - median, high - median]
    )
    return IntervalEstimate(*estimate_and_bounds.clip(-max_magnitude, max_magnitude).round(4).tolist())


def estimate_mean(group_sums: UnitSums, reference_sums: UnitSums) -> IntervalEstimate:
    """Estimate a group's weighted mean, with a 90% interval.

    Args:
        group_sums: The units of the group.
        reference_sums: A superset of those units. Its variance is used if the group has fewer than `MIN_DOCUMENTS`
            units, which is too few to resample.

    Returns:
        The estimate. Its fields are None if the group is empty, or if both sets have too few units.
    """
    if len(group_sums.units) >= MIN_DOCUMENTS:
        weights = draw_bootstrap_weights(len(group_sums.units))
        return estimate_interval(
            weights @ group_sums.weighted_sums / (weights @ group_sums.weights), len(group_sums.units)
        )
    if not len(group_sums.units) or len(reference_sums.units) < MIN_DOCUMENTS:
        return IntervalEstimate()
    standard_deviation = np.std(reference_sums.weighted_sums / reference_sums.weights, ddof=1)
    standard_error = standard_deviation * np.linalg.norm(group_sums.weights) / group_sums.weights.sum()
    half_width = stdtrit(len(reference_sums.units) - 1, 0.95) * standard_error
    estimate_and_bounds = group_sums.weighted_sums.sum() / group_sums.weights.sum() + np.array(
        [0, -half_width, half_width]
    )
    return IntervalEstimate(*estimate_and_bounds.round(4).tolist())
