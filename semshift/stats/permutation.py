"""The permutation test of a word's contrast, in which period labels are permuted across its documents."""

from math import exp, lgamma
from typing import NamedTuple

import numpy as np

from semshift.runtime.simd import (
    RowWidth,
    add_rows,
    allocate_padded_matrix,
    compile_inline_kernel,
    compute_dot_product,
    create_zero_row,
    generate_random_integer,
    get_row_width,
    load_row,
    pad_matrix,
    scale_row,
    store_row,
)


class PermutationTestResult(NamedTuple):
    """The result of the permutation test. Each array has one entry per word.

    Attributes:
        contrast: The contrast of the best segment, after the drift is subtracted.
        noise_variance: The squared distance that sampling noise alone produces in that segment.
        null_mean: The mean of the best segment's contrast under permutation.
        null_std: The standard deviation of that contrast.
        p_value: The p-value of the observed contrast.
    """

    contrast: np.ndarray
    noise_variance: np.ndarray
    null_mean: np.ndarray
    null_std: np.ndarray
    p_value: np.ndarray


def run_segment_permutation_test(
    unit_sums: np.ndarray,
    weights: np.ndarray,
    period_labels: np.ndarray,
    word_offsets: np.ndarray,
    stratum_starts: np.ndarray,
    drift: np.ndarray,
    segments: np.ndarray,
    priors: np.ndarray,
    stopping_rule: tuple[int, int, int, float],
    seed: tuple[int, ...],
) -> PermutationTestResult:
    """Test each word's largest contrast between a segment and the other periods.

    The units are sorted by word, and then by stratum.

    Args:
        unit_sums: The weighted sum of each unit's embeddings, shape (unit_count, dim). May be modified.
        weights: The total weight of each unit.
        period_labels: The int32 period of each unit. Permuted in place.
        word_offsets: The first unit of each word, followed by the number of units.
        stratum_starts: For each unit, the first unit of its stratum, relative to the first unit of its word.
        drift: The predicted drift, shape (word_count, period_count, dim), with a weighted mean of zero.
        segments: The (start, end) rows of the candidate segments.
        priors: The weight of each contrast, shape (word_count, segment_count). A zero excludes the segment.
        stopping_rule: The number of permutations in the first round and in both rounds, then the number of
            exceedances and the p-value threshold at which the test stops after the first round.
        seed: The seed of the permutations.
    """
    word_count, period_count, dim = drift.shape
    unit_sums, max_permutations = pad_matrix(unit_sums), stopping_rule[1]
    padded_drift, period_sums = (
        pad_matrix(drift.reshape(-1, dim)).reshape(word_count, period_count, -1),
        allocate_padded_matrix(period_count + 1, dim),
    )
    rng_counters = np.random.default_rng(seed).integers(1 << 62, size=(word_count,)).tolist()
    scratch_arrays = np.empty_like(weights), np.empty((period_count + 1, 2)), *np.empty((2, len(segments)), np.float32)
    null_distribution, results = (
        np.empty(max_permutations),
        np.empty((word_count, len(PermutationTestResult._fields))),
    )
    for word_index, word_slice in enumerate(map(slice, word_offsets[:-1], word_offsets[1:])):
        unit_arrays, allowed_mask = (
            (unit_sums[word_slice], weights[word_slice], period_labels[word_slice], stratum_starts[word_slice]),
            priors[word_index] > 0,
        )
        if not allowed_mask.any():
            results[word_index] = 0, 0, 0, 0, 1  # No contrast, and a p-value of 1.
            continue
        segment_arrays = padded_drift[word_index], segments[allowed_mask], priors[word_index, allowed_mask]
        results[word_index] = _test_word(
            *unit_arrays,
            *segment_arrays,
            period_sums,
            *scratch_arrays,
            null_distribution,
            stopping_rule,
            rng_counters[word_index],
            get_row_width(period_sums),
        )
    return PermutationTestResult(*results.T)


