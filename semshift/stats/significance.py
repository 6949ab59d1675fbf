"""The normal quantile for 90% intervals, and the correction for multiple tests."""

import numpy as np

Z_90 = 1.645


def compute_q_values(p_values: np.ndarray) -> np.ndarray:
    """Adjust `p_values` for the false discovery rate with the Benjamini-Hochberg procedure. NaN is not a test."""
    from scipy.stats import false_discovery_control

    q_values, is_tested = np.full(len(p_values), np.nan), ~np.isnan(p_values)
    if is_tested.any():
        q_values[is_tested] = false_discovery_control(p_values[is_tested])
    return q_values


def format_significance(name: str, value: float, permutation_count: int) -> str:
    """Format a p-value or q-value. One that `permutation_count` permutations cannot resolve is shown as a bound."""
    bound = np.ceil(1000 / (permutation_count + 1)) / 1000
    return f"{name} < {bound:g}" if value * (permutation_count + 1) < 1 else f"{name} = {value:.2g}"
