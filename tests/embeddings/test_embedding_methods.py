import numpy as np
import pytest
import torch
from scipy import sparse

import semshift
from semshift.embeddings import bernoulli
from semshift.embeddings.backends.cbow_trainer import TrainingSentences
from semshift.embeddings.backends.cpu_kernel import build_alias_table
from semshift.embeddings.embed import train_period_models
from semshift.embeddings.methods import dw2v, twec
from semshift.embeddings.methods.tw2v import align_by_least_squares
from semshift.embeddings.procrustes import align_sequentially
from semshift.embeddings.settings import EmbeddingSettings
from semshift.embeddings.training import TrainingContext
from semshift.runtime.simd import pad_matrix
from semshift.storage.cache import Cache
from tests.support.samples import make_random_rotation


@pytest.fixture
def create_training_context(run, tmp_path):
    return lambda **options: TrainingContext(run.corpus, EmbeddingSettings(dim=16, **options), 0, Cache(tmp_path))


@pytest.mark.parametrize("initialization", ["hidden", "both", "copy"])
@pytest.mark.parametrize("mirror", [False, True])
def test_compass_is_bit_identical_after_period_training(create_training_context, initialization, mirror):
    training_context = create_training_context(start=initialization, mirror=mirror)
    compass = twec.pad_compass(training_context)
    original_bytes = [matrix.tobytes() for matrix in compass]
    models = [
        twec.train_period(training_context, compass, period, lambda _: None) for period in training_context.periods
    ]
    assert [matrix.tobytes() for matrix in compass] == original_bytes
    for model in models:
        assert np.array_equal(
            model.context_matrix if mirror else model.output_matrix, training_context.compass[not mirror]
        )
        assert not np.array_equal(model.vectors, training_context.compass[mirror])


def test_initialization_matches_the_start_option(create_training_context):
    def train_unused_word_vectors(initialization):
        training_context = create_training_context(start=initialization)
        row = training_context.corpus.words.index("newcomer")
        return [model.vectors[row] for model in train_period_models(training_context)][:2], training_context.compass[0][
            row
        ]

    (first_vector, second_vector), _ = train_unused_word_vectors("hidden")
    assert np.array_equal(first_vector, second_vector) and np.abs(first_vector).max() <= 0.5 / 16
    for initialization in ("both", "copy"):
        (first_vector, _), compass = train_unused_word_vectors(initialization)
        assert np.array_equal(first_vector, compass)


def test_word_is_masked_in_periods_where_it_is_rare(run):
    trajectories = run.trajectories
    row = trajectories.index["gappy"]
    assert trajectories.mask[row].tolist() == [True, True, False, True, True, True]
    assert not trajectories.vectors[row, 2].any() and trajectories.counts[row, 2] == 0


@pytest.mark.parametrize("method", ["twec", "tw2v", "ow2v", "gw2v", "dw2v", "dbe", "skipgram"])
def test_dynamic_methods_track_and_rank_changed_words(corpus_file, method):
    options = {"name": method, "dim": 16, "sample": 0, "drift": 0.1}
    run = semshift.rank(corpus_file, embedding=options, score={"drift": "linear"}, report={"enabled": False})
    for year, topic in ((2000, "sea"), (2005, "farm")):
        assert run.neighbours("shifter", year, 1)[0][0].startswith(topic)
    assert run.analogy("courta", 2000, 2005, 1)[0][0].startswith(("court", "visitor"))
    assert set(run.ranking["word"][:2]) == {"shifter", "visitor"}


@pytest.mark.parametrize("method", ["sw2v", "sbe"])
def test_static_methods_learn_topics_with_constant_vectors(corpus_file, method):
    run = semshift.embed(corpus_file, embedding={"name": method, "dim": 16})
    assert run.neighbours("courta", 2000, 1)[0][0].startswith("court")
    vectors = run.trajectories.vectors[run.get_row_index("shifter")]
    assert vectors.any() and np.array_equal(vectors[0], vectors[-1])
    with pytest.raises(semshift.SemshiftError, match="same in every period"):
        semshift.rank(corpus_file, embedding=method)


def test_alignment_recovers_known_transformations():
    rng = np.random.default_rng(0)
    source, other_vectors = rng.normal(size=(2, 60, 8)).astype(np.float32)
    mask = rng.random((60, 3)) < 0.7
    rotated_matrices = [
        (source @ make_random_rotation(8, period_index) if period_index else source) * mask[:, period_index, None]
        for period_index in range(3)
    ]
    for period_index, aligned in enumerate(align_sequentially(rotated_matrices, mask, list("abc"))):
        np.testing.assert_allclose(aligned[mask[:, period_index]], source[mask[:, period_index]], atol=1e-4)
    linear_map = rng.normal(size=(8, 8))
    np.testing.assert_allclose(
        align_by_least_squares(other_vectors, source, source @ linear_map + 3),
        other_vectors @ linear_map + 3,
        atol=1e-4,
    )


