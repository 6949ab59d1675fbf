"""Merges the updates that several threads made to their own replicas of the matrices.

A row that is far from convergence after one sync interval should get the sum of the updates. A row that converges
within an interval should get their mean, because each thread has made the same correction. The speed of convergence
depends on the word's frequency and on the direction: a few directions have such high curvature that even rare words
converge along them, and summing those updates diverges.
"""

import numpy as np

from semshift.runtime.resources import limit_blas_threads, map_in_threads
from semshift.runtime.simd import (
    RowWidth,
    add_rows,
    compile_inline_kernel,
    compute_dot_product,
    create_zero_row,
    get_row_width,
    load_row,
    pad_matrix,
    scale_row,
    store_row,
)

_HIGH_CURVATURE_DIRECTION_COUNT = 4
_CURVATURE_SAMPLE_SIZE = 2000  # the most frequent rows, from which the curvature is estimated
_EFFECTIVE_WINDOW_SIZE = 4  # the number of words that the hidden layer averages
_DAMPING = 1.5, 1.0  # for the context and the output matrix
_BLOCK_ROW_COUNT = 4096


def merge_replicas(
    matrices: tuple[np.ndarray, np.ndarray],
    replicas: list[np.ndarray],
    effective_step_sizes: np.ndarray,
    thread_count: int,
) -> None:
    """Merge the updates of the replicas into `matrices`, in place.

    Args:
        matrices: The context and output matrices from which the replicas started.
        replicas: For each matrix, an array of shape (replica_count, word_count, dim).
        effective_step_sizes: Each word's occurrence count in a sync interval, times the learning rate.
        thread_count: The number of threads for the merge.
    """
    with limit_blas_threads(), np.errstate(all="ignore"):
        moments = _compute_second_moments(*matrices, effective_step_sizes)
        if not np.isfinite(moments).all():
            matrices[0][:] = np.nan  # for the caller to report
            return
        high_curvature_directions = [
            _find_high_curvature_directions(damping * moment) for damping, moment in zip(_DAMPING, moments, strict=True)
        ]

    def merge_block(job: tuple[int, int]) -> None:
        matrix_index, start = job
        matrix, end = matrices[matrix_index], min(start + _BLOCK_ROW_COUNT, len(effective_step_sizes))
        replica_rows = replicas[matrix_index].reshape(-1, matrix.shape[1])
        _merge_rows(
            matrix,
            replica_rows,
            effective_step_sizes,
            *high_curvature_directions[matrix_index],
            start,
            end,
            get_row_width(matrix),
        )

    blocks = [
        (matrix_index, start)
        for matrix_index in (0, 1)
        for start in range(0, len(effective_step_sizes), _BLOCK_ROW_COUNT)
    ]
    list(map_in_threads(merge_block, blocks, thread_count))


def _compute_second_moments(
    context_matrix: np.ndarray, output_matrix: np.ndarray, effective_step_sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each matrix's curvature: the second moment of the vectors by which its rows are multiplied."""
    rows = np.argpartition(-effective_step_sizes, min(_CURVATURE_SAMPLE_SIZE, len(effective_step_sizes) - 1))[
        :_CURVATURE_SAMPLE_SIZE
    ]
    weights, context_matrix, output_matrix = (
        effective_step_sizes[rows] / (effective_step_sizes[rows].sum() + 1e-30),
        context_matrix[rows],
        output_matrix[rows],
    )
    mean = weights @ context_matrix
    covariance = ((context_matrix - mean).T * weights) @ (context_matrix - mean)
    return (output_matrix.T * weights) @ output_matrix, np.outer(mean, mean) + covariance / _EFFECTIVE_WINDOW_SIZE


def _find_high_curvature_directions(moment: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the top directions, and their curvatures followed by one value for all other directions."""
    eigenvalues, eigenvectors = np.linalg.eigh(moment)
    remaining_eigenvalues, top_eigenvalues = np.split(np.maximum(eigenvalues, 0), [-_HIGH_CURVATURE_DIRECTION_COUNT])
    residual_curvature = (remaining_eigenvalues @ remaining_eigenvalues) / (remaining_eigenvalues.sum() + 1e-20)
    return pad_matrix(eigenvectors[:, -_HIGH_CURVATURE_DIRECTION_COUNT:].T), np.append(
        top_eigenvalues, residual_curvature
    ).astype(np.float32)


@compile_inline_kernel
def _compute_merge_weight(step_size: np.float32, replica_count: int) -> np.float32:
    return (np.float32(1) + step_size) / (np.float32(1) + np.float32(replica_count) * step_size)


@compile_inline_kernel
def _merge_rows(
    matrix: np.ndarray,
    replica_rows: np.ndarray,
    effective_step_sizes: np.ndarray,
    directions: np.ndarray,
    curvatures: np.ndarray,
    start: int,
    end: int,
    width: RowWidth,
) -> None:
    replica_count = len(replica_rows) // len(matrix)
    for word_id in range(start, end):
        row, update_sum = load_row(matrix, word_id, width), create_zero_row(width)
        for replica in range(replica_count):
            update_sum = add_rows(
                update_sum, add_rows(load_row(replica_rows, replica * len(matrix) + word_id, width), scale_row(-1, row))
            )
        default_weight = _compute_merge_weight(effective_step_sizes[word_id] * curvatures[-1], replica_count)
        row = add_rows(row, scale_row(default_weight, update_sum))
        for direction_index in range(len(directions)):
            direction = load_row(directions, direction_index, width)
            row = add_rows(
                row,
                scale_row(
                    (
                        _compute_merge_weight(
                            effective_step_sizes[word_id] * curvatures[direction_index], replica_count
                        )
                        - default_weight
                    )
                    * compute_dot_product(update_sum, direction),
                    direction,
                ),
            )
        store_row(matrix, word_id, row)
