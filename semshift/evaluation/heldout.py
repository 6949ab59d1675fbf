"""`task=heldout`: the likelihood (L) and posterior (P) of held-out text under each period's model."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.special import log_softmax, logsumexp

from semshift.corpus.index import DatedCorpus
from semshift.embeddings.backends.cbow_trainer import TrainingSentences
from semshift.embeddings.embed import train_period_models
from semshift.embeddings.training import PeriodModel, TrainingContext
from semshift.errors import SemshiftError, require
from semshift.evaluation.result import EvaluationJob, EvaluationResult, aggregate_over_seeds
from semshift.evaluation.settings import TaskCapabilities
from semshift.evaluation.variants import iterate_embedding_variants
from semshift.registry import declare_capabilities
from semshift.runtime.simd import (
    RowWidth,
    add_rows,
    compile_kernel,
    compute_dot_product,
    create_zero_row,
    get_row_width,
    load_row,
    pad_matrix,
    scale_row,
)

TEST_FRACTION = 0.1


@declare_capabilities(TaskCapabilities(options=("embeddings", "embedding", "split")))
def run_evaluation(job: EvaluationJob) -> EvaluationResult:
    """Train each embedding variant on the training documents, and compute L and P on the test documents."""
    corpus = job.run.corpus
    if corpus is None:
        raise SemshiftError("task=heldout needs text, but this run has only vectors.")
    splits = corpus.documents["split"].to_numpy()
    has_provided_split = job.task.split != "document" and bool((splits == "test").any())
    require(
        has_provided_split or job.task.split != "given",
        "task.split=given needs a column `split` with the values train and test.",
    )
    rows = []
    for settings, seed in iterate_embedding_variants(job, start="copy"):
        require(
            settings.capabilities.predicts_words,
            f"embedding={settings.name} has no output matrix that predicts a word from its context.",
        )
        test_mask, train_mask = (
            (splits == "test", np.isin(splits, ("train", "")))
            if has_provided_split
            else _split_by_document(corpus, seed)
        )
        periods = replace(
            corpus.periods, document_periods=np.where(train_mask, corpus.periods.document_periods, -1).astype(np.int32)
        )
        training_context = TrainingContext(DatedCorpus(corpus.directory, periods), settings, seed, job.cache)
        likelihood, posterior = score_held_out_text(
            train_period_models(training_context), training_context, corpus, test_mask
        )
        rows.append({"embedding": settings.name, "L": likelihood, "P": posterior})
    table = aggregate_over_seeds(rows, "embedding")
    return EvaluationResult(
        table, {"L": table["L"][0], "P": table["P"][0], "split": "given" if has_provided_split else "document"}
    )


def _split_by_document(corpus: DatedCorpus, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return test and training masks that hold out a tenth of each period's document ids."""
    document_ids, rng = corpus.documents["id"].to_numpy(), np.random.default_rng(seed)
    test_ids: list[str] = []
    for period, label in enumerate(corpus.periods.labels):
        period_document_ids = sorted(set(document_ids[corpus.periods.document_periods == period]))
        require(
            len(period_document_ids) >= 2,
            f"Period {label} has one document, so none can be held out. Give a column `split`.",
        )
        test_ids += rng.choice(
            period_document_ids, max(1, round(TEST_FRACTION * len(period_document_ids))), replace=False
        ).tolist()
    test_mask = corpus.documents["id"].is_in(test_ids).to_numpy()
    return test_mask, ~test_mask


