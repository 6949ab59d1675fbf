"""The autoencoder, the future predictor and the joint model, as LightningModules."""

from dataclasses import replace
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor, nn

from semshift.models.data import EVALUATION_BATCH_SIZE, Batch
from semshift.models.network import Decoder, EncoderDecoder
from semshift.models.settings import ModelSettings
from semshift.registry import instantiate_class
from semshift.storage.migrations import migrate_model_settings


class SequenceModel(pl.LightningModule):
    """A LightningModule with one independent network per fold of the words, trained in the same steps.

    A subclass defines `task`, `network` and `loss`.
    """

    task: str  # A key of TASK_SPECS.

    def __init__(
        self,
        settings: dict[str, Any],
        periods: int,
        dim: int,
        folds: int = 1,
        residual: bool = False,
        seed: int = 0,
        input_dim: int | None = None,
    ) -> None:
        """Build one network per fold.

        Args:
            settings: The fields of `ModelSettings`.
            periods: The number of periods.
            dim: The size of a target vector.
            folds: The number of folds.
            residual: Whether the targets are residuals, in which case the output layer starts at zero.
            seed: The seed for dropout.
            input_dim: The size of an input vector. Defaults to `dim`.
        """
        super().__init__()
        settings = migrate_model_settings(settings)  # `load_from_checkpoint` passes stored settings.
        # Plain values only, so that checkpoints load with weights_only=True.
        self.save_hyperparameters(logger=False)
        self.settings, self.seed = replace(ModelSettings(**settings), task=self.task), seed
        self.dim, self.input_dim, self.residual = dim, input_dim or dim, residual
        self.input_period_count = self.settings.get_input_period_count(periods)
        self.past_periods, self.future_periods = (
            slice(0, self.input_period_count),
            slice(self.input_period_count, periods),
        )
        decoder_periods = self.settings.get_decoded_periods(periods)
        self.decoded_periods = slice(decoder_periods[0].start, decoder_periods[-1].stop)
        self.networks = nn.ModuleList(self.network() for _ in range(folds))
        self.history: list[dict[str, float]] = []

    def network(self) -> nn.Module:
        """Build the network of one fold, which maps (period, word, dim) inputs to the decoded periods."""
        raise NotImplementedError

    def loss(self, output: Tensor, batch: Batch) -> Tensor:
        """Compute the scalar loss of `output`, shape (word_count, decoded_period_count, dim), on `batch`."""
        raise NotImplementedError

    def build_encoder(self) -> nn.Module:
        """Instantiate the class in `model.encoder` with `model.options`."""
        settings = self.settings
        return instantiate_class(
            "model.encoder",
            settings.encoder,
            nn.Module,
            self.input_dim,
            self.input_period_count,
            settings,
            **settings.options,
        )

    def build_decoder(self, periods: slice, settings: ModelSettings) -> Decoder:
        """Build a decoder that outputs one vector for each period in `periods`."""
        return Decoder(self.dim, periods.stop - periods.start, settings, zero_init_output=self.residual)

    def forward(self, trajectories: Tensor, fold: int = 0) -> Tensor:
        """Run the network of one fold.

        Args:
            trajectories: The inputs, shape (word_count, period_count, dim).
            fold: The index of the fold.

        Returns:
            The outputs, shape (word_count, decoded_period_count, dim).
        """
        sequence = trajectories[:, : self.input_period_count].transpose(0, 1).contiguous()
        return self.networks[fold](sequence).transpose(0, 1)

    def on_train_epoch_start(self) -> None:
        """Reseed dropout from the epoch and rank, so that a resumed run matches an uninterrupted one."""
        torch.manual_seed(hash((self.seed, self.current_epoch, self.global_rank)) % 2**32)

    def training_step(self, batches: list[Batch], batch_index: int) -> Tensor:
        """Log the mean loss over the folds' batches, and return the sum."""
        losses = torch.stack(
            [self.loss(self(batch.inputs, fold_index), batch) for fold_index, batch in enumerate(batches)]
        )
        self.log("train_loss", losses.mean(), on_step=False, on_epoch=True, batch_size=1, sync_dist=True)
        return losses.sum()

    def validation_step(self, batches: list[Batch], batch_index: int) -> None:
        """Log `val_loss` and `val_cosine` for each fold's batch."""
        for fold_index, batch in enumerate(batches):
            output = self(batch.inputs, fold_index).float()
            mean_cosine = batch.compute_weighted_mean(
                torch.cosine_similarity(output, batch.targets[:, self.decoded_periods], dim=2), self.decoded_periods
            )
            metrics = {"val_loss": self.loss(output, batch), "val_cosine": mean_cosine}
            self.log_dict(metrics, batch_size=batch.word_count, sync_dist=True)

    def configure_optimizers(self) -> Any:
        """Create Adam and, unless `model.schedule=constant`, a schedule with linear warm-up and decay."""
        # Under mixed precision, Lightning cannot clip the gradients of a fused optimizer.
        use_fused = not self.trainer.gradient_clip_val
        optimizer = torch.optim.Adam(self.parameters(), self.settings.rate, eps=1e-7, fused=use_fused)
        if self.settings.schedule == "constant":
            return optimizer
        total_steps = self.trainer.estimated_stepping_batches
        scheduler = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((step + 1) / (0.1 * total_steps), (total_steps - step) / (0.9 * total_steps), 1)
        )
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    @torch.inference_mode()
    def predict_trajectories(self, inputs: np.ndarray, fold: int = 0) -> np.ndarray:
        """Run `forward` in batches in evaluation mode, with NumPy arrays as input and output."""
        self.eval()
        batches = (
            inputs[start : start + EVALUATION_BATCH_SIZE] for start in range(0, len(inputs), EVALUATION_BATCH_SIZE)
        )
        return np.concatenate([self(torch.tensor(batch, device=self.device), fold).cpu().numpy() for batch in batches])


