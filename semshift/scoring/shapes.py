"""Change points and change curves of words, under the options of `score`."""

import numpy as np

from semshift.embeddings.trajectories import unit
from semshift.scoring.centering import CenteredTrajectories, compute_weighted_mean
from semshift.scoring.change_points import build_candidate_segments
from semshift.scoring.material import Material
from semshift.scoring.settings import ScoreSettings
from semshift.stats.change_points import compute_allowed_segment_mask, fit_change_points


def estimate_change_points(
    residual_sets: list[tuple[np.ndarray, np.ndarray]],
    segments: np.ndarray,
    allowed_mask: np.ndarray,
    settings: ScoreSettings,
) -> tuple[np.ndarray, np.ndarray]:
    """Call `fit_change_points` with the options in `settings`."""
    return fit_change_points(
        residual_sets,
        segments,
        allowed_mask,
        ramp_fraction=settings.ramp_share,
        noise_dim=settings.noise_directions,
        transient_penalty=settings.passing_cost,
        interval_power=settings.date_trust,
    )


def vector_dates(material: Material, rows: np.ndarray) -> np.ndarray:
    """Estimate changed segments from the period vectors alone, for a scorer that computes no dates.

    Args:
        material: The run's data.
        rows: The words' row indices in the trajectories.

    Returns:
        The value for `Scores.segments`, shape (word_count, 2).
    """
    trajectories, settings = material.aligned, material.score_settings
    centered, segments = (
        CenteredTrajectories.from_trajectories(trajectories, rows, settings),
        build_candidate_segments(len(trajectories.periods), settings),
    )
    allowed_mask = compute_allowed_segment_mask(trajectories.mask[rows], segments, 1)
    return estimate_change_points([(centered.displacement, centered.weights)], segments, allowed_mask, settings)[0]


def compute_change_curves(residual: np.ndarray, weights: np.ndarray, selected_segments: np.ndarray) -> np.ndarray:
    """Project each period's residual onto the direction of the word's change.

    Returns:
        The projections, shape (word_count, period_count). The mean before the change is zero, and periods without
        weight are NaN.
    """
    period_indices = np.arange(weights.shape[1])
    mean_before = compute_weighted_mean(residual, weights * (period_indices < selected_segments[:, :1]))
    mean_after = compute_weighted_mean(
        residual, weights * ((selected_segments[:, :1] <= period_indices) & (period_indices < selected_segments[:, 1:]))
    )
    direction = unit(mean_after - mean_before)
    curves = (residual @ direction[..., None])[..., 0] - (mean_before * direction).sum(1, keepdims=True)
    return np.where(weights > 0, curves, np.nan).astype(np.float32)