def score_held_out_text(
    models: Iterable[PeriodModel], training_context: TrainingContext, corpus: DatedCorpus, test_mask: np.ndarray
) -> tuple[float, float]:
    """Compute L and P on the test documents. Unknown words are dropped, and all periods share the negatives.

    Args:
        models: The model of each period.
        training_context: The settings, seed and vocabulary counts that the models were trained with.
        corpus: The whole corpus, including the test documents.
        test_mask: True for the test documents.
    """
    word_counts, settings = training_context.counts.sum(1), training_context.settings
    sentence_indices = np.flatnonzero((test_mask & (corpus.periods.document_periods >= 0))[corpus.sentence_documents])
    sentence_starts = corpus.sentence_starts
    test_sentences = TrainingSentences(
        corpus.tokens,
        sentence_starts[sentence_indices],
        sentence_starts[sentence_indices + 1],
        corpus.sentence_periods[sentence_indices],
        word_counts,
    )
    tokens, sentences = test_sentences.select_known_tokens()
    require(len(tokens), "The test text holds no known word.")
    documents, document_indices, token_counts = np.unique(
        corpus.sentence_documents[sentence_indices[sentences]], return_inverse=True, return_counts=True
    )
    sampling_weights = word_counts**0.75
    negatives = np.random.default_rng(training_context.seed).choice(
        len(word_counts), (len(tokens), settings.negatives), p=sampling_weights / sampling_weights.sum()
    )

    log_likelihoods = []
    for model in models:
        assert model.context_matrix is not None and model.output_matrix is not None
        context_matrix, output_matrix = pad_matrix(model.context_matrix), pad_matrix(model.output_matrix)
        token_log_likelihoods = compute_token_log_likelihoods(
            tokens,
            sentences,
            negatives,
            context_matrix,
            output_matrix,
            settings.window,
            model.sums_context,
            get_row_width(context_matrix),
        )
        log_likelihoods.append(np.bincount(document_indices, token_log_likelihoods))
    return compute_likelihood_and_posterior(
        np.stack(log_likelihoods, 1), token_counts, corpus.periods.document_periods[documents]
    )


def compute_likelihood_and_posterior(
    log_likelihoods: np.ndarray, token_counts: np.ndarray, document_periods: np.ndarray
) -> tuple[float, float]:
    """Compute the log likelihood per token (L) and the log mean posterior (P), each averaged over the periods.

    Args:
        log_likelihoods: Each document's log likelihood under each model, shape (document_count, period_count).
        token_counts: The number of tokens in each document.
        document_periods: The true period of each document.
    """
    log_posteriors = log_softmax(log_likelihoods, 1)
    period_masks = [(period, document_periods == period) for period in np.unique(document_periods)]
    likelihood = np.mean(
        [
            log_likelihoods[document_mask, period].sum() / token_counts[document_mask].sum()
            for period, document_mask in period_masks
        ]
    )
    return float(likelihood), float(
        np.mean(
            [
                logsumexp(log_posteriors[document_mask, period]) - np.log(document_mask.sum())
                for period, document_mask in period_masks
            ]
        )
    )


@compile_kernel
def compute_token_log_likelihoods(
    tokens: np.ndarray,
    sentences: np.ndarray,
    negatives: np.ndarray,
    context_matrix: np.ndarray,
    output_matrix: np.ndarray,
    window: int,
    sums_context: bool,
    width: RowWidth,
) -> np.ndarray:
    """Compute each token's CBOW log likelihood with negative sampling.

    Args:
        tokens: The word id of each token.
        sentences: The sentence index of each token.
        negatives: The negative word ids, shape (token_count, negative_count).
        context_matrix: The padded input embeddings.
        output_matrix: The padded output embeddings.
        window: The number of context tokens on each side.
        sums_context: Whether the context vectors are summed instead of averaged.
        width: The padded row width of the matrices.
    """
    token_log_likelihoods = np.empty(len(tokens))
    for position in range(len(tokens)):
        hidden, context_count = create_zero_row(width), 0
        for context_position in range(max(position - window, 0), min(position + window + 1, len(tokens))):
            if context_position != position and sentences[context_position] == sentences[position]:
                hidden, context_count = (
                    add_rows(hidden, load_row(context_matrix, tokens[context_position], width)),
                    context_count + 1,
                )
        hidden = scale_row(1 if sums_context else 1 / max(context_count, 1), hidden)
        token_log_likelihoods[position] = -np.logaddexp(
            0, -compute_dot_product(hidden, load_row(output_matrix, tokens[position], width))
        )
        for negative_id in negatives[position]:
            token_log_likelihoods[position] -= (
                np.logaddexp(0, compute_dot_product(hidden, load_row(output_matrix, negative_id, width)))
                / negatives.shape[1]
            )
    return token_log_likelihoods