def compute_squared_errors(output: Tensor, targets: Tensor) -> Tensor:
    """Compute the mean squared error of each word and period, shape (word_count, period_count).

    The error is computed in the network's time-major layout, which avoids copies of the gradient.
    """
    squared_errors = nn.functional.mse_loss(output.float().transpose(0, 1), targets.transpose(0, 1), reduction="none")
    return squared_errors.mean(2).T


class Autoencoder(SequenceModel):
    """The seq2seq_r model, which reconstructs the first `i` periods."""

    task = "autoencoder"

    def network(self) -> nn.Module:
        """Build an encoder and a decoder for the input periods."""
        return EncoderDecoder(self.build_encoder(), self.build_decoder(self.past_periods, self.settings))

    def loss(self, output: Tensor, batch: Batch) -> Tensor:
        """Compute the weighted mean squared error of the reconstruction."""
        return batch.compute_weighted_mean(
            compute_squared_errors(output, batch.targets[:, self.past_periods]), self.past_periods
        )


class Predictor(SequenceModel):
    """The seq2seq_f model, which predicts the remaining periods from the first `i`."""

    task = "predictor"

    def network(self) -> nn.Module:
        """Build an encoder and a decoder for the future periods."""
        return EncoderDecoder(self.build_encoder(), self.build_decoder(self.future_periods, self.settings))

    def loss(self, output: Tensor, batch: Batch) -> Tensor:
        """Compute the weighted mean squared error of the prediction."""
        return batch.compute_weighted_mean(
            compute_squared_errors(output, batch.targets[:, self.future_periods]), self.future_periods
        )


class Joint(SequenceModel):
    """The seq2seq_rf model, which reconstructs and predicts from one latent vector, with a decoder for each."""

    task = "joint"

    def network(self) -> nn.Module:
        """Build an encoder, a reconstruction decoder and a prediction decoder."""
        decoders = (
            self.build_decoder(self.past_periods, self.settings),
            self.build_decoder(self.future_periods, self.settings.get_future_decoder_settings()),
        )
        return EncoderDecoder(self.build_encoder(), *decoders)

    def loss(self, output: Tensor, batch: Batch) -> Tensor:
        """Compute the sum of the reconstruction and prediction losses."""
        errors = compute_squared_errors(output, batch.targets)
        return batch.compute_weighted_mean(
            errors[:, self.past_periods], self.past_periods
        ) + batch.compute_weighted_mean(errors[:, self.future_periods], self.future_periods)