@compile_inline_kernel
def _test_word(
    unit_sums: np.ndarray,
    weights: np.ndarray,
    period_labels: np.ndarray,
    stratum_starts: np.ndarray,
    drift: np.ndarray,
    segments: np.ndarray,
    priors: np.ndarray,
    period_sums: np.ndarray,
    variances: np.ndarray,
    period_totals: np.ndarray,
    contrast: np.ndarray,
    noise: np.ndarray,
    null_distribution: np.ndarray,
    stopping_rule: tuple[int, int, int, float],
    rng_counter: int,
    width: RowWidth,
) -> tuple[float, float, float, float, float]:
    """Test one word, and return the fields of `PermutationTestResult`.

    The arrays from `period_sums` to `null_distribution` are scratch buffers.
    """
    initial_permutations, max_permutations, min_exceedances, p_value_threshold = stopping_rule
    _center_rows(unit_sums, weights, variances, width)

    _sum_by_period(unit_sums, weights, variances, period_labels, period_sums, period_totals, width)
    _subtract_drift(drift, period_sums, period_totals, width)
    best_index = _find_best_segment(period_sums, period_totals, segments, priors, contrast, noise, width)
    residual_contrast, noise_variance = contrast[best_index], noise[best_index]
    _sum_by_period(unit_sums, weights, variances, period_labels, period_sums, period_totals, width)
    # The permutations model the raw contrast. The minimum keeps the test valid for any predicted drift.
    best_index = _find_best_segment(period_sums, period_totals, segments, priors, contrast, noise, width)
    observed = min(contrast[best_index], residual_contrast)
    min_p_value = compute_min_p_value(period_labels, stratum_starts, segments[best_index, 0], segments[best_index, 1])

    permutation_count, p_value = 0, 1.0
    for target_count in initial_permutations, max_permutations:
        for permutation_index in range(permutation_count, target_count):
            for unit_index in range(len(period_labels) - 1, 0, -1):
                rng_counter += 1
                swap_index = stratum_starts[unit_index] + generate_random_integer(
                    rng_counter, unit_index + 1 - stratum_starts[unit_index]
                )
                period_labels[unit_index], period_labels[swap_index] = (
                    period_labels[swap_index],
                    period_labels[unit_index],
                )
            _sum_by_period(unit_sums, weights, variances, period_labels, period_sums, period_totals, width)
            null_distribution[permutation_index] = contrast[
                _find_best_segment(period_sums, period_totals, segments, priors, contrast, noise, width)
            ]
        permutation_count = target_count
        p_value = max(estimate_tail_p_value(null_distribution[:permutation_count], observed), min_p_value)
        if p_value < p_value_threshold or p_value * permutation_count >= min_exceedances:
            break
    total = sum_of_squares = 0.0
    for permutation_index in range(permutation_count):
        total, sum_of_squares = (
            total + null_distribution[permutation_index],
            sum_of_squares + null_distribution[permutation_index] ** 2,
        )
    mean = total / permutation_count
    return (
        np.float64(residual_contrast),
        np.float64(noise_variance),
        mean,
        max(sum_of_squares / permutation_count - mean**2, 0) ** 0.5,
        p_value,
    )


@compile_inline_kernel
def compute_min_p_value(period_labels: np.ndarray, stratum_starts: np.ndarray, start: int, end: int) -> float:
    """Compute the probability that a permutation splits the units as the segment from `start` to `end` does.

    Such a permutation has the observed contrast, so the exact p-value is at least this probability.
    """
    log_split_count, inside_count, outside_count, is_symmetric = 0.0, 0, 0, True
    for index in range(len(period_labels)):
        is_inside = start <= period_labels[index] < end
        inside_count, outside_count = inside_count + is_inside, outside_count + (not is_inside)
        if index + 1 == len(period_labels) or stratum_starts[index + 1] != stratum_starts[index]:
            log_split_count += lgamma(inside_count + outside_count + 1.0)
            log_split_count -= lgamma(inside_count + 1.0) + lgamma(outside_count + 1.0)
            is_symmetric = is_symmetric and inside_count == outside_count  # Then the sides can also be exchanged.
            inside_count = outside_count = 0
    return min((1 + is_symmetric) * exp(-log_split_count), 1.0)


