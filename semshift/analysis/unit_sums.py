"""Sums of per-use values within each permutation unit, as input for the bootstrap."""

import numpy as np

from semshift.stats.bootstrap import UnitSums
from semshift.uses.sampling import Uses


def compute_unit_sums(uses: Uses, values: np.ndarray) -> UnitSums:
    """Sum `values`, which has one row for each of `uses`, within each unit, weighted by the uses' weights."""
    first_use_indices, pooling_matrix = uses.document_offsets[:-1], uses.document_pooling_matrix
    return UnitSums(
        uses.units[first_use_indices],
        uses.periods[first_use_indices],
        pooling_matrix.sum(1).astype(float),
        pooling_matrix @ values.astype(float),
    )
