"""Runs the CBOW kernel over sentences: order, learning rate, sampling tables and threads."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semshift.embeddings.backends.cpu_kernel import PROBABILITY_SCALE, build_alias_table, train_sentences
from semshift.embeddings.backends.replica_merging import merge_replicas
from semshift.embeddings.settings import EmbeddingSettings
from semshift.errors import DivergenceError
from semshift.runtime.resources import get_memory_limit, map_in_threads
from semshift.runtime.simd import allocate_padded_matrix, get_row_width, pad_matrix

# The (minimum, maximum) number of tokens that a thread trains between merges: per vocabulary word, which keeps
# merging cheap, and as absolute floors.
_SYNC_TOKENS_PER_WORD, _SYNC_TOKEN_FLOORS = (3, 20), (50_000, 200_000)
_MIN_ROUND_COUNT, _TARGET_ROUND_COUNT = 4, 10  # in an epoch
_MAX_ROUND_SHARE = 0.05  # of the text trained before the round, because early updates are large


@dataclass
class TrainingSentences:
    """The sentences to train on. Sentence s is `tokens[starts[s]:ends[s]]`.

    Attributes:
        tokens: The word ids of the whole corpus.
        starts: The start position of each sentence.
        ends: The end position of each sentence.
        periods: The period of each sentence.
        word_counts: The counts for negative sampling and subsampling. A word with a count of zero is unknown.
    """

    tokens: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    periods: np.ndarray
    word_counts: np.ndarray

    @cached_property
    def token_count(self) -> int:
        """Return the number of tokens in the sentences."""
        return int((self.ends - self.starts).sum())

    def select_known_tokens(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the tokens without unknown words, and the sentence index of each."""
        lengths = self.ends - self.starts
        sentence_indices = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        tokens = self.tokens[np.arange(len(sentence_indices)) + (self.ends - np.cumsum(lengths))[sentence_indices]]
        is_known = np.append(self.word_counts > 0, False)[np.minimum(tokens, len(self.word_counts))]
        return tokens[is_known], sentence_indices[is_known]


def initialize_random_matrix(word_count: int, dim: int, seed: int | tuple[int, ...]) -> np.ndarray:
    """Return a padded matrix of uniform random values in [-0.5 / dim, 0.5 / dim)."""
    return pad_matrix((np.random.default_rng(seed).random((word_count, dim), np.float32) - 0.5) / dim)


def compute_keep_probabilities(counts: np.ndarray, threshold: float) -> np.ndarray:
    """Return each word's probability of surviving word2vec's subsampling. A `threshold` of 0 keeps all known words."""
    ratio = (threshold or 1.0) * counts.sum() / np.maximum(counts, 1)
    return np.minimum(1, np.sqrt(ratio) + ratio) * (counts > 0)


