"""GW2V: a vector that all periods share, plus an offset for each period, with one output matrix."""

from collections.abc import Iterator

from semshift.embeddings.backends.cbow_trainer import initialize_weights, train_cbow
from semshift.embeddings.capabilities import EmbeddingCapabilities
from semshift.embeddings.training import PeriodModel, TrainingContext
from semshift.registry import declare_capabilities
from semshift.runtime.progress import create_progress_bar
from semshift.runtime.simd import allocate_padded_matrix


@declare_capabilities(EmbeddingCapabilities("CBOW with a shared vector and an offset for each period"))
def train(training: TrainingContext) -> Iterator[PeriodModel]:
    """Train GW2V, and yield the model of each period."""
    settings, sentences, word_count = training.settings, training.select_sentences(), len(training.counts)
    shared_matrix, output_matrix = initialize_weights(word_count, settings.dim, training.seed)
    offsets = allocate_padded_matrix(word_count * len(training.periods), settings.dim)
    with create_progress_bar("Training GW2V", settings.epochs * sentences.token_count) as advance_progress:
        train_cbow(
            sentences,
            shared_matrix,
            output_matrix,
            settings,
            settings.epochs,
            (training.seed, 0),
            period_offsets=offsets,
            advance_progress=advance_progress,
        )
    for offset in offsets.reshape(len(training.periods), word_count, -1):
        vectors = (shared_matrix + offset)[:, : settings.dim]
        yield PeriodModel(vectors, vectors, output_matrix[:, : settings.dim])
