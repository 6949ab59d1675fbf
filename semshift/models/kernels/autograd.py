"""Autograd functions that wrap the kernels."""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from semshift.models.kernels import matmul, recurrence
from semshift.models.kernels.matmul import BLOCK_ROW_COUNT, PANEL_WIDTH, VALUES_PER_FLOAT32


def _allocate_aligned(*shape: int) -> np.ndarray:
    """Allocate a float32 array through PyTorch, which aligns memory to cache lines, unlike NumPy."""
    return torch.empty(shape).numpy()


def _view_as_matrix(tensor: Tensor) -> np.ndarray:
    return tensor.detach().numpy().reshape(-1, tensor.shape[-1])


def _pack_matrix(matrix: np.ndarray, transposed: bool = False) -> np.ndarray:
    inner_size, column_count = matrix.T.shape if transposed else matrix.shape
    panels = _allocate_aligned(-(-column_count // PANEL_WIDTH), -(-inner_size // VALUES_PER_FLOAT32), PANEL_WIDTH)
    matmul.pack_panels(matrix, transposed, panels)
    return panels


def _multiply_matrices(left: np.ndarray, right: np.ndarray, transposed: bool = False) -> Tensor:
    """Compute `left @ right`, or `left @ right.T` if `transposed` is set."""
    panels = _pack_matrix(right, transposed)
    result = _allocate_aligned(len(left), len(panels) * PANEL_WIDTH)
    matmul.compute_product(left, panels, result)
    return torch.from_numpy(result[:, : right.shape[not transposed]])


def _compute_weight_gradient(gradient: np.ndarray, inputs: np.ndarray, thread_count: int) -> Tensor:
    """Compute `gradient.T @ inputs`."""
    if not len(inputs):
        return torch.zeros(gradient.shape[1], inputs.shape[1])
    panels = _pack_matrix(inputs)
    result = _allocate_aligned(-(-gradient.shape[1] // PANEL_WIDTH) * PANEL_WIDTH, len(panels) * PANEL_WIDTH)
    matmul.compute_transposed_product(
        gradient, panels, result, _allocate_aligned(thread_count, BLOCK_ROW_COUNT // PANEL_WIDTH, *panels.shape[1:])
    )
    return torch.from_numpy(result[: gradient.shape[1], : inputs.shape[1]])


class LSTMFunction(torch.autograd.Function):
    """The autograd function of a single-layer LSTM with a zero initial state."""

    @staticmethod
    def forward(
        ctx: Any, sequence: Tensor, input_weights: Tensor, recurrent_weights: Tensor, bias: Tensor, step_count: int
    ) -> Tensor:
        """Compute the hidden states for `step_count` steps. A `sequence` of length one is repeated."""
        batch_size, hidden_size, ctx.thread_count = (
            sequence.shape[1],
            recurrent_weights.shape[1],
            numba.get_num_threads(),
        )
        ctx.gates, ctx.cells = (
            _allocate_aligned(step_count, batch_size, 4 * hidden_size),
            _allocate_aligned(step_count + 1, batch_size, hidden_size),
        )
        hidden_states = torch.empty(step_count, batch_size, hidden_size)
        ctx.cells[0] = 0
        panels = (
            _pack_matrix(_view_as_matrix(weights), transposed=True) for weights in (input_weights, recurrent_weights)
        )
        recurrence.run_forward_pass(
            sequence.detach().numpy(),
            *panels,
            bias.detach().numpy(),
            ctx.gates,
            ctx.cells,
            hidden_states.numpy(),
            ctx.thread_count,
        )
        ctx.save_for_backward(sequence, input_weights, recurrent_weights, hidden_states)
        return hidden_states

    @staticmethod
    def backward(ctx: Any, output_gradient: Tensor) -> Any:
        """Compute the gradients of the input sequence, both weight matrices and the bias."""
        sequence, input_weights, recurrent_weights, hidden_states = ctx.saved_tensors
        batch_size, panels, gradient = (
            hidden_states.shape[1],
            _pack_matrix(_view_as_matrix(recurrent_weights)),
            torch.empty(ctx.gates.shape),
        )
        recurrent_gradient, cell_gradient = np.zeros((2, batch_size, len(panels) * PANEL_WIDTH), np.float32)
        recurrence.run_backward_pass(
            output_gradient.contiguous().numpy(),
            panels,
            ctx.gates,
            ctx.cells,
            recurrent_gradient,
            cell_gradient,
            gradient.numpy(),
            ctx.thread_count,
        )
        recurrent_weight_gradient = _compute_weight_gradient(
            _view_as_matrix(gradient)[batch_size:], _view_as_matrix(hidden_states)[:-batch_size], ctx.thread_count
        )
        if len(sequence) == 1:
            gradient = gradient.sum(0, keepdim=True)
        input_gradient = (
            _multiply_matrices(_view_as_matrix(gradient), _view_as_matrix(input_weights)).view(sequence.shape)
            if ctx.needs_input_grad[0]
            else None
        )
        input_weight_gradient = _compute_weight_gradient(
            _view_as_matrix(gradient), _view_as_matrix(sequence), ctx.thread_count
        )
        return input_gradient, input_weight_gradient, recurrent_weight_gradient, gradient.sum((0, 1)), None


class LinearFunction(torch.autograd.Function):
    """The autograd function of a linear layer without a bias."""

    @staticmethod
    def forward(ctx: Any, sequence: Tensor, weights: Tensor) -> Tensor:
        """Compute `sequence @ weights.T`."""
        ctx.thread_count = numba.get_num_threads()
        ctx.save_for_backward(sequence, weights)
        return _multiply_matrices(_view_as_matrix(sequence), _view_as_matrix(weights), transposed=True).view(
            *sequence.shape[:-1], -1
        )

    @staticmethod
    def backward(ctx: Any, output_gradient: Tensor) -> Any:
        """Compute the gradients of the input sequence and the weights."""
        (sequence, weights), gradient = ctx.saved_tensors, _view_as_matrix(output_gradient.contiguous())
        input_gradient = _multiply_matrices(gradient, _view_as_matrix(weights)).view(sequence.shape)
        return input_gradient, _compute_weight_gradient(gradient, _view_as_matrix(sequence), ctx.thread_count)


class DropoutFunction(torch.autograd.Function):
    """The autograd function of dropout, with a mask that is regenerated instead of stored."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, drop_probability: float, rng_counter: int) -> Tensor:
        """Apply the dropout mask that `rng_counter` determines."""
        ctx.mask_parameters = drop_probability, rng_counter
        result = torch.empty(values.shape)
        recurrence.apply_dropout_mask(
            values.detach().contiguous().numpy().ravel(), drop_probability, rng_counter, result.numpy().ravel()
        )
        return result

    @staticmethod
    def backward(ctx: Any, output_gradient: Tensor) -> Any:
        """Apply the mask of the forward pass to `output_gradient`."""
        return DropoutFunction.forward(ctx, output_gradient, *ctx.mask_parameters), None, None
