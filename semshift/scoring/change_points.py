"""The candidate segments: ranges of periods in which a new use may occur."""

import numpy as np

from semshift.scoring.settings import ScoreSettings


def build_candidate_segments(period_count: int, settings: ScoreSettings) -> np.ndarray:
    """Build (start, end) rows. A lasting change may start in any period, and transient changes lie on a grid."""
    grid_boundaries = np.unique(np.linspace(1, period_count - 1, settings.most_edges).round().astype(int))
    lasting_segments = [(start, period_count) for start in range(1, period_count)]
    return np.array(
        lasting_segments + [(start, end) for start in grid_boundaries for end in grid_boundaries if start < end]
    )


def compute_segment_priors(allowed_mask: np.ndarray, segments: np.ndarray, settings: ScoreSettings) -> np.ndarray:
    """Weight each word's segments: 1 if lasting, `passing_discount` if transient, and 0 if not allowed."""
    is_transient = segments[:, 1] < segments.max()
    return allowed_mask * np.where(is_transient, settings.passing_discount, 1).astype(np.float32)
