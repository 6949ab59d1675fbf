"""The input of every embedding method, and its output for each period."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from semshift.corpus.index import DatedCorpus
from semshift.embeddings.backends.cbow_trainer import TrainingSentences, initialize_weights, train_cbow
from semshift.embeddings.base_run import BaseEmbeddings
from semshift.embeddings.settings import EmbeddingSettings
from semshift.errors import require
from semshift.runtime.progress import create_progress_bar
from semshift.runtime.resources import get_cpu_count
from semshift.storage.artifacts import memory_map_array, release_mapped_pages
from semshift.storage.cache import Cache, compute_digest
from semshift.storage.writers import write_array

_COMPASS_SETTINGS = (
    "dim",
    "window",
    "negatives",
    "min_count",
    "sample",
    "rate",
    "final_rate",
    "compass_epochs",
    "threads",
)


@dataclass
class PeriodModel:
    """The matrices of one period, each of shape (word_count, dim).

    Attributes:
        vectors: The word vectors.
        context_matrix: The input matrix, if the method predicts words.
        output_matrix: The output matrix, which gives the logits together with `context_matrix`.
        sums_context: True if context vectors are summed (Bernoulli embeddings), and False if averaged (CBOW).
    """

    vectors: np.ndarray
    context_matrix: np.ndarray | None = None
    output_matrix: np.ndarray | None = None
    sums_context: bool = False


@dataclass
class TrainingContext:
    """The corpus, settings, random seed and cache that an embedding method receives."""

    corpus: DatedCorpus
    settings: EmbeddingSettings
    seed: int
    cache: Cache

    @cached_property
    def counts(self) -> np.ndarray:
        """Return the counts, shape (word_count, period_count), of the corpus's words down to `min_count`."""
        min_count = self.settings.min_count
        counts = self.corpus.period_counts[: np.flatnonzero(self.corpus.word_counts >= min_count).max(initial=-1) + 1]
        require(
            (counts >= min_count).any(),
            f"No word has {min_count} uses in a period. Add text, or lower embedding.min_count. "
            "Repeated sentences count once, unless terms.copies=false.",
        )
        return counts * (counts.sum(1, keepdims=True) >= min_count)

    @cached_property
    def mask(self) -> np.ndarray:
        """Return whether each word has a vector in each period, shape (word_count, period_count)."""
        return self.counts >= self.settings.min_count

    @property
    def periods(self) -> range:
        """Return the period indices."""
        return range(len(self.corpus.periods.labels))

    @property
    def thread_count(self) -> int:
        """Return `embedding.threads`, or else the number of available CPUs."""
        return self.settings.threads or get_cpu_count()

    def build_cache_key(self, option_names: tuple[str, ...] | None = None) -> list[Any]:
        """Return a key for the text, its periods, the seed, and the options in `option_names` (by default, all)."""
        settings = {
            option: value
            for option, value in asdict(self.settings).items()
            if option != "base_run" and (not option_names or option in option_names)
        }
        key = [self.corpus.digest, compute_digest(self.corpus.periods.document_periods), settings, self.seed]
        return [*key, self.base.checksums] if self.base else key

    @cached_property
    def base(self) -> BaseEmbeddings | None:
        """Return the embeddings of `embedding.base_run`, if that is set."""
        if not self.settings.base_run:
            return None
        is_supported = "base_run" in self.settings.capabilities.options
        require(is_supported, f"embedding.base_run needs embedding=twec, not {self.settings.name}.")
        return BaseEmbeddings(self.corpus, self.settings)

    def select_sentences(self, period: int | None = None) -> TrainingSentences:
        """Return the sentences of one period, or of all. Words below `min_count` in the selection are unknown."""
        sentence_periods, sentence_starts = self.corpus.sentence_periods, self.corpus.sentence_starts
        sentence_indices = np.flatnonzero(sentence_periods >= 0 if period is None else sentence_periods == period)
        counts = self.counts.sum(1) if period is None else self.counts[:, period].astype(np.int64)
        counts = counts * (counts >= self.settings.min_count)
        sentences = TrainingSentences(
            self.corpus.tokens,
            sentence_starts[sentence_indices],
            sentence_starts[sentence_indices + 1],
            sentence_periods[sentence_indices],
            counts,
        )
        release_mapped_pages(sentence_starts)
        return sentences

    @cached_property
    def compass(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the context and output matrices of CBOW trained on all periods together."""
        settings = self.settings

        def build_entry(directory: Path) -> None:
            sentences = self.select_sentences()
            matrices = self.base.extend_compass(sentences, self.seed) if self.base else self._train_compass(sentences)
            for stem, matrix in zip(("context", "output"), matrices, strict=True):
                write_array(directory / f"{stem}.npy", matrix[:, : settings.dim])

        corpus_digest, _, *remaining_key = self.build_cache_key(_COMPASS_SETTINGS)
        directory = self.cache.get_or_build_entry(
            "compass",
            [corpus_digest, compute_digest(self.corpus.periods.document_periods >= 0), *remaining_key],
            build_entry,
        )
        return memory_map_array(directory / "context.npy"), memory_map_array(directory / "output.npy")

    def _train_compass(self, sentences: TrainingSentences) -> tuple[np.ndarray, ...]:
        settings, epochs = self.settings, self.settings.compass_epochs
        matrices = initialize_weights(len(self.counts), settings.dim, self.seed)
        with create_progress_bar("Training the compass", epochs * sentences.token_count) as advance_progress:
            train_cbow(
                sentences,
                *matrices,
                settings,
                epochs,
                (self.seed, 0),
                thread_count=self.thread_count,
                advance_progress=advance_progress,
            )
        return matrices
