"""Skip-gram on each period, as for the UK Web Archive vectors, then aligned by Procrustes."""

from collections.abc import Iterator

import numpy as np

from semshift.embeddings.backends.cbow_trainer import initialize_weights, train_cbow
from semshift.embeddings.backends.cpu_kernel import train_skipgram_sentences
from semshift.embeddings.capabilities import EmbeddingCapabilities
from semshift.embeddings.procrustes import align_sequentially
from semshift.embeddings.training import PeriodModel, TrainingContext
from semshift.registry import declare_capabilities
from semshift.runtime.progress import create_progress_bar
from semshift.runtime.resources import map_in_threads


@declare_capabilities(EmbeddingCapabilities("skip-gram on each period, aligned by Procrustes", predicts_words=False))
def train(training: TrainingContext) -> Iterator[PeriodModel]:
    """Train skip-gram on each period, and yield the aligned models."""
    settings = training.settings

    def train_period(period: int) -> np.ndarray:
        sentences, seed = training.select_sentences(period), (training.seed, 1 + period)
        context_matrix, output_matrix = initialize_weights(len(training.counts), settings.dim, seed)
        train_cbow(
            sentences,
            context_matrix,
            output_matrix,
            settings,
            settings.epochs,
            seed,
            kernel=train_skipgram_sentences,
            advance_progress=advance_progress,
        )
        return context_matrix[:, : settings.dim] * training.mask[:, period, None]

    with create_progress_bar("Training skip-gram", settings.epochs * int(training.counts.sum())) as advance_progress:
        matrices = map_in_threads(train_period, training.periods, training.thread_count)
        yield from map(PeriodModel, align_sequentially(matrices, training.mask, training.corpus.periods.labels))
