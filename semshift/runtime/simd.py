"""Whole matrix rows as values in numba kernels, held in the processor's widest vector registers.

A row is a fixed number of 16-float blocks, which LLVM maps onto AVX-512, AVX2 or NEON. Kernels learn that number
from the length of a `width` tuple: it is part of the type, so each dimension is compiled, unrolled and cached
separately. Numba's disk cache does not detect edits to this file: delete the `__pycache__` directories after one.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, njit, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, register_model

_CPU_FEATURES = [] if config.CPU_NAME else (config.CPU_FEATURES or get_host_cpu_features()).split(",")
HAS_AVX2, HAS_AVX512, HAS_BFLOAT16 = (f"+{feature}" in _CPU_FEATURES for feature in ("avx2", "avx512f", "avx512bf16"))
LANE_COUNT = 16
_INT32_TYPE = ir.IntType(32)
_BLOCK_TYPE = ir.VectorType(ir.FloatType(), LANE_COUNT)
_FASTMATH_FLAGS = ("fast",)

RowWidth = tuple[int, ...]


def _can_cache() -> bool:
    """Return whether numba has a cache directory. A read-only install without a writable home has none."""
    try:
        njit(cache=True)(_can_cache)
    except RuntimeError:
        return False
    return True


create_jit_decorator = partial(njit, cache=_can_cache(), fastmath=True, error_model="numpy", no_cfunc_wrapper=True)
compile_kernel = create_jit_decorator(nogil=True)
# For code that allocates nothing: without reference counts, passing an array is free.
compile_inline_kernel = create_jit_decorator(nogil=True, _nrt=False, forceinline=True)


def allocate_padded_matrix(row_count: int, dim: int) -> np.ndarray:
    """Return a float32 zero matrix whose rows are padded to whole blocks and aligned to cache lines."""
    column_count = -(-dim // LANE_COUNT) * LANE_COUNT
    buffer = np.zeros(row_count * column_count + LANE_COUNT, np.float32)
    alignment_offset = -buffer.ctypes.data % 64 // 4
    return buffer[alignment_offset : alignment_offset + row_count * column_count].reshape(row_count, column_count)


def pad_matrix(matrix: np.ndarray) -> np.ndarray:
    """Return a copy of `matrix` with the layout of `allocate_padded_matrix`."""
    padded_matrix = allocate_padded_matrix(*matrix.shape)
    padded_matrix[:, : matrix.shape[1]] = matrix
    return padded_matrix


def get_row_width(matrix: np.ndarray) -> RowWidth:
    """Return the `width` argument for kernels: a tuple whose length is the number of blocks in a padded row."""
    return (0,) * (matrix.shape[1] // LANE_COUNT)


class _RowType(types.Type):
    def __init__(self, block_count: int) -> None:
        self.block_count = block_count
        super().__init__(f"Row{block_count}")


@register_model(_RowType)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row: _RowType) -> None:
        super().__init__(manager, row, ir.ArrayType(_BLOCK_TYPE, row.block_count))


def _compute_block_addresses(context: Any, builder: Any, signature: Any, args: Any, block_count: int) -> list[Any]:
    data_pointer = context.make_array(signature.args[0])(context, builder, args[0]).data
    row_address = builder.gep(
        builder.bitcast(data_pointer, _BLOCK_TYPE.as_pointer()), [builder.mul(args[1], args[1].type(block_count))]
    )
    return [builder.gep(row_address, [_INT32_TYPE(block_index)]) for block_index in range(block_count)]


def _map_blocks(builder: Any, operation: Callable[..., Any], *rows: Any) -> Any:
    block_tuples = zip(*(cgutils.unpack_tuple(builder, row) for row in rows), strict=True)
    return cgutils.pack_array(builder, [operation(*operands) for operands in block_tuples])


def _broadcast_scalar(builder: Any, scalar: Any) -> Any:
    vector = builder.insert_element(_BLOCK_TYPE(None), scalar, _INT32_TYPE(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32_TYPE, LANE_COUNT)(None))


@intrinsic
def create_zero_row(typing_context: Any, width: Any) -> Any:
    """Return a row of zeros."""
    return _RowType(len(width))(width), lambda *_: ir.ArrayType(_BLOCK_TYPE, len(width))(None)


@intrinsic
def load_row(typing_context: Any, matrix: Any, row_index: Any, width: Any) -> Any:
    """Load a row of a padded matrix into registers."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        addresses = _compute_block_addresses(context, builder, signature, args, len(width))
        return cgutils.pack_array(builder, [builder.load(address, align=4) for address in addresses])

    return _RowType(len(width))(matrix, types.intp, width), generate_code


