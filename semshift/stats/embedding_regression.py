"""Multivariate regression of embeddings on covariates, with inference that is clustered by unit."""

from typing import NamedTuple

import numpy as np

from semshift.stats.inner_products import build_pooling_matrix
from semshift.stats.significance import Z_90

_DRAW_COUNT = 999


class EffectEstimate(NamedTuple):
    """The debiased squared norm of one coefficient, the bounds of its 90% interval, and its p-value."""

    effect_size: float
    low: float
    high: float
    p_value: float


def estimate_effects(design: np.ndarray, embeddings: np.ndarray, clusters: np.ndarray) -> list[EffectEstimate]:
    """Fit ordinary least squares with an intercept, and estimate the squared norm of each coefficient.

    Noise inflates a squared norm by the trace of the coefficient's covariance, so its cluster-robust estimate is
    subtracted (Green, Hobbs, Avila, Rodriguez, Spirling and Stewart). The p-value is from a wild cluster bootstrap.

    Args:
        design: The covariates, shape (use_count, covariate_count), of full rank after centering.
        embeddings: The responses, shape (use_count, dim).
        clusters: The cluster index of each use, from 0 without gaps.
    """
    design, embeddings = design - design.mean(0), embeddings - embeddings.mean(0, dtype=float)
    influences = np.linalg.pinv(design)  # coefficients = influences @ embeddings
    coefficients, cluster_count = influences @ embeddings, int(clusters.max()) + 1
    residuals, pooling = embeddings - design @ coefficients, build_pooling_matrix(clusters, cluster_count)
    # Least squares shrinks the residuals of a cluster with high leverage.
    leverages = pooling @ ((design * influences.T).sum(1) + 1 / len(design))
    inflation = (1 - leverages.clip(max=0.9))[:, None] ** -0.5
    signs, estimates = np.random.default_rng(0).choice([-1.0, 1.0], (_DRAW_COUNT, cluster_count)), []
    for influence, coefficient in zip(influences, coefficients, strict=True):
        scores = pooling.multiply(influence) @ residuals
        null_scores = scores + np.outer(pooling @ influence**2 / (influence @ influence), coefficient)
        null_norms = ((signs @ null_scores) ** 2).sum(1)
        p_value = (1 + (null_norms >= (1 - 1e-9) * (coefficient @ coefficient)).sum()) / (1 + _DRAW_COUNT)
        estimates.append(EffectEstimate(*_estimate_squared_norm(coefficient, scores * inflation), float(p_value)))
    return estimates


def _estimate_squared_norm(coefficient: np.ndarray, scores: np.ndarray) -> tuple[float, float, float]:
    """Invert a normal test whose variance, `null_variance + slope * max(value, 0)`, depends on the tested value."""
    squared_norm, score_norms = coefficient @ coefficient, (scores**2).sum(1)
    estimate = squared_norm - score_norms.sum()
    null_variance = 2 * max(((scores.T @ scores) ** 2).sum() - (score_norms**2).sum(), 0)
    slope = 4 * ((scores @ coefficient) ** 2).sum() / max(squared_norm, 1e-30)
    offset = Z_90**2 * slope / 2
    radius = np.sqrt(max(offset**2 + Z_90**2 * (null_variance + slope * estimate), 0))
    low, high = (
        bound if (bound := estimate + sign * Z_90 * np.sqrt(null_variance)) <= 0 else estimate + offset + sign * radius
        for sign in (-1, 1)
    )
    return float(estimate), float(low), float(high)
