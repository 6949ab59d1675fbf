"""TW2V: CBOW on each period, mapped into the last period's space by least squares."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from semshift.embeddings.capabilities import EmbeddingCapabilities
from semshift.embeddings.methods import separate
from semshift.embeddings.training import PeriodModel, TrainingContext
from semshift.registry import declare_capabilities


def align_by_least_squares(vectors: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Transform `vectors` by the affine map that best fits `source` to `target` in the least-squares sense."""
    source, vectors = (np.pad(matrix, ((0, 0), (0, 1)), constant_values=1) for matrix in (source, vectors))
    return vectors @ np.linalg.lstsq(source, target, rcond=None)[0]


@declare_capabilities(
    EmbeddingCapabilities("CBOW on each period, mapped by least squares", unaligned_method="separate")
)
def train(training: TrainingContext) -> Iterator[PeriodModel]:
    """Train TW2V, and yield the model of each period."""
    *models, last_model = separate.train(training)
    for period, model in enumerate(models):
        is_shared = training.mask[:, period] & training.mask[:, -1]
        yield replace(
            model,
            vectors=align_by_least_squares(model.vectors, model.vectors[is_shared], last_model.vectors[is_shared]),
        )
    yield last_model
