"""The CBOW and skip-gram kernels: negative sampling over integer-encoded sentences."""

import numpy as np

from semshift.runtime.simd import (
    LANE_COUNT,
    RowWidth,
    add_rows,
    compile_inline_kernel,
    compute_dot_product,
    create_zero_row,
    generate_random_bits,
    generate_random_integer,
    load_row,
    prefetch_row,
    scale_row,
    store_row,
)

# Adjacent positions share their negatives, whose rows then stay in the L1 cache.
POSITIONS_PER_NEGATIVE_SAMPLE = 8
OFFSET_DECAY = 1e-4
PROBABILITY_SCALE = 1 << 32
_MAX_LOGIT, _STEPS_PER_UNIT = 8, 128
_SIGMOID_TABLE = (1 / (1 + np.exp(-np.arange(-1024, 1025) / _STEPS_PER_UNIT))).astype(np.float32)


def build_alias_table(word_ids: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Build Walker's alias table for sampling `word_ids` in proportion to `weights`.

    Returns:
        One row for each word: a threshold, the word for draws below it, and the word for the other draws.
    """
    scaled_weights = weights * len(weights) / weights.sum()
    alias_table = np.stack([np.zeros_like(word_ids), word_ids, word_ids], 1).astype(np.uint32)
    _fill_alias_table(
        alias_table,
        scaled_weights,
        np.argsort(scaled_weights >= 1, kind="stable"),
        np.count_nonzero(scaled_weights < 1),
    )
    return alias_table


@compile_inline_kernel
def _fill_alias_table(alias_table: np.ndarray, scaled_weights: np.ndarray, rows: np.ndarray, small_top: int) -> None:
    """Assign the aliases. `rows` holds two stacks: `small_top` rows with a weight below 1, then the rest."""
    large_bottom, large_top = small_top, len(rows)
    while small_top and large_top > large_bottom:
        small_row, large_row = rows[small_top - 1], rows[large_top - 1]
        alias_table[small_row, 0], alias_table[small_row, 2] = (
            max(scaled_weights[small_row], 0) * (PROBABILITY_SCALE - 1),
            alias_table[large_row, 1],
        )
        scaled_weights[large_row] -= 1 - scaled_weights[small_row]
        if scaled_weights[large_row] < 1:
            rows[small_top - 1], large_top = large_row, large_top - 1
        else:
            small_top -= 1


@compile_inline_kernel
def sample_alias_table(alias_table: np.ndarray, counter: int) -> np.uint32:
    """Draw a word id from `alias_table`, as a function of the random state `counter`."""
    row = generate_random_integer(counter, len(alias_table))
    return alias_table[row, 1 + (np.uint32(generate_random_bits(counter)) >= alias_table[row, 0])]


@compile_inline_kernel
def apply_cbow_step(
    context_matrix: np.ndarray,
    output_matrix: np.ndarray,
    offsets: np.ndarray | None,
    offset_base: int,
    word_ids: np.ndarray,
    start: int,
    centre: int,
    end: int,
    targets: np.ndarray,
    gradients: np.ndarray,
    learning_rate: np.float32,
    learn_context: bool,
    learn_output: bool,
    width: RowWidth,
) -> None:
    """Predict `word_ids[centre]` from the rest of `word_ids[start:end]`, against the negatives in `targets[1:]`.

    With `offsets`, the context vector of word w is `context_matrix[w] + offsets[offset_base + w]`. `gradients` is a
    work buffer. The other arguments are those of `train_sentences`.
    """
    hidden = create_zero_row(width)
    for index in range(start, end - 1):
        word_id = word_ids[np.uint64(index + (index >= centre))]
        hidden = add_rows(hidden, load_row(context_matrix, word_id, width))
        if offsets is not None:
            hidden = add_rows(hidden, load_row(offsets, offset_base + word_id, width))
    hidden = scale_row(np.float32(1) / np.float32(end - start - 1), hidden)

    targets[0] = word_ids[centre]
    for index in range(len(targets)):
        gradients[index] = compute_dot_product(hidden, load_row(output_matrix, targets[index], width))
    hidden_gradient = create_zero_row(width)
    for index in range(len(targets)):
        table_index = int(
            gradients[index] * np.float32(_STEPS_PER_UNIT) + np.float32(_MAX_LOGIT * _STEPS_PER_UNIT + 0.5)
        )
        probability = _SIGMOID_TABLE[np.uint64(min(max(table_index, 0), len(_SIGMOID_TABLE) - 1))]
        gradients[index] = (
            learning_rate
            * (np.float32(index == 0) - probability)
            * np.float32((index == 0) | (targets[index] != targets[0]))
        )
        hidden_gradient = add_rows(
            hidden_gradient, scale_row(gradients[index], load_row(output_matrix, targets[index], width))
        )

    if learn_context:
        for index in range(start, end - 1):
            word_id = word_ids[np.uint64(index + (index >= centre))]
            store_row(context_matrix, word_id, add_rows(load_row(context_matrix, word_id, width), hidden_gradient))
            if offsets is not None:
                decayed = scale_row(1 - learning_rate * OFFSET_DECAY, load_row(offsets, offset_base + word_id, width))
                store_row(offsets, offset_base + word_id, add_rows(decayed, hidden_gradient))
    # A separate pass: at 300 dimensions, `hidden` and `hidden_gradient` do not fit in the registers together.
    if learn_output:
        for index in range(len(targets)):
            store_row(
                output_matrix,
                targets[index],
                add_rows(load_row(output_matrix, targets[index], width), scale_row(gradients[index], hidden)),
            )


@compile_inline_kernel
def train_sentences(
    context_matrix: np.ndarray,
    output_matrix: np.ndarray,
    offsets: np.ndarray | None,
    offset_bases: np.ndarray,
    tokens: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    keep_thresholds: np.ndarray,
    alias_table: np.ndarray,
    window: int,
    learning_rates: np.ndarray,
    learn_context: bool,
    learn_output: bool,
    counter: int,
    word_ids: np.ndarray,
    targets: np.ndarray,
    next_negatives: np.ndarray,
    gradients: np.ndarray,
    width: RowWidth,
) -> None:
    """Make one CBOW pass over the sentences `tokens[starts[s]:ends[s]]`.

    Args:
        context_matrix: The padded input vectors.
        output_matrix: The padded output vectors.
        offsets: Optional per-period offsets to the context vectors.
        offset_bases: For each sentence, the first row of its period in `offsets`.
        tokens: The word ids of the corpus.
        starts: The start position of each sentence.
        ends: The end position of each sentence.
        keep_thresholds: Each word's probability of being kept, times `PROBABILITY_SCALE`. The last entry, zero, applies
            to all unknown words.
        alias_table: The distribution of negatives, from `build_alias_table`.
        window: The maximum number of context words on each side.
        learning_rates: The learning rate of each sentence.
        learn_context: Whether to update `context_matrix` and `offsets`.
        learn_output: Whether to update `output_matrix`.
        counter: The state of the random number generator.
        word_ids: A work buffer as long as the longest sentence.
        targets: A work buffer with one entry for the target and one for each negative.
        next_negatives: A work buffer as long as `targets`.
        gradients: A float work buffer as long as `targets`.
        width: The row width, from `get_row_width`.
    """
    negative_count = len(targets) - 1
    for index in range(negative_count):
        counter += 1
        next_negatives[index] = sample_alias_table(alias_table, counter)
    reuse_step = 0
    for sentence_index in range(len(starts)):
        for cache_line in range(3):
            prefetch_row(tokens, starts[min(sentence_index + 1, len(starts) - 1)] // LANE_COUNT + cache_line, (0,))
        retained_count = 0
        for position in range(starts[sentence_index], ends[sentence_index]):
            word_id = min(tokens[np.uint64(position)], len(keep_thresholds) - 1)
            counter += 1
            word_ids[np.uint64(retained_count)] = word_id
            retained_count += int(np.uint32(generate_random_bits(counter)) < keep_thresholds[np.uint64(word_id)])
        if retained_count < 2:
            continue
        for prefetch_index in range(min(window + 1, retained_count)):
            prefetch_row(context_matrix, word_ids[prefetch_index], width)
        for centre in range(retained_count):
            prefetch_row(context_matrix, word_ids[min(centre + window + 1, retained_count - 1)], width)
            prefetch_row(output_matrix, word_ids[min(centre + 1, retained_count - 1)], width)
            if reuse_step == 0:
                for index in range(negative_count):
                    targets[index + 1] = next_negatives[index]
            # The next negatives are drawn a few at a time, so their rows are prefetched before they are needed.
            for index in range(reuse_step, negative_count, POSITIONS_PER_NEGATIVE_SAMPLE):
                counter += 1
                next_negatives[index] = sample_alias_table(alias_table, counter)
                prefetch_row(output_matrix, next_negatives[index], width)
            reuse_step = (reuse_step + 1) % POSITIONS_PER_NEGATIVE_SAMPLE
            counter += 1
            window_size = 1 + generate_random_integer(counter, window)
            start, end = max(centre - window_size, 0), min(centre + window_size + 1, retained_count)
            apply_cbow_step(
                context_matrix, output_matrix, offsets, offset_bases[sentence_index], word_ids,
                start, centre, end,
                targets, gradients, learning_rates[sentence_index], learn_context, learn_output, width,
            )  # fmt: skip


@compile_inline_kernel
def train_skipgram_sentences(
    context_matrix: np.ndarray,
    output_matrix: np.ndarray,
    offsets: np.ndarray | None,
    offset_bases: np.ndarray,
    tokens: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    keep_thresholds: np.ndarray,
    alias_table: np.ndarray,
    window: int,
    learning_rates: np.ndarray,
    learn_context: bool,
    learn_output: bool,
    counter: int,
    word_ids: np.ndarray,
    targets: np.ndarray,
    word_pair: np.ndarray,
    gradients: np.ndarray,
    width: RowWidth,
) -> None:
    """Make one skip-gram pass, in which each word in the window predicts the centre against its own negatives.

    The arguments are those of `train_sentences`. `word_pair` is a work buffer for the two words.
    """
    for sentence_index in range(len(starts)):
        retained_count = 0
        for position in range(starts[sentence_index], ends[sentence_index]):
            word_id = min(tokens[np.uint64(position)], len(keep_thresholds) - 1)
            counter += 1
            word_ids[np.uint64(retained_count)] = word_id
            retained_count += int(np.uint32(generate_random_bits(counter)) < keep_thresholds[np.uint64(word_id)])
        for centre in range(retained_count):
            counter += 1
            window_size = 1 + generate_random_integer(counter, window)
            for neighbour in range(max(centre - window_size, 0), min(centre + window_size + 1, retained_count)):
                if neighbour == centre:
                    continue
                for index in range(1, len(targets)):
                    counter += 1
                    targets[index] = sample_alias_table(alias_table, counter)
                    prefetch_row(output_matrix, targets[index], width)
                word_pair[0], word_pair[1] = word_ids[neighbour], word_ids[centre]
                apply_cbow_step(
                    context_matrix, output_matrix, offsets, offset_bases[sentence_index], word_pair, 0, 1, 2,
                    targets, gradients, learning_rates[sentence_index], learn_context, learn_output, width,
                )  # fmt: skip
