"""Aligns separately trained vectors into one space."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.linalg import orthogonal_procrustes

from semshift.embeddings.trajectories import unit
from semshift.errors import require


def align_sequentially(matrices: Iterable[np.ndarray], mask: np.ndarray, labels: list[str]) -> Iterator[np.ndarray]:
    """Rotate each period onto each word's latest aligned vector. Words have equal weight, and norms are preserved.

    Args:
        matrices: One matrix of shape (word_count, dim) for each period.
        mask: True where a word has a vector, shape (word_count, period_count).
        labels: The period labels, for error messages.

    Yields:
        The aligned matrix of each period.
    """
    reference_vectors, is_seen = np.empty(0), np.zeros(len(mask), bool)
    for period, matrix in enumerate(matrices):
        is_shared = is_seen & mask[:, period]
        if not is_seen.any():
            reference_vectors = np.zeros_like(matrix)
        elif mask[:, period].any():
            require(
                is_shared.sum() >= 2,
                f"Period {labels[period]} shares too few words with the periods before it to be aligned with them.",
            )
            matrix = matrix @ orthogonal_procrustes(unit(matrix[is_shared]), reference_vectors[is_shared])[0]
        reference_vectors[mask[:, period]] = unit(matrix[mask[:, period]])
        is_seen |= mask[:, period]
        yield matrix
