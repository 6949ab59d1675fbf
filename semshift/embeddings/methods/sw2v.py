"""SW2V: one CBOW model for all periods."""

from collections.abc import Iterator

from semshift.embeddings.capabilities import EmbeddingCapabilities
from semshift.embeddings.training import PeriodModel, TrainingContext
from semshift.registry import declare_capabilities


@declare_capabilities(EmbeddingCapabilities("one CBOW model for all periods", is_static=True))
def train(training: TrainingContext) -> Iterator[PeriodModel]:
    """Yield the compass as the model of each period."""
    context_matrix, output_matrix = training.compass
    for _ in training.periods:
        yield PeriodModel(context_matrix, context_matrix, output_matrix)