def test_positive_pmi_matches_manual_calculation():
    sentences = TrainingSentences(
        np.array([0, 1, 0, 1, 2, 2]), np.array([0, 4]), np.array([4, 6]), np.zeros(2), np.ones(3)
    )
    cooccurrences = dw2v.count_cooccurrences(sentences, 1)
    assert cooccurrences.toarray().tolist() == [[0, 3, 0], [3, 0, 0], [0, 0, 2]]
    np.testing.assert_allclose(
        dw2v.compute_positive_pmi(cooccurrences).data, np.log([3 * 8 / 9, 3 * 8 / 9, 2 * 8 / 4]), rtol=1e-6
    )


def test_dw2v_objective_decreases_to_a_stationary_point():
    rng, settings = np.random.default_rng(0), EmbeddingSettings(lam=0.5, tau=2, gam=3)
    pmi_matrices = rng.random((3, 20, 20))
    pmi_matrices += pmi_matrices.swapaxes(1, 2)
    word_factors, context_factors = rng.normal(size=(2, 3, 20, 4))

    def compute_objective(word_factors, context_factors):
        terms = (
            pmi_matrices - word_factors @ context_factors.swapaxes(1, 2),
            word_factors,
            context_factors,
            word_factors - context_factors,
            np.diff(word_factors, axis=0),
            np.diff(context_factors, axis=0),
        )
        return (
            np.dot(
                [1, settings.lam, settings.lam, settings.gam, settings.tau, settings.tau],
                [(term**2).sum() for term in terms],
            )
            / 2
        )

    objective_values = []
    for _ in range(600):
        dw2v.update_factors(list(map(sparse.csr_array, pmi_matrices)), word_factors, context_factors, settings)
        objective_values.append(compute_objective(word_factors, context_factors))
    assert (np.diff(objective_values[:50]) < 0).all()
    perturbation = 1e-4 * rng.normal(size=word_factors.shape)
    assert (
        abs(
            compute_objective(word_factors + perturbation, context_factors)
            - compute_objective(word_factors - perturbation, context_factors)
        )
        < 1e-5
    )


def test_dbe_drift_decreases_with_prior_scale(create_training_context):
    def measure_drift(prior_scale):
        vectors = np.stack(
            [
                model.vectors
                for model in train_period_models(create_training_context(name="dbe", drift=prior_scale, epochs=2))
            ]
        )
        return np.abs(np.diff(vectors, axis=0)).mean()

    assert measure_drift(1.0) > 1.5 * measure_drift(0.05) > 2.25 * measure_drift(0.005)


def test_random_walk_prior_gradient_matches_manual_calculation():
    gradient = np.empty((3, 1), np.float32)
    bernoulli.compute_prior_gradient(np.array([[1], [3], [2]], np.float32), gradient, 0.5)
    assert gradient.ravel().tolist() == [-1 + 8, -8 - 4, 4]


def test_the_bernoulli_gradient_matches_autograd():
    rho, alpha = (
        torch.randn(row_count, 5, generator=torch.Generator().manual_seed(row_count)).requires_grad_()
        for row_count in (8, 4)
    )
    tokens, sentences, row_offsets = np.array([0, 1, 2, 1, 0]), np.array([0, 0, 0, 1, 1]), np.array([0, 4])
    likelihood = 0
    for word, context_ids, row_offset in [(0, [1], 0), (1, [0, 2], 0), (2, [1], 0), (1, [0], 4), (0, [1], 4)]:
        logits = rho[[row_offset + word, row_offset + 3, row_offset + 3]] @ alpha[context_ids].sum(0)
        likelihood += 7 * torch.nn.functional.logsigmoid(logits * torch.tensor([1, -1, -1])).sum()
    matrices, gradients = (
        [pad_matrix(matrix.detach().numpy()) for matrix in (rho, alpha)],
        [pad_matrix(np.zeros(matrix.shape)) for matrix in (rho, alpha)],
    )
    constant_alias_table = build_alias_table(np.array([3]), np.ones(1))
    bernoulli.add_likelihood_gradient(
        tokens, sentences, row_offsets, np.arange(5), constant_alias_table, *matrices, *gradients, 1, 2, 7, 0, (0,)
    )
    for actual, expected in zip(gradients, torch.autograd.grad(likelihood, (rho, alpha)), strict=True):
        np.testing.assert_allclose(actual[:, :5], expected, atol=1e-4)
