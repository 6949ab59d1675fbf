"""Matrix products with float32 accumulation.

A recurrence repeatedly multiplies a few rows by the same weights. A BLAS call repacks the weights each time and reaches
half the processor's throughput. Here they are packed once into panels, four rows of which fill the registers. With
bfloat16, entries k and k + half of the inner dimension share a float32, so that one instruction multiplies both.
"""

from typing import Any

import numpy as np
from numba import prange

from semshift.runtime import simd
from semshift.runtime.simd import (
    HAS_AVX512,
    HAS_BFLOAT16,
    LANE_COUNT,
    add_rows,
    compile_inline_kernel,
    compile_kernel,
    create_jit_decorator,
    create_zero_row,
    load_row,
    scale_row,
    store_row,
)

PANEL_WIDTH = 64 if HAS_AVX512 else 16
VALUES_PER_FLOAT32 = 2 if HAS_BFLOAT16 else 1
BLOCK_ROW_COUNT = 64  # The rows of the result that a thread processes at a time.
_PANEL_ROW_WIDTH = (0,) * (PANEL_WIDTH // LANE_COUNT)
_ROWS_PER_PACKING_STEP = 8
_L1_BLOCK_DEPTH = 128 if HAS_AVX512 else 256  # The rows of a panel that fit in the L1 cache.

compile_parallel_kernel = create_jit_decorator(nogil=True, parallel=True)
compile_helper = create_jit_decorator(_nrt=False)


@compile_inline_kernel
def _select_low_value(low: np.float32, high: np.float32) -> np.float32:
    return low


@compile_inline_kernel
def _add_single_products(total: Any, factor: np.float32, row: Any) -> Any:
    return add_rows(total, scale_row(factor, row))


pack_pair, add_pair_products = (
    (simd.pack_bfloat16_pair, simd.add_pair_products) if HAS_BFLOAT16 else (_select_low_value, _add_single_products)
)


@compile_kernel
def multiply_panels(left: np.ndarray, panels: np.ndarray, result: np.ndarray, accumulate: bool) -> None:
    """Multiply `left` by a packed matrix.

    Args:
        left: The left operand.
        panels: The right operand, from `pack_panels`.
        result: The output. It must be contiguous, and as wide as all the panels together.
        accumulate: Whether to add to `result` instead of overwriting it. Pass an `np.bool_`, because Numba would
            compile the function once for each literal.
    """
    _multiply_pairs(_pack_row_pairs(left), panels, result, accumulate)


@compile_helper
def _multiply_pairs(left: np.ndarray, panels: np.ndarray, result: np.ndarray, accumulate: bool) -> None:
    panel_count, panel_depth, last_row = len(panels), panels.shape[1], len(left) - 1
    for panel_index in range(panel_count):
        panel = panels[panel_index]
        for depth_start in range(0, panel_depth, _L1_BLOCK_DEPTH):
            for row_0 in range(0, last_row + 1, 4):
                # Indices past the end are clamped, so the last row is recomputed.
                row_1, row_2, row_3 = min(row_0 + 1, last_row), min(row_0 + 2, last_row), min(row_0 + 3, last_row)
                sum_0 = sum_1 = sum_2 = sum_3 = create_zero_row(_PANEL_ROW_WIDTH)
                if accumulate or depth_start:
                    sum_0, sum_1 = (
                        load_row(result, row_0 * panel_count + panel_index, _PANEL_ROW_WIDTH),
                        load_row(result, row_1 * panel_count + panel_index, _PANEL_ROW_WIDTH),
                    )
                    sum_2, sum_3 = (
                        load_row(result, row_2 * panel_count + panel_index, _PANEL_ROW_WIDTH),
                        load_row(result, row_3 * panel_count + panel_index, _PANEL_ROW_WIDTH),
                    )
                for depth_index in range(depth_start, min(depth_start + _L1_BLOCK_DEPTH, panel_depth)):
                    panel_row = load_row(panel, depth_index, _PANEL_ROW_WIDTH)
                    sum_0 = add_pair_products(sum_0, _get_element(left, row_0, depth_index), panel_row)
                    sum_1 = add_pair_products(sum_1, _get_element(left, row_1, depth_index), panel_row)
                    sum_2 = add_pair_products(sum_2, _get_element(left, row_2, depth_index), panel_row)
                    sum_3 = add_pair_products(sum_3, _get_element(left, row_3, depth_index), panel_row)
                store_row(result, row_0 * panel_count + panel_index, sum_0)
                store_row(result, row_1 * panel_count + panel_index, sum_1)
                store_row(result, row_2 * panel_count + panel_index, sum_2)
                store_row(result, row_3 * panel_count + panel_index, sum_3)


@compile_inline_kernel
def _get_element(matrix: np.ndarray, row: int, column: int) -> np.float32:
    return matrix[np.uint64(row), np.uint64(column)]


@compile_kernel
def _pack_row_pairs(matrix: np.ndarray) -> np.ndarray:
    if VALUES_PER_FLOAT32 == 1:
        return matrix
    pair_count, packed_width = matrix.shape[1] // 2, (matrix.shape[1] + 1) // 2
    result = np.empty((len(matrix), packed_width), np.float32)
    for row in range(len(matrix)):
        for column in range(pair_count):
            result[row, column] = pack_pair(
                _get_element(matrix, row, column), _get_element(matrix, row, column + packed_width)
            )
        if packed_width > pair_count:
            result[row, pair_count] = pack_pair(matrix[row, pair_count], 0)
    return result


@compile_inline_kernel
def _copy_columns(matrix: np.ndarray, first_column: int, panel: np.ndarray, start: int, end: int) -> None:
    """Fill the panel's rows from `start` to `end`."""
    column_count, pair_offset = min(PANEL_WIDTH, matrix.shape[1] - first_column), len(panel) * (VALUES_PER_FLOAT32 - 1)
    for panel_row in range(start, end):
        if column_count == PANEL_WIDTH and panel_row + pair_offset < len(matrix):
            for panel_column in range(PANEL_WIDTH):
                panel[np.uint64(panel_row), panel_column] = pack_pair(
                    _get_element(matrix, panel_row, first_column + panel_column),
                    _get_element(matrix, panel_row + pair_offset, first_column + panel_column),
                )
        else:
            for panel_column in range(PANEL_WIDTH):
                panel[panel_row, panel_column] = pack_pair(
                    _get_element_or_zero(matrix, panel_row, first_column + panel_column),
                    _get_element_or_zero(matrix, panel_row + pair_offset, first_column + panel_column),
                )


@compile_inline_kernel
def _copy_rows(matrix: np.ndarray, first_row: int, panel: np.ndarray) -> None:
    row_count, pair_offset = min(PANEL_WIDTH, len(matrix) - first_row), len(panel) * (VALUES_PER_FLOAT32 - 1)
    for panel_row in range(len(panel)):
        if row_count == PANEL_WIDTH and panel_row + pair_offset < matrix.shape[1]:
            for panel_column in range(PANEL_WIDTH):
                panel[np.uint64(panel_row), panel_column] = pack_pair(
                    _get_element(matrix, first_row + panel_column, panel_row),
                    _get_element(matrix, first_row + panel_column, panel_row + pair_offset),
                )
        else:
            for panel_column in range(PANEL_WIDTH):
                panel[panel_row, panel_column] = pack_pair(
                    _get_element_or_zero(matrix, first_row + panel_column, panel_row),
                    _get_element_or_zero(matrix, first_row + panel_column, panel_row + pair_offset),
                )


@compile_inline_kernel
def _get_element_or_zero(matrix: np.ndarray, row: int, column: int) -> np.float32:
    return _get_element(matrix, row, column) if row < len(matrix) and column < matrix.shape[1] else np.float32(0)


@compile_helper
def _pack_columns(matrix: np.ndarray, first_column: int, panels: np.ndarray) -> None:
    """Pack a few rows at a time into all the panels, so that `matrix` is accessed in memory order."""
    for start in range(0, panels.shape[1], _ROWS_PER_PACKING_STEP):
        for panel_index in range(len(panels)):
            _copy_columns(
                matrix,
                first_column + panel_index * PANEL_WIDTH,
                panels[panel_index],
                start,
                min(start + _ROWS_PER_PACKING_STEP, panels.shape[1]),
            )


@compile_kernel
def pack_panels(matrix: np.ndarray, transposed: bool, panels: np.ndarray) -> None:
    """Pack `matrix`, or its transpose, into zero-padded `panels` of `PANEL_WIDTH` columns."""
    if transposed:
        for panel_index in range(len(panels)):
            _copy_rows(matrix, panel_index * PANEL_WIDTH, panels[panel_index])
    else:
        _pack_columns(matrix, np.int64(0), panels)


@compile_parallel_kernel
def compute_product(left: np.ndarray, panels: np.ndarray, result: np.ndarray) -> None:
    """Write the product of `left` and the packed matrix to `result`, in parallel over blocks of rows."""
    for block_index in prange(-(-len(left) // BLOCK_ROW_COUNT)):
        row_slice = slice(block_index * BLOCK_ROW_COUNT, (block_index + 1) * BLOCK_ROW_COUNT)
        multiply_panels(left[row_slice], panels, result[row_slice], np.bool_(False))


@compile_parallel_kernel
def compute_transposed_product(
    left: np.ndarray, panels: np.ndarray, result: np.ndarray, scratch_panels: np.ndarray
) -> None:
    """Write the product of `left.T` and the packed matrix to `result`, in parallel.

    `scratch_panels` holds, for each thread, the panels for one block of `BLOCK_ROW_COUNT` columns.
    """
    for thread_index in prange(len(scratch_panels)):
        _multiply_transposed_blocks(
            left,
            panels,
            result,
            scratch_panels[thread_index],
            thread_index * BLOCK_ROW_COUNT,
            len(scratch_panels) * BLOCK_ROW_COUNT,
        )


@compile_helper
def _multiply_transposed_blocks(
    left: np.ndarray, panels: np.ndarray, result: np.ndarray, scratch_panels: np.ndarray, start: int, step: int
) -> None:
    for first_column in range(start, left.shape[1], step):
        _pack_columns(left, first_column, scratch_panels)
        for panel_index in range(min(BLOCK_ROW_COUNT, len(result) - first_column) // PANEL_WIDTH):
            _multiply_pairs(
                scratch_panels[panel_index].T,
                panels,
                result[first_column + panel_index * PANEL_WIDTH : first_column + (panel_index + 1) * PANEL_WIDTH],
                False,
            )
