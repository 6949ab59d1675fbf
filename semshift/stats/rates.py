"""Rates of events that cluster within documents, and step changes in them."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv, stdtrit, xlogy

from semshift.stats.significance import Z_90


def estimate_rate_bounds(
    counts: np.ndarray, squared_residuals: np.ndarray, unit_counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the bounds of a 90% quasi-Poisson interval for the expected value of each of `counts`.

    Args:
        counts: The number of events in each cell.
        squared_residuals: The sum over the cell's units of the squared difference between count and expectation.
        unit_counts: The number of units in each cell.
    """
    degrees = np.maximum(unit_counts - 1, 1)
    variances = squared_residuals * unit_counts / degrees * (stdtrit(degrees, 0.95) / Z_90) ** 2
    dispersions = np.maximum(variances / np.maximum(counts, 1), 1)
    # Jeffreys' interval for the equivalent number of independent events.
    low, high = (dispersions * gammaincinv(counts / dispersions + 0.5, level) for level in (0.05, 0.95))
    return np.minimum(low, counts), high


class RateSteps(NamedTuple):
    """The totals on each side of every change point. Index k is the change point at period k + 1.

    Attributes:
        earlier_counts: Shape (word_count, period_count - 1).
        later_counts: The same shape.
        earlier_tokens: Shape (period_count - 1,).
        later_tokens: The same shape.
    """

    earlier_counts: np.ndarray
    later_counts: np.ndarray
    earlier_tokens: np.ndarray
    later_tokens: np.ndarray

    @classmethod
    def from_counts(cls, counts: np.ndarray, tokens: np.ndarray) -> "RateSteps":
        """Accumulate `counts`, shape (word_count, period_count), and each period's `tokens`."""
        earlier_counts, earlier_tokens = counts.cumsum(1)[:, :-1].astype(float), tokens.cumsum()[:-1]
        later_counts, later_tokens = counts.sum(1, keepdims=True) - earlier_counts, tokens.sum() - earlier_tokens
        return cls(earlier_counts, later_counts, np.maximum(earlier_tokens, 1), np.maximum(later_tokens, 1))

    def compute_log_likelihood_ratios(self) -> np.ndarray:
        """Compare a Poisson rate with a step against a constant one. The result is negative for a fall."""
        earlier, later, earlier_tokens, later_tokens = self
        ratios = xlogy(earlier, earlier / earlier_tokens) + xlogy(later, later / later_tokens)
        ratios -= xlogy(earlier + later, (earlier + later) / (earlier_tokens + later_tokens))
        return ratios * np.sign(later / later_tokens - earlier / earlier_tokens)
