"""Splits a cluster whose uses moved over time by as much as a change of sense.

Two senses can overlap too much for a clusterer to separate them from the embeddings alone. Dates are further evidence.
"""

import numpy as np

from semshift.senses.clustering import SenseClusters, compute_min_sense_size, fit_clusters
from semshift.senses.settings import SenseSettings
from semshift.senses.shift import estimate_squared_distance
from semshift.stats.change_points import fit_shapes
from semshift.stats.significance import Z_90
from semshift.uses.calibration import Calibration
from semshift.uses.sampling import Uses

_THRESHOLD_ITERATIONS = 10
_MIN_CLOSE_ODDS_RATIO = 9  # as from 25% to 75%, or from 5% to 32%; for parts that are closer than two typical senses


def split_moved_cluster(
    uses: Uses, embeddings: np.ndarray, clusters: SenseClusters, calibration: Calibration, settings: SenseSettings
) -> SenseClusters:
    """Return `clusters`, with one more if they leave most of the term's shift unexplained, and that part is large."""
    labels, is_late = clusters.assign(uses, embeddings)[0], _find_late_uses(uses, embeddings)
    residuals = embeddings - clusters.centroids[labels]
    total, remaining = (estimate_squared_distance(uses, x, is_late, uses.weights) for x in (embeddings, residuals))
    lower_bound = remaining.squared_distance - Z_90 * remaining.standard_error
    is_large = calibration.convert_shift_to_share(lower_bound) >= settings.shift
    if not is_large or 2 * remaining.squared_distance < total.squared_distance or len(clusters) >= settings.most:
        return clusters
    shifts = [
        estimate_squared_distance(uses, residuals, is_late, uses.weights * is_member).squared_distance * is_member.sum()
        for is_member in labels == np.arange(len(clusters))[:, None]
    ]
    rows = np.flatnonzero(labels == np.argmax(shifts))
    is_new = _split_projections(_project_onto_shift(uses[rows], residuals[rows], is_late[rows]))
    if min(is_new.sum(), (~is_new).sum()) < compute_min_sense_size(len(uses), settings):
        return clusters
    # Any drift of the contexts gives two parts. Senses are either far apart, or nearly separated by their dates.
    gap = embeddings[rows[is_new]].mean(0) - embeddings[rows[~is_new]].mean(0)
    counts = np.bincount(2 * is_late[rows] + is_new, minlength=4) + 0.5  # Haldane's correction
    odds_ratio = counts[0] * counts[3] / (counts[1] * counts[2])
    if gap @ gap < calibration.separation and odds_ratio < _MIN_CLOSE_ODDS_RATIO:
        return clusters
    labels[rows[is_new]] = len(clusters)
    return fit_clusters(embeddings, labels)


def _find_late_uses(uses: Uses, embeddings: np.ndarray) -> np.ndarray:
    """Mark the uses from the period at which a step explains the most variance."""
    period_count = uses.periods.max() + 1
    pooling = uses.build_pooling_matrix(uses.periods, period_count)
    weights = pooling.sum(1)
    means = pooling @ embeddings / np.maximum(weights, 1e-9)[:, None]
    steps = np.triu(np.ones((period_count, period_count), np.float32))
    return uses.periods >= fit_shapes(means[None], weights[None], steps).argmax()


def _project_onto_shift(uses: Uses, residuals: np.ndarray, is_late: np.ndarray) -> np.ndarray:
    """Project each use onto the shift of the other units, so that its own date does not decide its sense."""
    unit_sums = uses.document_pooling_matrix @ (residuals * (is_late - is_late.mean())[:, None])
    return np.einsum("ud,ud->u", residuals, (unit_sums.sum(0) - unit_sums)[uses.document_group_indices])


def _split_projections(projections: np.ndarray) -> np.ndarray:
    """Run 2-means in one dimension, and mark the upper cluster."""
    is_upper = projections > projections.mean()
    for _ in range(_THRESHOLD_ITERATIONS if is_upper.any() and not is_upper.all() else 0):
        is_upper = projections > (projections[is_upper].mean() + projections[~is_upper].mean()) / 2
    return is_upper