@compile_inline_kernel
def estimate_tail_p_value(null_distribution: np.ndarray, observed: float) -> float:
    """Estimate the probability of a value of at least `observed`, extrapolating with an exponential tail.

    The tail's rate is uncertain. Integrating over it gives a power law, which is conservative. The largest values of
    `null_distribution` may be sorted to its front in place.
    """
    exceedance_count, tail_size = 0, max(len(null_distribution) // 10, 16)
    for value in null_distribution:
        exceedance_count += value >= observed - 1e-4 * abs(observed)
    if exceedance_count >= 4:
        return (exceedance_count + 1) / (len(null_distribution) + 1)
    for index in range(tail_size + 1):
        for swap_index in range(index + 1, len(null_distribution)):
            if null_distribution[swap_index] > null_distribution[index]:
                null_distribution[index], null_distribution[swap_index] = (
                    null_distribution[swap_index],
                    null_distribution[index],
                )
    tail_threshold, total_excess, distinct_count = null_distribution[tail_size], 0.0, 0
    for index in range(tail_size):
        total_excess += null_distribution[index] - tail_threshold
        distinct_count += null_distribution[index] - null_distribution[index + 1] > 1e-5 * abs(tail_threshold)
    # Few documents have few distinct permutations, and a tail cannot be fitted to so few values.
    if distinct_count < 0.75 * tail_size:
        return (exceedance_count + 1) / (len(null_distribution) + 1)
    return max(
        tail_size / (len(null_distribution) + 1) * (1 + max(observed - tail_threshold, 0) / total_excess) ** -tail_size,
        exceedance_count / (len(null_distribution) + 1),
    )


@compile_inline_kernel
def _find_best_segment(
    period_sums: np.ndarray,
    period_totals: np.ndarray,
    segments: np.ndarray,
    priors: np.ndarray,
    contrast: np.ndarray,
    noise: np.ndarray,
    width: RowWidth,
) -> int:
    """Fill `contrast` and `noise` for each segment, and return the index of the largest contrast.

    A contrast is the squared distance between the means inside and outside a segment, divided by its expected value
    under noise.

    Row t + 1 of `period_sums` is period t's weighted sum about the overall mean. That of `period_totals` holds its
    weight and the variance of that sum. Both have zeros in row 0, and are converted to cumulative sums in place.
    """
    period_count, best_index = len(period_totals) - 1, 0
    for period in range(period_count):
        store_row(
            period_sums,
            period + 1,
            add_rows(load_row(period_sums, period, width), load_row(period_sums, period + 1, width)),
        )
        period_totals[period + 1, 0] += period_totals[period, 0]
        period_totals[period + 1, 1] += period_totals[period, 1]
    for segment_index in range(len(segments)):
        start, end = segments[segment_index, 0], segments[segment_index, 1]
        segment_sum = add_rows(load_row(period_sums, end, width), scale_row(-1, load_row(period_sums, start, width)))
        weight, variance = (
            period_totals[end, 0] - period_totals[start, 0],
            period_totals[end, 1] - period_totals[start, 1],
        )
        inside_scale, outside_scale = 1 / max(weight, 1e-6), 1 / max(period_totals[period_count, 0] - weight, 1e-6)
        noise[segment_index] = (
            variance * inside_scale**2 + (period_totals[period_count, 1] - variance) * outside_scale**2 + 1e-12
        )
        contrast[segment_index] = (
            priors[segment_index]
            * compute_dot_product(segment_sum, segment_sum)
            * (inside_scale + outside_scale) ** 2
            / noise[segment_index]
        )
        best_index = segment_index if contrast[segment_index] > contrast[best_index] else best_index
    return best_index


@compile_inline_kernel
def _center_rows(unit_sums: np.ndarray, weights: np.ndarray, variances: np.ndarray, width: RowWidth) -> None:
    total_row, total_weight = create_zero_row(width), 0.0
    for unit_index in range(len(weights)):
        total_row, total_weight = (
            add_rows(total_row, load_row(unit_sums, unit_index, width)),
            total_weight + weights[unit_index],
        )
    for unit_index in range(len(weights)):
        centered_row = add_rows(
            load_row(unit_sums, unit_index, width), scale_row(-weights[unit_index] / total_weight, total_row)
        )
        store_row(unit_sums, unit_index, centered_row)
        variances[unit_index] = compute_dot_product(centered_row, centered_row)


@compile_inline_kernel
def _sum_by_period(
    unit_sums: np.ndarray,
    weights: np.ndarray,
    variances: np.ndarray,
    period_labels: np.ndarray,
    period_sums: np.ndarray,
    period_totals: np.ndarray,
    width: RowWidth,
) -> None:
    for period_row in range(len(period_totals)):
        store_row(period_sums, period_row, create_zero_row(width))
        period_totals[period_row, 0] = period_totals[period_row, 1] = 0
    for unit_index in range(len(period_labels)):
        row_index = np.uint32(period_labels[unit_index] + 1)
        store_row(
            period_sums,
            row_index,
            add_rows(load_row(period_sums, row_index, width), load_row(unit_sums, unit_index, width)),
        )
        period_totals[row_index, 0] += weights[unit_index]
        period_totals[row_index, 1] += variances[unit_index]


@compile_inline_kernel
def _subtract_drift(drift: np.ndarray, period_sums: np.ndarray, period_totals: np.ndarray, width: RowWidth) -> None:
    """Subtract `drift` from `period_sums`. Its weighted mean must be zero, so that the sums stay centered."""
    for period in range(len(drift)):
        store_row(
            period_sums,
            period + 1,
            add_rows(
                load_row(period_sums, period + 1, width),
                scale_row(-period_totals[period + 1, 0], load_row(drift, period, width)),
            ),
        )