@intrinsic
def store_row(typing_context: Any, matrix: Any, row_index: Any, row: Any) -> Any:
    """Store `row` in a padded matrix."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for block_index, address in enumerate(
            _compute_block_addresses(context, builder, signature, args, row.block_count)
        ):
            builder.store(builder.extract_value(args[2], block_index), address, align=4)

    return types.void(matrix, types.intp, row), generate_code


@intrinsic
def prefetch_row(typing_context: Any, matrix: Any, row_index: Any, width: Any) -> Any:
    """Prefetch a row of a padded matrix into the CPU cache."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        function_type = ir.FunctionType(
            ir.VoidType(), [_BLOCK_TYPE.as_pointer(), _INT32_TYPE, _INT32_TYPE, _INT32_TYPE]
        )
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        for address in _compute_block_addresses(context, builder, signature, args, len(width)):
            builder.call(function, [address, _INT32_TYPE(0), _INT32_TYPE(3), _INT32_TYPE(1)])

    return types.void(matrix, types.intp, width), generate_code


@intrinsic
def scale_row(typing_context: Any, factor: Any, row: Any) -> Any:
    """Multiply `row` by the scalar `factor`."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        broadcast_factor = _broadcast_scalar(builder, args[0])
        return _map_blocks(builder, lambda block: builder.fmul(broadcast_factor, block, flags=_FASTMATH_FLAGS), args[1])

    return row(types.float32, row), generate_code


@intrinsic
def add_rows(typing_context: Any, left: Any, right: Any) -> Any:
    """Add two rows elementwise."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _map_blocks(
            builder, lambda left_block, right_block: builder.fadd(left_block, right_block, flags=_FASTMATH_FLAGS), *args
        )

    return left(left, right), generate_code


@intrinsic
def compute_dot_product(typing_context: Any, left: Any, right: Any) -> Any:
    """Return the dot product of two rows."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        products = _map_blocks(
            builder, lambda left_block, right_block: builder.fmul(left_block, right_block, flags=_FASTMATH_FLAGS), *args
        )
        total, *remaining_blocks = cgutils.unpack_tuple(builder, products)
        for block in remaining_blocks:
            total = builder.fadd(total, block, flags=_FASTMATH_FLAGS)
        function_type = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _BLOCK_TYPE])
        reduce_function = cgutils.get_or_insert_function(
            builder.module, function_type, "llvm.vector.reduce.fadd.v16f32"
        )
        return builder.call(reduce_function, [ir.FloatType()(-0.0), total], fastmath=_FASTMATH_FLAGS)

    return types.float32(left, right), generate_code


@intrinsic
def pack_bfloat16_pair(typing_context: Any, low: Any, high: Any) -> Any:
    """Round two numbers to bfloat16, and pack them into the bits of one float32."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        low_bits, high_bits = (
            builder.add(builder.bitcast(number, _INT32_TYPE), _INT32_TYPE(0x8000)) for number in args
        )
        return builder.bitcast(
            builder.or_(builder.lshr(low_bits, _INT32_TYPE(16)), builder.and_(high_bits, _INT32_TYPE(-0x10000))),
            ir.FloatType(),
        )

    return types.float32(types.float32, types.float32), generate_code


@intrinsic
def add_pair_products(typing_context: Any, total: Any, factors: Any, row: Any) -> Any:
    """Add to `total` the dot product of the bfloat16 pair `factors` with each pair in `row`. Requires AVX512_BF16."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits_type = ir.VectorType(_INT32_TYPE, LANE_COUNT)
        function_type = ir.FunctionType(_BLOCK_TYPE, [_BLOCK_TYPE, bits_type, bits_type])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.x86.avx512bf16.dpbf16ps.512")
        broadcast_factor = builder.bitcast(_broadcast_scalar(builder, args[1]), bits_type)

        def emit_instruction(accumulator: Any, pairs: Any) -> Any:
            return builder.call(function, [accumulator, broadcast_factor, builder.bitcast(pairs, bits_type)])

        return _map_blocks(builder, emit_instruction, args[0], args[2])

    return total(total, types.float32, row), generate_code


@compile_inline_kernel
def generate_random_bits(counter: int) -> np.uint64:
    """Return 64 random bits (SplitMix64) that depend only on `counter`, so a kernel's random state is one integer."""
    bits = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@compile_inline_kernel
def generate_random_integer(counter: int, limit: int) -> np.int64:
    """Return a random integer in [0, `limit`) that depends only on `counter`."""
    return np.int64((generate_random_bits(counter) >> np.uint64(32)) * np.uint64(limit) >> np.uint64(32))
