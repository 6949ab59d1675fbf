"""Numba kernels for the LSTM recurrence and its gradient. Each thread runs all steps for a slice of the batch.

Gates have shape (step_count, batch_size, 4 * hidden_size), in PyTorch's order: input, forget, cell, output.
"""

import numpy as np
from numba import prange

from semshift.models.kernels.matmul import compile_helper, compile_parallel_kernel, multiply_panels
from semshift.runtime.simd import compile_inline_kernel, compile_kernel, generate_random_bits

float32 = np.float32


@compile_inline_kernel
def _approximate_tanh(x: np.float32) -> np.float32:
    """Approximate tanh with Lambert's continued fraction, which vectorizes, unlike the library function.

    The error is within 1e-6 for |x| up to 3, and within 1e-4 everywhere.
    """
    x = float32(4.97) if x > float32(4.97) else float32(-4.97) if x < float32(-4.97) else x
    x_squared = x * x
    numerator = x * (float32(135135) + x_squared * (float32(17325) + x_squared * (float32(378) + x_squared)))
    return numerator / (
        float32(135135) + x_squared * (float32(62370) + x_squared * (float32(3150) + x_squared * float32(28)))
    )


@compile_inline_kernel
def _split_gates(gates: np.ndarray, hidden_size: int) -> tuple[np.ndarray, ...]:
    return (
        gates[:hidden_size],
        gates[hidden_size : 2 * hidden_size],
        gates[2 * hidden_size : 3 * hidden_size],
        gates[3 * hidden_size :],
    )


@compile_helper
def _apply_activations(
    gates: np.ndarray, previous_cell: np.ndarray, cell: np.ndarray, hidden_state: np.ndarray
) -> None:
    hidden_size = len(cell)
    for gate_index in (0, 1, 3):
        values = gates[gate_index * hidden_size : (gate_index + 1) * hidden_size]
        for index in range(hidden_size):
            values[index] = float32(0.5) + float32(0.5) * _approximate_tanh(float32(0.5) * values[index])
    input_gate, forget_gate, candidate, output_gate = _split_gates(gates, hidden_size)
    for index in range(hidden_size):
        candidate[index] = _approximate_tanh(candidate[index])
    for index in range(hidden_size):
        cell[index] = forget_gate[index] * previous_cell[index] + input_gate[index] * candidate[index]
    for index in range(hidden_size):
        hidden_state[index] = output_gate[index] * _approximate_tanh(cell[index])


