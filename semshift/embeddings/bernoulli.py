"""Bernoulli embeddings (Rudolph and Blei): the logit of a word is its `rho` times the sum of its context's `alpha`."""

import numpy as np

from semshift.embeddings.backends.cpu_kernel import build_alias_table, sample_alias_table
from semshift.embeddings.training import TrainingContext
from semshift.runtime.progress import create_progress_bar
from semshift.runtime.simd import (
    RowWidth,
    add_rows,
    allocate_padded_matrix,
    compile_kernel,
    compute_dot_product,
    create_zero_row,
    get_row_width,
    load_row,
    scale_row,
    store_row,
)

_ADAM_BETAS = 0.9, 0.999


@compile_kernel
def add_likelihood_gradient(
    tokens: np.ndarray,
    sentence_indices: np.ndarray,
    row_offsets: np.ndarray,
    target_positions: np.ndarray,
    alias_table: np.ndarray,
    rho: np.ndarray,
    alpha: np.ndarray,
    rho_gradient: np.ndarray,
    alpha_gradient: np.ndarray,
    window: int,
    negative_count: int,
    weight: float,
    counter: int,
    width: RowWidth,
) -> None:
    """Add the log-likelihood gradient at `target_positions` to `rho_gradient` and `alpha_gradient`.

    Args:
        tokens: The word ids.
        sentence_indices: The sentence of each token.
        row_offsets: Word w in sentence s has the row `row_offsets[s] + w` of `rho`.
        target_positions: The token positions in the minibatch.
        alias_table: The distribution of negatives, from `build_alias_table`.
        rho: The padded embedding matrix.
        alpha: The padded context matrix.
        rho_gradient: The accumulator for `rho`.
        alpha_gradient: The accumulator for `alpha`.
        window: The number of context words on each side.
        negative_count: The number of negatives for each position.
        weight: The factor applied to the gradient.
        counter: The state of the random number generator.
        width: The row width, from `get_row_width`.
    """
    for position in target_positions:
        start, end = max(position - window, 0), min(position + window + 1, len(tokens))
        hidden, hidden_gradient = create_zero_row(width), create_zero_row(width)
        for context_position in range(start, end):
            if context_position != position and sentence_indices[context_position] == sentence_indices[position]:
                hidden = add_rows(hidden, load_row(alpha, tokens[context_position], width))
        for sample_index in range(negative_count + 1):
            counter += 1
            row = row_offsets[sentence_indices[position]] + (
                np.int64(sample_alias_table(alias_table, counter)) if sample_index else np.int64(tokens[position])
            )
            logit_gradient = weight * (
                (sample_index == 0)
                - 1 / (1 + np.exp(-min(max(compute_dot_product(hidden, load_row(rho, row, width)), -30), 30)))
            )
            hidden_gradient = add_rows(hidden_gradient, scale_row(logit_gradient, load_row(rho, row, width)))
            store_row(
                rho_gradient, row, add_rows(load_row(rho_gradient, row, width), scale_row(logit_gradient, hidden))
            )
        for context_position in range(start, end):
            if context_position != position and sentence_indices[context_position] == sentence_indices[position]:
                store_row(
                    alpha_gradient,
                    tokens[context_position],
                    add_rows(load_row(alpha_gradient, tokens[context_position], width), hidden_gradient),
                )


@compile_kernel
def compute_prior_gradient(parameters: np.ndarray, gradient: np.ndarray, drift: float) -> None:
    """Overwrite `gradient` with that of the log prior. Both arrays have the shape (period_count, parameter_count).

    The first period is standard normal, and each later one is a Gaussian step with standard deviation `drift`.
    """
    precision = np.float32(drift**-2)
    gradient[0] = -parameters[0]
    for period in range(1, len(parameters)):
        for index in range(parameters.shape[1]):
            gradient[period, index] = precision * (parameters[period - 1, index] - parameters[period, index])
            gradient[period - 1, index] -= gradient[period, index]


@compile_kernel
def apply_adam_step(
    parameters: np.ndarray, gradient: np.ndarray, moments: np.ndarray, learning_rate: float, step: int
) -> None:
    """Apply one Adam ascent step to the flat `parameters` and their two rows of `moments`. `step` starts at 1."""
    step_size = np.float32(learning_rate * np.sqrt(1 - _ADAM_BETAS[1] ** step) / (1 - _ADAM_BETAS[0] ** step))
    for index in range(len(parameters)):
        moments[0, index] += np.float32(1 - _ADAM_BETAS[0]) * (gradient[index] - moments[0, index])
        moments[1, index] += np.float32(1 - _ADAM_BETAS[1]) * (gradient[index] ** 2 - moments[1, index])
        parameters[index] += step_size * moments[0, index] / (np.sqrt(moments[1, index]) + np.float32(1e-8))


def fit_bernoulli_embeddings(
    training: TrainingContext, rho: np.ndarray, alpha: np.ndarray, epochs: int, description: str
) -> None:
    """Train `rho` and `alpha` in place.

    Args:
        training: The corpus and the settings.
        rho: The padded embedding matrix, with one block of rows for all periods or one block for each.
        alpha: The padded context matrix.
        epochs: The number of passes over the corpus.
        description: The label of the progress bar.
    """
    settings, training_sentences = training.settings, training.select_sentences()
    tokens, sentence_indices = training_sentences.select_known_tokens()
    block_count, known_ids = len(rho) // len(alpha), np.flatnonzero(training_sentences.word_counts)
    row_offsets = training_sentences.periods.astype(np.int64) * len(alpha) * (block_count > 1)
    alias_table, rng = (
        build_alias_table(known_ids, training_sentences.word_counts[known_ids] ** 0.75),
        np.random.default_rng((training.seed, block_count)),
    )
    optimizer_states = [
        (matrix, allocate_padded_matrix(*matrix.shape), np.zeros((2, matrix.size), np.float32))
        for matrix in (rho, alpha)
    ]
    step_count = epochs * settings.minibatches
    with create_progress_bar(description, step_count) as advance_progress:
        batches = (
            batch for _ in range(epochs) for batch in np.array_split(rng.permutation(len(tokens)), settings.minibatches)
        )
        for step, target_positions in enumerate(batches, 1):
            for (matrix, gradient, _), period_count in zip(optimizer_states, (block_count, 1), strict=True):
                compute_prior_gradient(
                    matrix.reshape(period_count, -1), gradient.reshape(period_count, -1), settings.drift
                )
            # The gradient is scaled by the number of minibatches, or else the prior would outweigh the likelihood.
            add_likelihood_gradient(
                tokens, sentence_indices, row_offsets, np.sort(target_positions), alias_table, rho, alpha,
                optimizer_states[0][1], optimizer_states[1][1],
                settings.window, settings.negatives, settings.minibatches, int(rng.integers(1 << 62)),
                get_row_width(rho),
            )  # fmt: skip
            for matrix, gradient, moments in optimizer_states:
                apply_adam_step(
                    matrix.ravel(),
                    gradient.ravel(),
                    moments,
                    settings.bernoulli_rate * (1 - step / (step_count + 1)),
                    step,
                )
            advance_progress(1)
