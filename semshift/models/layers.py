"""LSTM, linear and dropout layers with Keras's weight initialization and optional fast CPU kernels."""

from typing import Any

import torch
from torch import Tensor, nn

from semshift.models import kernels


class KernelLayer(nn.Module):
    """A layer that runs a CPU kernel instead of PyTorch's operator when `kernels_enabled` is set."""

    kernels_enabled = False


def enable_kernels(module: nn.Module) -> None:
    """Enable the kernels in all layers of `module`, which must be on the CPU in a supported precision."""
    for layer in module.modules():
        if isinstance(layer, KernelLayer):
            layer.kernels_enabled = True


class LSTM(nn.LSTM, KernelLayer):
    """A single-layer LSTM with a zero initial state."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__(input_size, hidden_size)
        input_weights, recurrent_weights, bias, second_bias = self._get_weights()
        nn.init.xavier_uniform_(input_weights)
        nn.init.orthogonal_(recurrent_weights)
        nn.init.ones_(nn.init.zeros_(bias)[hidden_size : 2 * hidden_size])
        # Keras has one bias where PyTorch has two.
        nn.init.zeros_(second_bias).requires_grad_(False)

    def _get_weights(self) -> list[Any]:
        return [self.weight_ih_l0, self.weight_hh_l0, self.bias_ih_l0, self.bias_hh_l0]

    def forward(self, sequence: Tensor, step_count: int | None = None) -> Tensor:  # type: ignore[override]
        """Compute the hidden state at every step.

        Args:
            sequence: The input, shape (step_count, batch_size, input_size).
            step_count: The number of times to repeat an input of length one. Defaults to the input's length.
        """
        step_count = step_count or len(sequence)
        if self.kernels_enabled and self.hidden_size % kernels.LSTM_SIZE_MULTIPLE == 0:
            return kernels.apply_lstm(sequence.float().contiguous(), *self._get_weights()[:3], step_count)
        # Contiguous, because MPS is reported to give wrong gradients for an expanded input.
        sequence, device_type = sequence.expand(step_count, -1, -1).contiguous(), sequence.device.type
        if torch.is_autocast_enabled(device_type) and torch.get_autocast_dtype(device_type) == torch.bfloat16:
            # cuDNN would use float16 without a scaler, and oneDNN fails on a processor without bfloat16.
            with torch.autocast(device_type, enabled=False):
                return super().forward(sequence.float())[0]
        return super().forward(sequence)[0]


class Linear(nn.Linear, KernelLayer):
    """A linear layer with Glorot initialization."""

    def reset_parameters(self) -> None:
        """Initialize the weight from Glorot's uniform distribution, and the bias with zeros."""
        nn.init.xavier_uniform_(self.weight)
        nn.init.zeros_(self.bias)

    def forward(self, sequence: Tensor) -> Tensor:
        """Apply the affine map to the last axis of `sequence`."""
        if self.kernels_enabled:
            return kernels.apply_linear(sequence.float().contiguous(), self.weight) + self.bias
        return super().forward(sequence)


class Dropout(nn.Dropout, KernelLayer):
    """A dropout layer that can use the CPU kernel."""

    def forward(self, values: Tensor) -> Tensor:
        """Apply dropout to `values` in training mode."""
        if self.training and self.p and self.kernels_enabled:
            return kernels.apply_dropout(values.float(), self.p, int(torch.randint(1 << 62, ())))
        return super().forward(values)
