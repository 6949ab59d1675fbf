"""A Transformer over the periods, as an alternative to the paper's two LSTMs."""

import torch
from torch import Tensor, nn

from semshift.errors import require
from semshift.models.settings import ModelSettings


class TransformerEncoder(nn.Module):
    """A Transformer encoder whose layers have size `e1`."""

    def __init__(self, dim: int, period_count: int, settings: ModelSettings, heads: int = 4, layers: int = 2) -> None:
        super().__init__()
        hidden_size = settings.e1
        for name, value in {"heads": heads, "layers": layers}.items():
            require(isinstance(value, int) and value >= 1, f"model.options.{name}={value} must be 1 or more.")
        require(hidden_size % heads == 0, f"model.e1={hidden_size} must be a multiple of model.options.heads={heads}.")
        self.input = nn.Linear(dim, hidden_size)
        self.positions = nn.Parameter(0.02 * torch.randn(period_count, 1, hidden_size))
        self.layers = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(
                    hidden_size, heads, 2 * hidden_size, settings.dropout_e1, "gelu", norm_first=True
                )
                for _ in range(layers)
            )
        )
        # The decoders expect latent values between -1 and 1, like an LSTM's output.
        self.output = nn.Sequential(
            nn.LayerNorm(hidden_size), nn.Linear(hidden_size, settings.e2), nn.Tanh(), nn.Dropout(settings.dropout_e2)
        )

    def forward(self, sequence: Tensor) -> Tensor:
        """Encode a (period_count, word_count, dim) sequence as latent vectors of shape (word_count, e2)."""
        hidden_states = self.layers(self.input(sequence) + self.positions)
        return self.output(hidden_states.mean(0))
