"""Change point estimation and the permutation test for one term, independently of the vocabulary."""

from typing import NamedTuple

import numpy as np

from semshift.scoring.change_features import compute_held_out_projections
from semshift.scoring.change_points import build_candidate_segments, compute_segment_priors
from semshift.scoring.contexts import compute_mean_contexts
from semshift.scoring.date_intervals import estimate_date_intervals
from semshift.scoring.drift import predict_linear_drift
from semshift.scoring.material import Material
from semshift.scoring.permutation import compute_p_values
from semshift.scoring.shapes import compute_change_curves, estimate_change_points
from semshift.stats.change_points import compute_allowed_segment_mask
from semshift.uses.sampling import Uses

MIN_USES_PER_SIDE = 2


class TermTestResult(NamedTuple):
    """The test result for one term. The fields correspond to those of `Scores`."""

    segment: np.ndarray
    curve: np.ndarray
    p_value: float
    interval: np.ndarray


def find_testable_segments(material: Material, uses: Uses) -> np.ndarray | None:
    """Return the mask of allowed segments, shape (1, segment_count), or None if there are none.

    A term with too few uses for the ranking is still tested if it has `MIN_USES_PER_SIDE` on each side.
    """
    period_count, settings = len(material.trajectories.periods), material.score_settings
    period_counts, segments = (
        np.bincount(uses.periods, minlength=period_count)[None],
        build_candidate_segments(period_count, settings),
    )
    candidate_masks = (
        compute_allowed_segment_mask(period_counts, segments, min_count)
        for min_count in (settings.min_uses, MIN_USES_PER_SIDE)
    )
    return next((allowed_mask for allowed_mask in candidate_masks if allowed_mask.any()), None)


def run_term_test(
    material: Material,
    uses: Uses,
    vectors: np.ndarray,
    allowed_mask: np.ndarray,
    stored_arrays: dict[str, np.ndarray],
    seed: int,
) -> TermTestResult:
    """Estimate one term's change point, and test its change.

    Args:
        material: The run's data.
        uses: The term's sampled uses.
        vectors: The embedding of each use, shape (use_count, dim).
        allowed_mask: The result of `find_testable_segments`.
        stored_arrays: Optionally the default scorer's projection (`metric`) and drift coefficients (`slopes`).
        seed: The seed of the permutations.
    """
    period_count, settings = len(material.trajectories.periods), material.score_settings
    segments = build_candidate_segments(period_count, settings)
    centered = compute_mean_contexts(uses, vectors, 1, period_count)
    projection = stored_arrays.get("metric", np.eye(vectors.shape[1], dtype=np.float32))
    drift = (
        predict_linear_drift(centered, stored_arrays["slopes"])
        if "slopes" in stored_arrays
        else np.zeros_like(centered.displacement)
    )
    weighted_residuals = (centered.displacement - drift) @ projection, centered.weights
    selected_segments, _ = estimate_change_points([weighted_residuals], segments, allowed_mask, settings)
    projections = compute_held_out_projections(uses, (vectors - drift[0, uses.periods]) @ projection, selected_segments)
    interval = estimate_date_intervals(uses, projections, selected_segments, period_count, material.design)
    priors = compute_segment_priors(allowed_mask, segments, settings)
    p_value = compute_p_values(
        uses, vectors @ projection, drift @ projection, segments, priors, settings, (seed,), material.design
    )[0]
    curve = compute_change_curves(*weighted_residuals, selected_segments)[0]
    return TermTestResult(selected_segments[0], curve, p_value, interval[0])
