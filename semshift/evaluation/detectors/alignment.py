"""Cosine distances after Procrustes alignment, and their trend over time."""

import numpy as np
from scipy.linalg import orthogonal_procrustes

from semshift.embeddings.trajectories import cosine
from semshift.evaluation.protocol import EvaluationProtocol


def compute_aligned_distances(
    reference_vectors: np.ndarray, source_vectors: np.ndarray, anchor_rows: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """Compute each word's cosine distance after aligning `source_vectors` to `reference_vectors`.

    The means and the rotation are fitted on `anchor_rows`, and applied to all words. The matrices are not scaled,
    because that would change neither the rotation nor a cosine.
    """
    reference_vectors, source_vectors = (
        reference_vectors - reference_vectors[anchor_rows].mean(0),
        source_vectors - source_vectors[anchor_rows].mean(0),
    )
    return 1 - cosine(
        reference_vectors,
        source_vectors @ orthogonal_procrustes(source_vectors[anchor_rows], reference_vectors[anchor_rows])[0],
    )


def _compute_distance_series(protocol: EvaluationProtocol) -> np.ndarray:
    vectors = protocol.vectors
    return np.stack(
        [compute_aligned_distances(vectors[:, 0], vectors[:, period]) for period in range(1, vectors.shape[1])], 1
    )[protocol.fold.test]


def _score_with_stable_anchors(
    protocol: EvaluationProtocol, instability: np.ndarray, anchor_fraction: float
) -> np.ndarray:
    training_rows = np.concatenate([protocol.fold.train, protocol.fold.validation])
    anchor_rows = training_rows[
        np.argsort(instability[training_rows], kind="stable")[: int(anchor_fraction * len(training_rows))]
    ]
    return compute_aligned_distances(protocol.vectors[:, 0], protocol.vectors[:, -1], anchor_rows)[protocol.fold.test]


def score_procrustes(protocol: EvaluationProtocol) -> np.ndarray:
    """Score by the distance between the first and last period, aligned on all words (PROCR)."""
    return compute_aligned_distances(protocol.vectors[:, 0], protocol.vectors[:, -1])[protocol.fold.test]


def score_procrustes_k(protocol: EvaluationProtocol) -> np.ndarray:
    """Score like PROCR, aligned on the 90% of training words with the smallest distance (PROCR_k)."""
    return _score_with_stable_anchors(
        protocol, compute_aligned_distances(protocol.vectors[:, 0], protocol.vectors[:, -1]), 0.9
    )


def score_procrustes_kt(protocol: EvaluationProtocol) -> np.ndarray:
    """Score like PROCR, aligned on the half of training words with the smallest mean step (PROCR_kt)."""
    vectors = protocol.vectors
    step_distances = [
        compute_aligned_distances(vectors[:, period - 1], vectors[:, period]) for period in range(1, vectors.shape[1])
    ]
    return _score_with_stable_anchors(protocol, np.mean(step_distances, 0), 0.5)


def score_procrustes_star(protocol: EvaluationProtocol) -> np.ndarray:
    """Score by the mean aligned distance between the first period and each later one (PROCR*)."""
    return _compute_distance_series(protocol).mean(1)


def _compute_trend(protocol: EvaluationProtocol) -> tuple[np.ndarray, np.ndarray]:
    """Compute the absolute correlation and slope over time. With two periods there is no trend, and all words tie."""
    distance_series = _compute_distance_series(protocol)
    centered_periods = np.arange(distance_series.shape[1]) - (distance_series.shape[1] - 1) / 2
    distance_series = distance_series - distance_series.mean(1, keepdims=True)
    return np.abs(cosine(distance_series, centered_periods)), np.abs(distance_series @ centered_periods) / max(
        centered_periods @ centered_periods, 1e-9
    )


METHODS = {
    "PROCR": score_procrustes,
    "PROCR_k": score_procrustes_k,
    "PROCR_kt": score_procrustes_kt,
    "PROCR*": score_procrustes_star,
    "GT_c": lambda protocol: _compute_trend(protocol)[0],
    "GT_beta": lambda protocol: _compute_trend(protocol)[1],
}