def train_cbow(
    sentences: TrainingSentences,
    context_matrix: np.ndarray,
    output_matrix: np.ndarray,
    settings: EmbeddingSettings,
    epochs: int,
    seed: tuple[int, ...],
    *,
    frozen_matrix: str | None = None,
    period_offsets: np.ndarray | None = None,
    thread_count: int = 1,
    kernel: Callable[..., None] = train_sentences,
    advance_progress: Callable[[float], None] = lambda token_count: None,
) -> None:
    """Train the padded matrices in place.

    Threads that write to one matrix contend for the rows of frequent words, and their result is not reproducible. Each
    thread therefore trains its own replica for a round, and the replicas are then merged.

    Args:
        sentences: The training text.
        context_matrix: The input vectors.
        output_matrix: The output vectors.
        settings: The window, negatives, subsampling and learning rates.
        epochs: The number of passes over `sentences`.
        seed: The random seed.
        frozen_matrix: "context" or "output", the matrix that is not updated.
        period_offsets: Offsets to the context vectors, one block of rows for each period. They force a single thread.
        thread_count: The maximum number of threads.
        kernel: A function that makes one pass over sentences, with the signature of `train_sentences`.
        advance_progress: Called with the number of tokens in each round.
    """
    known_ids = np.flatnonzero(sentences.word_counts)
    if not len(known_ids) or not sentences.token_count:
        return
    rng = np.random.default_rng(seed)
    keep_probabilities = compute_keep_probabilities(sentences.word_counts, settings.sample)
    keep_thresholds = np.append(keep_probabilities * PROBABILITY_SCALE, 0).astype(np.int64)
    alias_table = build_alias_table(known_ids, sentences.word_counts[known_ids] ** 0.75)
    max_sentence_length = int((sentences.ends - sentences.starts).max())
    thread_count, sync_interval = _plan_sync_intervals(
        sentences, context_matrix, thread_count if period_offsets is None else 1
    )
    word_count, dim = context_matrix.shape
    replicas = (
        [
            allocate_padded_matrix(thread_count * word_count, dim).reshape(thread_count, word_count, dim)
            for _ in range(2)
        ]
        if thread_count > 1
        else []
    )
    sampled_frequencies = (keep_probabilities * sentences.word_counts / sentences.word_counts.sum()).astype(np.float32)

    def train_replica(job: tuple[int | None, np.ndarray, np.ndarray, int]) -> None:
        replica, sentence_indices, learning_rates, counter = job
        matrices, target_count = (context_matrix, output_matrix), settings.negatives + 1
        if replica is not None:
            matrices = replicas[0][replica], replicas[1][replica]
            matrices[0][:], matrices[1][:] = context_matrix, output_matrix
        kernel(
            *matrices, period_offsets, sentences.periods[sentence_indices].astype(np.int64) * len(context_matrix),
            sentences.tokens, sentences.starts[sentence_indices], sentences.ends[sentence_indices],
            keep_thresholds, alias_table, settings.window, learning_rates,
            frozen_matrix != "context", frozen_matrix != "output", counter,
            np.empty(max_sentence_length, np.int32), np.empty(target_count, np.int32),
            np.empty(target_count, np.int32), np.empty(target_count, np.float32), get_row_width(context_matrix),
        )  # fmt: skip

    for epoch in range(epochs):
        order, round_start = np.arange(len(sentences.starts), dtype=np.uint32), 0
        rng.shuffle(order)
        while round_start < len(order):
            trained_count = epoch * len(order) + round_start
            replica_count = min(thread_count, max(2, int(_MAX_ROUND_SHARE * trained_count / sync_interval)))
            sentence_indices = order[round_start : round_start + replica_count * sync_interval]
            completed_fractions = (trained_count + np.arange(len(sentence_indices))) / (epochs * len(order))
            learning_rates = (settings.rate + (settings.final_rate - settings.rate) * completed_fractions).astype(
                np.float32
            )
            counters = rng.integers(1 << 62, size=replica_count).tolist()
            jobs = [
                (
                    replica_index if replica_count > 1 else None,
                    sentence_indices[replica_index::replica_count],
                    learning_rates[replica_index::replica_count].copy(),
                    counters[replica_index],
                )
                for replica_index in range(replica_count)
            ]
            list(map_in_threads(train_replica, jobs, replica_count))
            token_count = sentences.token_count * len(sentence_indices) / len(order)
            if replica_count > 1:
                effective_step_sizes = sampled_frequencies * np.float32(token_count / replica_count * learning_rates[0])
                merge_replicas(
                    (context_matrix, output_matrix),
                    [matrix_replicas[:replica_count] for matrix_replicas in replicas],
                    effective_step_sizes,
                    replica_count,
                )
            round_start += len(sentence_indices)
            advance_progress(token_count)
    if not (np.isfinite(context_matrix).all() and np.isfinite(output_matrix).all()):
        raise DivergenceError(f"The embeddings diverged. Lower embedding.rate from {settings.rate}.")


def _plan_sync_intervals(sentences: TrainingSentences, matrix: np.ndarray, thread_count: int) -> tuple[int, int]:
    """Return the thread count that the text and the memory allow, and the sentences per thread between merges."""
    min_interval, max_interval = np.maximum(
        _SYNC_TOKEN_FLOORS, np.multiply(_SYNC_TOKENS_PER_WORD, len(matrix))
    ).tolist()
    if thread_count > 1:
        thread_count = max(
            1,
            min(
                thread_count,
                sentences.token_count // (_MIN_ROUND_COUNT * min_interval),
                get_memory_limit() // (8 * matrix.nbytes),
            ),
        )
    interval_tokens = min(max(sentences.token_count / (_TARGET_ROUND_COUNT * thread_count), min_interval), max_interval)
    return thread_count, max(1, round(interval_tokens * len(sentences.starts) / sentences.token_count))


def initialize_weights(word_count: int, dim: int, seed: int | tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return a random context matrix and a zero output matrix, both padded."""
    return initialize_random_matrix(word_count, dim, seed), allocate_padded_matrix(word_count, dim)
