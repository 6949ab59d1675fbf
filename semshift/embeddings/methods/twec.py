"""TWEC: each period's vectors are trained against the frozen compass, so all periods share one space."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from semshift.embeddings.backends.cbow_trainer import initialize_random_matrix, train_cbow
from semshift.embeddings.capabilities import EmbeddingCapabilities
from semshift.embeddings.training import PeriodModel, TrainingContext
from semshift.registry import declare_capabilities
from semshift.runtime.progress import create_progress_bar
from semshift.runtime.resources import map_in_threads
from semshift.runtime.simd import pad_matrix
from semshift.storage.writers import write_array


def cache_period(training: TrainingContext, period: int) -> None:
    """Train one period into the cache, where `train` finds it."""
    train_period(training, pad_compass(training), period, lambda token_count: None)


@declare_capabilities(
    EmbeddingCapabilities(
        "TWEC (Di Carlo, Bianchi and Palmonari, 2019)",
        options=("start", "mirror", "base_run"),
        cache_period=cache_period,
        allows_background_import=True,
    )
)
def train(training: TrainingContext) -> Iterator[PeriodModel]:
    """Train TWEC, and yield the model of each period."""
    compass = pad_compass(training)
    with create_progress_bar(
        "Training the periods", training.settings.epochs * int(training.counts.sum())
    ) as advance_progress:
        yield from map_in_threads(
            lambda period: train_period(training, compass, period, advance_progress),
            training.periods,
            training.thread_count,
        )


def pad_compass(training: TrainingContext) -> tuple[np.ndarray, np.ndarray]:
    """Return padded copies of the compass's context and output matrices."""
    context_matrix, output_matrix = training.compass
    return pad_matrix(context_matrix), pad_matrix(output_matrix)


def train_period(
    training: TrainingContext,
    compass: tuple[np.ndarray, np.ndarray],
    period: int,
    advance_progress: Callable[[float], None],
) -> PeriodModel:
    """Train one period in one thread.

    Each period is cached separately, so periods can be distributed over jobs and survive an interruption.

    Args:
        training: The corpus and the settings.
        compass: The matrices from `pad_compass`.
        period: The period index.
        advance_progress: Called with the number of tokens in each round.
    """
    settings = training.settings
    dim, trainable_index = settings.dim, int(settings.mirror)
    if training.base:
        # A term that the base run lacks in this period keeps its compass vector.
        vectors = compass[trainable_index][:, :dim].copy()
        if training.base.copy_period(period, vectors):
            advance_progress(settings.epochs * int(training.counts[:, period].sum()))
            return PeriodModel(vectors)
    sentences = training.select_sentences(period)
    if settings.start == "copy":
        sentences = replace(sentences, word_counts=training.counts.sum(1))
    matrices = list(compass)
    is_random_start = settings.start == "hidden"
    matrices[trainable_index] = (
        initialize_random_matrix(len(sentences.word_counts), dim, training.seed)
        if is_random_start
        else pad_matrix(compass[trainable_index])
    )
    # Negatives drawn from the whole corpus update the output rows of words that are absent from the period.
    is_updated = (sentences.word_counts > 0) & ((training.counts[:, period] > 0) | settings.mirror)

    def build_entry(directory: Path) -> None:
        frozen_matrix = "context" if settings.mirror else "output"
        seed = training.seed, 1 + period
        train_cbow(
            sentences,
            matrices[0],
            matrices[1],
            settings,
            settings.epochs,
            seed,
            frozen_matrix=frozen_matrix,
            advance_progress=advance_progress,
        )
        write_array(directory / "rows.npy", matrices[trainable_index][is_updated, :dim])

    matrices[trainable_index][is_updated, :dim] = np.load(
        training.cache.get_or_build_entry("period", [training.build_cache_key(), period], build_entry) / "rows.npy"
    )
    return PeriodModel(matrices[trainable_index][:, :dim], matrices[0][:, :dim], matrices[1][:, :dim])
