"""The encoder and decoder of Tsakalidis and Liakata.

Sequences have shape (period_count, word_count, dim), and latent vectors (word_count, e2).
"""

import torch
from torch import Tensor, nn

from semshift.models.layers import LSTM, Dropout, Linear
from semshift.models.settings import ModelSettings


class LSTMEncoder(nn.Module):
    """An encoder of two stacked LSTMs."""

    def __init__(self, dim: int, period_count: int, settings: ModelSettings) -> None:
        super().__init__()
        self.first, self.second = LSTM(dim, settings.e1), LSTM(settings.e1, settings.e2)
        self.first_dropout, self.second_dropout = Dropout(settings.dropout_e1), Dropout(settings.dropout_e2)
        # In the authors' code, the second layer runs backwards only in the model with two decoders.
        self.reverses_sequence = settings.task_spec.reconstructs_past and settings.task_spec.predicts_future

    def forward(self, sequence: Tensor) -> Tensor:
        """Encode `sequence` as the last hidden state of the second layer."""
        hidden_states = self.first_dropout(self.first(sequence))
        return self.second_dropout(self.second(hidden_states.flip(0) if self.reverses_sequence else hidden_states)[-1])


class Decoder(nn.Module):
    """A decoder of two stacked LSTMs and a linear output layer."""

    def __init__(self, dim: int, step_count: int, settings: ModelSettings, zero_init_output: bool) -> None:
        super().__init__()
        self.first, self.second = LSTM(settings.e2, settings.d1), LSTM(settings.d1, settings.d2)
        self.first_dropout, self.second_dropout = Dropout(settings.dropout_d1), Dropout(settings.dropout_d2)
        self.output, self.step_count = Linear(settings.d2, dim), step_count
        if zero_init_output:
            nn.init.zeros_(self.output.weight)

    def forward(self, latent: Tensor) -> Tensor:
        """Decode `latent` into a sequence of `step_count` vectors."""
        hidden_states = self.first_dropout(self.first(latent[None], self.step_count))
        return self.output(self.second_dropout(self.second(hidden_states)))


class EncoderDecoder(nn.Module):
    """A network with one encoder and any number of decoders."""

    def __init__(self, encoder: nn.Module, *decoders: nn.Module) -> None:
        super().__init__()
        self.encoder, self.decoders = encoder, nn.ModuleList(decoders)

    def forward(self, sequence: Tensor) -> Tensor:
        """Encode `sequence`, and concatenate the outputs of the decoders along the time axis."""
        latent = self.encoder(sequence)
        return torch.cat([decoder(latent) for decoder in self.decoders])
