"""Change point estimation, by fitting step and ramp shapes to trajectories."""

import numpy as np
from scipy.special import expit


def compute_allowed_segment_mask(period_counts: np.ndarray, segments: np.ndarray, min_count: int) -> np.ndarray:
    """Compute which segments each word has enough data for.

    Args:
        period_counts: Each word's counts or presence flags, shape (word_count, period_count).
        segments: The (start, end) rows of the candidate segments.
        min_count: The minimum total count both inside and before a segment.

    Returns:
        A (word_count, segment_count) mask. An allowed segment also has the word in its first period.
    """
    cumulative_counts = np.pad(np.cumsum(period_counts, 1, dtype=np.int32), ((0, 0), (1, 0)))
    count_before = cumulative_counts[:, segments[:, 0]]
    count_within = cumulative_counts[:, segments[:, 1]] - count_before
    is_present_at_start = period_counts[:, segments[:, 0]] > 0
    return is_present_at_start & (count_within >= min_count) & (count_before >= min_count)


def build_step_shapes(segments: np.ndarray, period_count: int) -> np.ndarray:
    """Build each segment's indicator over the periods, shape (segment_count, period_count)."""
    period_indices = np.arange(period_count)
    return ((segments[:, :1] <= period_indices) & (period_indices < segments[:, 1:])).astype(np.float32)


def compute_date_interval(change_points: np.ndarray) -> np.ndarray:
    """Return the 90% interval of a change point from its estimate, at index 0, and its bootstrap replicates."""
    earliest, latest = np.quantile(change_points[1:], [0.05, 0.95], axis=0, method="inverted_cdf")
    return np.array([np.minimum(earliest, change_points[0]), np.maximum(latest, change_points[0])])


def fit_shapes(residual: np.ndarray, weights: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """Compute the weighted sum of squares that each shape explains.

    Args:
        residual: The centered residuals, shape (word_count, period_count, dim).
        weights: The weight of each period, shape (word_count, period_count).
        shapes: The time courses, shape (shape_count, period_count).

    Returns:
        The sums of squares, shape (word_count, shape_count).
    """
    explained_squares = np.empty((len(weights), len(shapes)), np.float32)
    chunk_size = max(1, 20_000 // len(shapes))
    for rows in (slice(start, start + chunk_size) for start in range(0, len(weights), chunk_size)):
        chunk_weights = weights[rows, None]
        centered_shapes = shapes - (chunk_weights * shapes).sum(2, keepdims=True) / np.maximum(
            chunk_weights.sum(2, keepdims=True), 1e-9
        )
        weighted_sums = (centered_shapes * chunk_weights) @ residual[rows]
        explained_squares[rows] = np.einsum("wsd,wsd->ws", weighted_sums, weighted_sums) / np.maximum(
            (centered_shapes**2 * chunk_weights).sum(2), 1e-6
        )
    return explained_squares


def fit_change_points(
    residual_sets: list[tuple[np.ndarray, np.ndarray]],
    segments: np.ndarray,
    allowed_mask: np.ndarray,
    *,
    ramp_fraction: float,
    noise_dim: float,
    transient_penalty: float,
    interval_power: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Estimate each word's changed segment, and a 90% interval for its start.

    The start is the median over abrupt, gradual and transient shapes, weighted by their likelihood.

    Args:
        residual_sets: Pairs of residuals and weights, whose log likelihoods are summed.
        segments: The (start, end) rows of the candidate segments.
        allowed_mask: The segments that each word may have, shape (word_count, segment_count).
        ramp_fraction: The width of a gradual change, as a proportion of all periods.
        noise_dim: The effective number of dimensions of the noise.
        transient_penalty: The prior log odds against a transient segment.
        interval_power: The exponent of the likelihood in the interval.

    Returns:
        The (start, end) of each word's segment, and the (earliest, latest) bounds of its start.
    """
    period_count = segments.max()
    lasting_indices = np.flatnonzero(segments[:, 1] == period_count)
    ramps = expit((np.arange(period_count) + 0.5 - segments[lasting_indices, :1]) / (ramp_fraction * period_count))
    shapes = np.vstack([build_step_shapes(segments, period_count), ramps]).astype(np.float32)
    segment_indices = np.concatenate([np.arange(len(segments)), lasting_indices])
    log_likelihoods = np.zeros((len(allowed_mask), len(shapes)), np.float32)
    for residual, weights in residual_sets:
        explained_squares = fit_shapes(residual, weights, shapes)
        total_squares = (np.einsum("wtd,wtd->wt", residual, residual) * weights).sum(1)
        noise_variance = (total_squares - explained_squares.max(1) + 1e-4 * total_squares + 1e-20) / np.maximum(
            (weights > 0).sum(1) - 2, 1
        )
        log_likelihoods += noise_dim / 2 * explained_squares / noise_variance[:, None]
    log_likelihoods -= np.where(segments[segment_indices, 1] < period_count, transient_penalty, 0)
    log_likelihoods[~allowed_mask[:, segment_indices]] = -1e30
    starts, log_likelihoods = segments[segment_indices, 0], log_likelihoods - log_likelihoods.max(1, keepdims=True)

    def compute_start_quantile(quantile: float, likelihood_power: float) -> np.ndarray:
        cumulative_weights = np.cumsum(
            np.exp(likelihood_power * log_likelihoods) @ np.eye(period_count, dtype=np.float32)[starts], 1
        )
        return (cumulative_weights < quantile * cumulative_weights[:, -1:]).sum(1)

    # Words also fluctuate between periods, which the fit treats as evidence, so the interval tempers the likelihood.
    median_starts = compute_start_quantile(0.5, 1)
    earliest = np.minimum(median_starts, compute_start_quantile(0.05, interval_power))
    latest = np.maximum(median_starts, compute_start_quantile(0.95, interval_power))
    best_shapes = np.where(starts == median_starts[:, None], log_likelihoods, -np.inf).argmax(1)
    return segments[segment_indices[best_shapes]], np.stack([earliest, latest], 1)
