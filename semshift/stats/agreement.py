"""Agreement between annotators, and proportions corrected by their labels."""

import numpy as np
from scipy.stats import binomtest

from semshift.stats.bootstrap import IntervalEstimate
from semshift.stats.significance import Z_90


def compute_krippendorff_alpha(label_counts: np.ndarray) -> float | None:
    """Compute alpha for nominal labels. Return None if no item has two labels, or if all such labels are equal.

    Args:
        label_counts: The number of annotators who gave each item each label, shape (item_count, label_count).
    """
    counts = label_counts[label_counts.sum(1) > 1]
    item_totals, label_totals = counts.sum(1), counts.sum(0)
    observed = ((item_totals**2 - (counts**2).sum(1)) / (item_totals - 1)).sum()
    expected = label_totals.sum() ** 2 - (label_totals**2).sum()
    return float(1 - (label_totals.sum() - 1) * observed / expected) if expected else None


def estimate_proportion(success_count: float, trial_count: int) -> IntervalEstimate:
    """Return a proportion with Wilson's 90% interval."""
    low, high = binomtest(round(success_count), trial_count).proportion_ci(0.9, "wilson")
    return IntervalEstimate(success_count / trial_count, float(low), float(high))


def estimate_corrected_share(model_share: float, model_variance: float, residuals: np.ndarray) -> IntervalEstimate:
    """Correct a classifier's share of one class by prediction-powered inference, with a 90% interval.

    Args:
        model_share: The predicted share in a large sample.
        model_variance: The sampling variance of `model_share`.
        residuals: The label's indicator minus the prediction's, for each item of a random annotated sample.
    """
    if not len(residuals):
        return IntervalEstimate()
    # Agresti and Min's pseudo-counts keep the interval from collapsing if a small sample has no errors.
    count = len(residuals) + 2
    variance = (((residuals**2).sum() + 1) / count - (residuals.sum() / count) ** 2) / count
    bounds = model_share + residuals.mean() + Z_90 * np.sqrt(variance + model_variance) * np.array([0, -1, 1])
    return IntervalEstimate(*bounds.clip(0, 1).round(4).tolist())
