"""Eras: groups of consecutive periods, such as months, that are too many and too small to fit drift in each."""

import numpy as np

from semshift.scoring.settings import ScoreSettings


def find_eras(period_token_counts: np.ndarray, settings: ScoreSettings) -> np.ndarray:
    """Return the era index of each period. Usually each period is its own era."""
    if len(period_token_counts) <= settings.most_thin_periods or np.median(period_token_counts) >= settings.era_tokens:
        return np.arange(len(period_token_counts))
    era_count = max(period_token_counts.sum() // settings.era_tokens, settings.most_thin_periods // 2)
    return np.unique(
        (np.cumsum(period_token_counts) - period_token_counts / 2) * era_count // period_token_counts.sum(),
        return_inverse=True,
    )[1]


def sum_by_era(values: np.ndarray, era_indices: np.ndarray) -> np.ndarray:
    """Sum `values` of shape (word_count, period_count, ...) to shape (word_count, era_count, ...)."""
    return np.add.reduceat(values, np.flatnonzero(np.diff(era_indices, prepend=-1)), 1)
