"""Trains trajectories on a dated corpus with the configured method, and stores them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from semshift.embeddings.base_run import COMPASS_FILES
from semshift.embeddings.training import PeriodModel, TrainingContext
from semshift.embeddings.trajectories import write_trajectories
from semshift.registry import EMBEDDING_METHODS, compute_code_key
from semshift.storage.writers import write_array


def train_period_models(training: TrainingContext) -> Iterator[PeriodModel]:
    """Train one model for each period, with the method that `embedding.name` selects."""
    return EMBEDDING_METHODS.resolve(training.settings.name)(training)


def embed_corpus(training: TrainingContext) -> Path:
    """Return the cache directory with the trajectories, and with the compass and periods that scoring reads."""
    corpus, settings = training.corpus, training.settings

    def build_entry(directory: Path) -> None:
        mask = training.mask
        # With small periods, a word may reach min_count in none of them and still be frequent enough to be ranked.
        rows = np.flatnonzero(mask.any(1) | (training.counts.sum(1) >= 4 * settings.min_count))
        for name, matrix in zip(COMPASS_FILES, training.compass, strict=True):
            write_array(directory / name, matrix)
        write_array(directory / "document_periods.npy", corpus.periods.document_periods)
        write_array(directory / "period_counts.npy", corpus.period_counts)
        matrices = (model.vectors[rows] for model in train_period_models(training))
        words = [corpus.words[row] for row in rows]
        write_trajectories(
            directory,
            words,
            corpus.periods.labels,
            matrices,
            mask[rows],
            counts=training.counts[rows],
            corpus_rows=rows,
        )

    cache_key = [training.build_cache_key(), corpus.periods.labels, COMPASS_FILES]
    if not EMBEDDING_METHODS.is_built_in(settings.name):
        cache_key.append([compute_code_key(EMBEDDING_METHODS.resolve(settings.name))])
    directory = training.cache.get_or_build_entry("embeddings", cache_key, build_entry)
    corpus.release_memory()
    return directory
