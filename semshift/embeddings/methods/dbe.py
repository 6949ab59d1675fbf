"""DBE: dynamic Bernoulli embeddings, in which `rho` takes a random walk over the periods. It starts from SBE."""

from collections.abc import Iterator

import numpy as np

from semshift.embeddings.bernoulli import fit_bernoulli_embeddings
from semshift.embeddings.capabilities import EmbeddingCapabilities
from semshift.embeddings.methods.sbe import fit_static_embeddings
from semshift.embeddings.training import PeriodModel, TrainingContext
from semshift.registry import declare_capabilities
from semshift.runtime.simd import pad_matrix


@declare_capabilities(
    EmbeddingCapabilities("dynamic Bernoulli embeddings", options=("drift", "bernoulli_rate", "minibatches"))
)
def train(training: TrainingContext) -> Iterator[PeriodModel]:
    """Train DBE, and yield the model of each period."""
    dim, period_count = training.settings.dim, len(training.periods)
    static_rho, alpha = fit_static_embeddings(training)
    rho = pad_matrix(np.tile(static_rho, (period_count, 1)))
    fit_bernoulli_embeddings(training, rho, alpha, training.settings.epochs, "Training DBE")
    for period_rho in np.split(rho[:, :dim], period_count):
        yield PeriodModel(period_rho, alpha[:, :dim], period_rho, sums_context=True)