@compile_helper
def _copy_row(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(len(target)):
        target[index] = source[index]


@compile_kernel
def _run_forward_rows(
    inputs: np.ndarray,
    input_panels: np.ndarray,
    recurrent_panels: np.ndarray,
    bias: np.ndarray,
    gates: np.ndarray,
    cells: np.ndarray,
    hidden_states: np.ndarray,
    start_row: int,
    end_row: int,
) -> None:
    for step in range(len(gates)):
        if step < len(inputs):
            for row in range(start_row, end_row):
                _copy_row(bias, gates[step, row])
            multiply_panels(
                inputs[step][start_row:end_row], input_panels, gates[step][start_row:end_row], np.bool_(True)
            )
        if len(inputs) <= step + 1 < len(gates):
            for row in range(start_row, end_row):
                _copy_row(gates[step, row], gates[step + 1, row])
        if step:
            multiply_panels(
                hidden_states[step - 1][start_row:end_row],
                recurrent_panels,
                gates[step][start_row:end_row],
                np.bool_(True),
            )
        for row in range(start_row, end_row):
            _apply_activations(gates[step, row], cells[step, row], cells[step + 1, row], hidden_states[step, row])


@compile_parallel_kernel
def run_forward_pass(
    inputs: np.ndarray,
    input_panels: np.ndarray,
    recurrent_panels: np.ndarray,
    bias: np.ndarray,
    gates: np.ndarray,
    cells: np.ndarray,
    hidden_states: np.ndarray,
    thread_count: int,
) -> None:
    """Run the LSTM, and fill `gates`, `cells` and `hidden_states`.

    Args:
        inputs: The input sequence. An input of length one is projected once and used for all steps.
        input_panels: The packed input weights.
        recurrent_panels: The packed recurrent weights.
        bias: The bias of the four gates.
        gates: The output for the activated gates.
        cells: The output for the cell states, with an additional first step that must be zero.
        hidden_states: The output for the hidden states.
        thread_count: The number of slices of the batch.
    """
    batch_size = gates.shape[1]
    for thread_index in prange(thread_count):
        start_row, end_row = batch_size * thread_index // thread_count, batch_size * (thread_index + 1) // thread_count
        _run_forward_rows(inputs, input_panels, recurrent_panels, bias, gates, cells, hidden_states, start_row, end_row)


@compile_helper
def _compute_gate_gradients(
    gates: np.ndarray,
    previous_cell: np.ndarray,
    cell: np.ndarray,
    output_gradient: np.ndarray,
    recurrent_gradient: np.ndarray,
    cell_gradient: np.ndarray,
    gate_gradients: np.ndarray,
) -> None:
    """Backpropagate one step of one row.

    The hidden state's gradient is `output_gradient`, from the layer above, plus `recurrent_gradient`, from the next
    step. `cell_gradient` is updated in place.
    """
    hidden_size = len(cell)
    input_gate, forget_gate, candidate, output_gate = _split_gates(gates, hidden_size)
    input_gate_gradient, forget_gate_gradient, candidate_gradient, output_gate_gradient = _split_gates(
        gate_gradients, hidden_size
    )
    for index in range(hidden_size):
        cell_activation, activation_gradient = (
            _approximate_tanh(cell[index]),
            (output_gradient[index] + recurrent_gradient[index]) * output_gate[index],
        )
        cell_gradient[index] += activation_gradient * (float32(1) - cell_activation * cell_activation)
        output_gate_gradient[index] = activation_gradient * cell_activation * (float32(1) - output_gate[index])
    for index in range(hidden_size):
        input_gate_gradient[index] = (
            cell_gradient[index] * candidate[index] * input_gate[index] * (float32(1) - input_gate[index])
        )
        candidate_gradient[index] = (
            cell_gradient[index] * input_gate[index] * (float32(1) - candidate[index] * candidate[index])
        )
    for index in range(hidden_size):
        cell_gradient[index] *= forget_gate[index]
        forget_gate_gradient[index] = cell_gradient[index] * previous_cell[index] * (float32(1) - forget_gate[index])


@compile_kernel
def _run_backward_rows(
    output_gradient: np.ndarray,
    recurrent_panels: np.ndarray,
    gates: np.ndarray,
    cells: np.ndarray,
    recurrent_gradient: np.ndarray,
    cell_gradient: np.ndarray,
    gate_gradients: np.ndarray,
    start_row: int,
    end_row: int,
) -> None:
    for step in range(len(gates) - 1, -1, -1):
        for row in range(start_row, end_row):
            _compute_gate_gradients(
                gates[step, row],
                cells[step, row],
                cells[step + 1, row],
                output_gradient[step, row],
                recurrent_gradient[row],
                cell_gradient[row],
                gate_gradients[step, row],
            )
        if step:
            multiply_panels(
                gate_gradients[step][start_row:end_row],
                recurrent_panels,
                recurrent_gradient[start_row:end_row],
                np.bool_(False),
            )


@compile_parallel_kernel
def run_backward_pass(
    output_gradient: np.ndarray,
    recurrent_panels: np.ndarray,
    gates: np.ndarray,
    cells: np.ndarray,
    recurrent_gradient: np.ndarray,
    cell_gradient: np.ndarray,
    gate_gradients: np.ndarray,
    thread_count: int,
) -> None:
    """Backpropagate through time, and fill `gate_gradients`.

    Args:
        output_gradient: The gradient of the hidden states.
        recurrent_panels: The packed recurrent weights.
        gates: The activated gates from the forward pass.
        cells: The cell states from the forward pass.
        recurrent_gradient: A zero-initialized scratch buffer.
        cell_gradient: A zero-initialized scratch buffer.
        gate_gradients: The output for the gradient of the gates before activation.
        thread_count: The number of slices of the batch.
    """
    batch_size = gates.shape[1]
    for thread_index in prange(thread_count):
        start_row, end_row = batch_size * thread_index // thread_count, batch_size * (thread_index + 1) // thread_count
        _run_backward_rows(
            output_gradient,
            recurrent_panels,
            gates,
            cells,
            recurrent_gradient,
            cell_gradient,
            gate_gradients,
            start_row,
            end_row,
        )


@compile_helper
def apply_dropout_mask(values: np.ndarray, drop_probability: float, rng_counter: int, result: np.ndarray) -> None:
    """Write `values` with dropout to `result`. `rng_counter` determines the mask, so it need not be stored."""
    threshold, scale = np.uint32(drop_probability * 2**32), float32(1 / (1 - drop_probability))
    for index in range(len(values)):
        result[index] = values[index] * (
            scale if np.uint32(generate_random_bits(rng_counter + index)) >= threshold else float32(0)
        )
