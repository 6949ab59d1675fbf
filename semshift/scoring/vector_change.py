"""The shift of a word's period vectors, relative to the shift expected at its frequency."""

from typing import NamedTuple

import numpy as np

from semshift.embeddings.trajectories import Trajectories
from semshift.scoring.change_points import compute_segment_priors
from semshift.scoring.settings import ScoreSettings
from semshift.stats.change_points import build_step_shapes, compute_allowed_segment_mask, fit_shapes


class VectorShifts(NamedTuple):
    """The size of each word's shift, and the covariates that predict it.

    Attributes:
        log_magnitudes: The log of the best segment's sum of squares, or NaN for a word with too few vectors.
        frequency_covariates: Proxies of frequency, shape (word_count, covariate_count). NaN where one is undefined.
    """

    log_magnitudes: np.ndarray
    frequency_covariates: np.ndarray


def measure_vector_shifts(
    trajectories: Trajectories,
    rows: np.ndarray,
    residual: np.ndarray,
    weights: np.ndarray,
    segments: np.ndarray,
    settings: ScoreSettings,
) -> VectorShifts:
    """Measure the shift of each word's period vectors.

    Args:
        trajectories: The aligned period vectors.
        rows: The words' row indices in `trajectories`.
        residual: Their displacements minus the predicted drift, shape (word_count, period_count, dim).
        weights: The weight of each period, shape (word_count, period_count).
        segments: The (start, end) rows of the candidate segments.
        settings: The options of `score`.
    """
    priors = compute_segment_priors(
        compute_allowed_segment_mask(trajectories.mask[rows], segments, 1), segments, settings
    )
    explained_squares = fit_shapes(residual, weights, build_step_shapes(segments, weights.shape[1]))
    log_magnitudes = np.where(priors.any(1), np.log((explained_squares * priors).max(1) + 1e-9), np.nan)
    return VectorShifts(
        log_magnitudes, _compute_frequency_covariates(trajectories, rows, residual, settings.uses_per_period)
    )


def compute_vector_change(shifts: VectorShifts, settings: ScoreSettings) -> np.ndarray:
    """Subtract from each log magnitude its expected value. The result is zero for a word with too few vectors."""
    is_measured, adjusted_magnitudes = np.isfinite(shifts.log_magnitudes), np.zeros(len(shifts.log_magnitudes))
    if is_measured.any():
        log_magnitudes, masked_covariates = (
            shifts.log_magnitudes[is_measured],
            np.ma.masked_invalid(shifts.frequency_covariates),
        )
        covariates = np.where(
            masked_covariates.mask, np.ma.median(masked_covariates, 0).filled(0), shifts.frequency_covariates
        )[is_measured]
        has_enough_words = len(log_magnitudes) >= settings.words_per_covariate * covariates.shape[1]
        adjusted_magnitudes[is_measured] = log_magnitudes - (
            _fit_robust_regression(covariates, log_magnitudes) if has_enough_words else np.median(log_magnitudes)
        )
    return adjusted_magnitudes


def _compute_frequency_covariates(
    trajectories: Trajectories, rows: np.ndarray, residual: np.ndarray, max_count: int
) -> np.ndarray:
    """Build covariates from the counts or, without counts, from the vectors' norms, file ranks and jitter."""
    mask = trajectories.mask[rows]
    covariates = [np.log(np.maximum(mask.sum(1), 1))]
    if trajectories.counts is not None:
        frequency_proxies = [np.log1p(np.minimum(trajectories.counts[rows], max_count))]
    else:
        frequency_proxies = [
            _fill_masked_with_mean(np.log(np.linalg.norm(trajectories.read_vectors(rows), axis=2) + 1e-9), mask)
        ]
        if trajectories.file_ranks is not None:
            frequency_proxies.append(_fill_masked_with_mean(np.log(trajectories.file_ranks[rows] + 10), mask))
        if mask.shape[1] >= 4:
            covariates.append(_compute_jitter(residual, mask))
    for values in frequency_proxies:
        mean = values.mean(1)
        covariates += [mean, mean**2, values.min(1), values.std(1), values[:, 0], values[:, -1]]
    return np.stack(covariates, 1).astype(np.float64)


def _fill_masked_with_mean(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return np.where(mask, values, ((values * mask).sum(1) / np.maximum(mask.sum(1), 1))[:, None])


def _compute_jitter(residual: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Compute the median log squared step between periods, which a single real change does not increase."""
    squared_steps, is_valid_step = (np.diff(residual, axis=1) ** 2).sum(2), mask[:, 1:] & mask[:, :-1]
    medians = np.ma.median(np.ma.masked_array(np.log(squared_steps + 1e-9), ~is_valid_step), 1).filled(0)
    return np.where(is_valid_step.sum(1) >= 3, medians, np.nan)


def _fit_robust_regression(covariates: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the fitted values of a least absolute deviations regression, which changed words do not bias."""
    # Clip the covariates: one that is constant except for a few words would fit those words' change exactly.
    covariates = np.clip(covariates, *np.quantile(covariates, [0.005, 0.995], axis=0))
    design_matrix = np.pad(covariates - covariates.mean(0), ((0, 0), (0, 1)), constant_values=1)
    fitted_values = np.full(len(values), np.median(values))
    for _ in range(8):
        weights = 1 / np.sqrt(np.maximum(np.abs(values - fitted_values), 0.1))
        fitted_values = (
            design_matrix @ np.linalg.lstsq(design_matrix * weights[:, None], values * weights, rcond=1e-4)[0]
        )
    return fitted_values
