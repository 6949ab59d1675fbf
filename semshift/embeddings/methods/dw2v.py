"""DW2V (Yao et al. 2018): factorises each period's positive PMI, with a smoothness penalty on adjacent periods."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from semshift.embeddings.backends.cbow_trainer import TrainingSentences
from semshift.embeddings.capabilities import EmbeddingCapabilities
from semshift.embeddings.settings import EmbeddingSettings
from semshift.embeddings.training import PeriodModel, TrainingContext
from semshift.registry import declare_capabilities
from semshift.runtime.progress import create_progress_bar


def count_cooccurrences(sentences: TrainingSentences, window: int) -> sparse.csr_array:
    """Return the symmetric matrix of co-occurrence counts within `window` tokens in one sentence."""
    tokens, sentence_indices = sentences.select_known_tokens()
    shape = (len(sentences.word_counts),) * 2
    total_counts = sparse.csr_array(shape, dtype=np.float32)
    for distance in range(1, window + 1):
        is_same_sentence = sentence_indices[distance:] == sentence_indices[:-distance]
        total_counts += sparse.csr_array(
            (
                np.ones(is_same_sentence.sum(), np.float32),
                (tokens[distance:][is_same_sentence], tokens[:-distance][is_same_sentence]),
            ),
            shape,
        )
    return total_counts + total_counts.T


def compute_positive_pmi(cooccurrences: sparse.csr_array) -> sparse.csr_array:
    """Return the pointwise mutual information of co-occurrence counts, with negative values set to zero."""
    marginals, pmi = cooccurrences.sum(1), cooccurrences.tocoo()
    pmi.data = np.maximum(np.log(pmi.data * marginals.sum() / (marginals[pmi.row] * marginals[pmi.col])), 0)
    pmi.eliminate_zeros()
    return pmi.tocsr()


def update_factors(
    pmi_matrices: list[sparse.csr_array],
    word_factors: np.ndarray,
    context_factors: np.ndarray,
    settings: EmbeddingSettings,
) -> None:
    """Set each period's two factors, one after the other, to the exact minimizer given all other factors.

    Args:
        pmi_matrices: The positive PMI matrix of each period.
        word_factors: The paper's U, shape (period_count, word_count, dim). Updated in place.
        context_factors: The paper's V, with the same shape. Updated in place.
        settings: The penalty weights `lam`, `tau` and `gam`.
    """
    for period, pmi in enumerate(pmi_matrices):
        adjacent_periods = [
            adjacent_period for adjacent_period in (period - 1, period + 1) if 0 <= adjacent_period < len(pmi_matrices)
        ]
        ridge = (settings.lam + settings.gam + len(adjacent_periods) * settings.tau) * np.eye(
            word_factors.shape[2], dtype=word_factors.dtype
        )
        for updated_factors, fixed_factors in ((context_factors, word_factors), (word_factors, context_factors)):
            right_hand_side = (
                pmi @ fixed_factors[period]
                + settings.gam * fixed_factors[period]
                + settings.tau * updated_factors[adjacent_periods].sum(0)
            )
            updated_factors[period] = right_hand_side @ np.linalg.inv(
                fixed_factors[period].T @ fixed_factors[period] + ridge
            )


@declare_capabilities(
    EmbeddingCapabilities(
        "a joint factorisation of each period's positive PMI", options=("lam", "tau", "gam"), predicts_words=False
    )
)
def train(training: TrainingContext) -> Iterator[PeriodModel]:
    """Train DW2V from an SVD of the whole corpus's positive PMI, and return the model of each period."""
    from sklearn.utils.extmath import randomized_svd

    settings = training.settings
    with create_progress_bar("Training DW2V", len(training.periods) + settings.epochs) as advance_progress:
        pmi_matrices, total_counts = [], sparse.csr_array((len(training.counts),) * 2, dtype=np.float32)
        for period in training.periods:
            cooccurrences = count_cooccurrences(training.select_sentences(period), settings.window)
            pmi_matrices.append(compute_positive_pmi(cooccurrences))
            total_counts += cooccurrences
            advance_progress(1)
        singular_vectors, singular_values, _ = randomized_svd(
            compute_positive_pmi(total_counts), settings.dim, random_state=training.seed
        )
        static_vectors = np.pad(
            singular_vectors * np.sqrt(singular_values), ((0, 0), (0, settings.dim - len(singular_values)))
        )
        word_factors, context_factors = np.tile(static_vectors.astype(np.float32), (2, len(pmi_matrices), 1, 1))
        for _ in range(settings.epochs):
            update_factors(pmi_matrices, word_factors, context_factors, settings)
            advance_progress(1)
    return map(PeriodModel, word_factors)
