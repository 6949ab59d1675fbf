"""OW2V: CBOW on each period, with unit rows, each rotated onto the aligned period before it."""

from collections.abc import Iterator
from dataclasses import replace

from semshift.embeddings.capabilities import EmbeddingCapabilities
from semshift.embeddings.methods import separate
from semshift.embeddings.procrustes import align_sequentially
from semshift.embeddings.training import PeriodModel, TrainingContext
from semshift.embeddings.trajectories import unit
from semshift.registry import declare_capabilities


@declare_capabilities(EmbeddingCapabilities("CBOW on each period, aligned by rotation"))
def train(training: TrainingContext) -> Iterator[PeriodModel]:
    """Train OW2V, and yield the model of each period."""
    models = list(separate.train(training))
    aligned_matrices = align_sequentially(
        (unit(model.vectors) for model in models), training.mask, training.corpus.periods.labels
    )
    for model, vectors in zip(models, aligned_matrices, strict=True):
        yield replace(model, vectors=vectors)
