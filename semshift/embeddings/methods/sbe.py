"""SBE: static Bernoulli embeddings, one `rho` for all periods."""

from collections.abc import Iterator

import numpy as np

from semshift.embeddings.bernoulli import fit_bernoulli_embeddings
from semshift.embeddings.capabilities import EmbeddingCapabilities
from semshift.embeddings.training import PeriodModel, TrainingContext
from semshift.registry import declare_capabilities
from semshift.runtime.simd import pad_matrix


def fit_static_embeddings(training: TrainingContext) -> tuple[np.ndarray, np.ndarray]:
    """Train on all periods together, and return the padded `rho` and `alpha`."""
    initial_matrices = np.random.default_rng(training.seed).normal(
        0, 0.01, (2, len(training.counts), training.settings.dim)
    )
    rho, alpha = map(pad_matrix, initial_matrices)
    fit_bernoulli_embeddings(training, rho, alpha, training.settings.compass_epochs, "Training SBE")
    return rho, alpha


@declare_capabilities(
    EmbeddingCapabilities(
        "static Bernoulli embeddings", options=("drift", "bernoulli_rate", "minibatches"), is_static=True
    )
)
def train(training: TrainingContext) -> Iterator[PeriodModel]:
    """Train SBE, and yield the same model for each period."""
    rho, alpha = (matrix[:, : training.settings.dim] for matrix in fit_static_embeddings(training))
    for _ in training.periods:
        yield PeriodModel(rho, alpha, rho, sums_context=True)
