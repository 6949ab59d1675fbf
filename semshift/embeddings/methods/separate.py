"""CBOW on each period alone, unaligned. TW2V and OW2V start from this."""

from collections.abc import Iterator

from semshift.embeddings.backends.cbow_trainer import initialize_weights, train_cbow
from semshift.embeddings.capabilities import EmbeddingCapabilities
from semshift.embeddings.training import PeriodModel, TrainingContext
from semshift.registry import declare_capabilities
from semshift.runtime.progress import create_progress_bar
from semshift.runtime.resources import map_in_threads


@declare_capabilities(EmbeddingCapabilities("CBOW on each period", is_aligned=False))
def train(training: TrainingContext) -> Iterator[PeriodModel]:
    """Train CBOW on each period independently, and yield the unaligned models."""
    settings = training.settings

    def train_period(period: int) -> PeriodModel:
        seed = training.seed, 1 + period
        context_matrix, output_matrix = initialize_weights(len(training.counts), settings.dim, seed)
        train_cbow(
            training.select_sentences(period),
            context_matrix,
            output_matrix,
            settings,
            settings.epochs,
            seed,
            advance_progress=advance_progress,
        )
        return PeriodModel(
            context_matrix[:, : settings.dim], context_matrix[:, : settings.dim], output_matrix[:, : settings.dim]
        )

    with create_progress_bar("Training the periods", settings.epochs * int(training.counts.sum())) as advance_progress:
        yield from map_in_threads(train_period, training.periods, training.thread_count)
