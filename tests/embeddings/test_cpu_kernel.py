import numpy as np
import pytest
from scipy.special import expit

from semshift.embeddings.backends.cbow_trainer import (
    TrainingSentences,
    compute_keep_probabilities,
    initialize_weights,
    train_cbow,
)
from semshift.embeddings.backends.cpu_kernel import OFFSET_DECAY, apply_cbow_step, build_alias_table, sample_alias_table
from semshift.embeddings.settings import EmbeddingSettings
from semshift.embeddings.trajectories import unit
from semshift.runtime.simd import get_row_width, pad_matrix


@pytest.mark.parametrize(
    ("dim", "learn_context", "learn_output"), [(100, True, True), (16, True, False), (7, False, True)]
)
@pytest.mark.parametrize("with_offsets", [False, True])
def test_cbow_step_matches_numpy_reference(dim, learn_context, learn_output, with_offsets):
    context, output, offsets = np.random.default_rng(0).normal(0, 0.5, (3, 10, dim))
    context_ids, word, negatives, learning_rate = [1, 2, 2, 4], 3, [5, 3, 8], 0.05
    hidden = (context + offsets * with_offsets)[context_ids].mean(0)
    new_context, new_output, new_offsets, error = context.copy(), output.copy(), offsets.copy(), 0
    for target, label in [(word, 1)] + [(negative, 0) for negative in negatives if negative != word]:
        scaled_error = learning_rate * (label - expit(output[target] @ hidden))
        error += scaled_error * output[target]
        new_output[target] += scaled_error * hidden * learn_output
    for context_id in context_ids if learn_context else []:
        new_context[context_id] += error
        if with_offsets:
            new_offsets[context_id] = new_offsets[context_id] * (1 - learning_rate * OFFSET_DECAY) + error

    matrices = [pad_matrix(matrix) for matrix in (context, output, offsets)]
    words, targets = np.array([9, 1, 2, 3, 2, 4, 9], np.int32), np.array([0, *negatives], np.int32)
    arguments = words, 1, 3, 6, targets, np.empty(4, np.float32), np.float32(learning_rate), learn_context, learn_output
    apply_cbow_step(*matrices[:2], matrices[2] if with_offsets else None, 0, *arguments, get_row_width(matrices[0]))
    for actual, expected in zip(matrices, (new_context, new_output, new_offsets), strict=True):
        np.testing.assert_allclose(actual[:, :dim], expected, atol=2e-4)
        assert not actual[:, dim:].any()


def test_alias_table_samples_follow_their_weights():
    alias_table = build_alias_table(np.array([2, 5, 7, 9]), np.array([1.0, 2, 3, 14]))
    shares = np.bincount([sample_alias_table(alias_table, index) for index in range(40_000)]) / 40_000
    np.testing.assert_allclose(shares, [0, 0, 0.05, 0, 0, 0.1, 0, 0.15, 0, 0.7], atol=0.006)


def test_keep_probabilities_match_manual_calculation():
    # f = 0.1 and s = 0.001 give (sqrt(100) + 1) / 100.
    np.testing.assert_allclose(compute_keep_probabilities(np.array([1000, 8999, 1, 0]), 1e-3)[[0, 2, 3]], [0.11, 1, 0])
    assert compute_keep_probabilities(np.array([1000, 1]), 0).tolist() == [1, 1]


@pytest.mark.parametrize("thread_count", [2, 10])
def test_multithreaded_training_is_deterministic_and_learns_topics(thread_count):
    rng = np.random.default_rng(0)
    tokens = (50 * rng.integers(8, size=(200_000, 1)) + rng.integers(50, size=(200_000, 10))).ravel().astype(np.int32)
    sentence_starts = np.arange(0, len(tokens), 10)
    sentences = TrainingSentences(
        tokens, sentence_starts, sentence_starts + 10, np.zeros(len(sentence_starts), np.int32), np.bincount(tokens)
    )
    results = []
    for job_thread_count in (thread_count, thread_count, 1):
        context, output = initialize_weights(400, 16, 0)
        train_cbow(sentences, context, output, EmbeddingSettings(), 4, (0,), thread_count=job_thread_count)
        results.append(unit(context))
    assert np.array_equal(results[0], results[1])
    assert not np.array_equal(results[0], results[2])
    assert (np.argsort(-results[0] @ results[0].T)[:, :50] // 50 == np.arange(400)[:, None] // 50).all()
